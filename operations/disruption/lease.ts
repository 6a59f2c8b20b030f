import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { Mutex } from "async-mutex";
import { type KubernetesApi, tolerate } from "../../clients/kubernetes/api";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { waitFor } from "../../clients/progress";
import { UserError } from "../../model/errors";

const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
const NAME = "kubestead-operator";
const PATH = `${LEASES}/${NAME}`;
const DURATION_SECONDS = 30;
const WAIT_SECONDS = 90;

interface Lease {
  metadata: { resourceVersion: string };
  spec: { holderIdentity?: string };
}

/** Keeps a second operator out. All work in this process shares it, and it lapses by itself after a kill. */
export class OperatorLease {
  private static readonly byCluster = new Map<string, OperatorLease>();

  private readonly holder = `${hostname()} (process ${process.pid}, ${randomUUID().slice(0, 8)})`;
  private readonly changing = new Mutex();
  private users = 0;
  private renewal?: NodeJS.Timeout;

  constructor(private api: KubernetesApi) {}

  static of({ access, api }: ClusterLink): OperatorLease {
    const lease = OperatorLease.byCluster.get(access.id) ?? new OperatorLease(api);
    OperatorLease.byCluster.set(access.id, lease);
    // The newest link, since control planes come and go during a run.
    lease.api = api;
    return lease;
  }

  /** Throws unless this run still holds it, and renews it, so that nobody takes it just afterwards. */
  confirm(): Promise<void> {
    return this.changing.runExclusive(async () => {
      for (;;) {
        const lease = await this.api.find<Lease>(PATH);
        const holder = lease?.spec.holderIdentity;
        if (holder !== this.holder)
          throw new UserError(
            `This run has lost the Lease kube-system/${NAME} to ${holder || "another operator"}, and takes no more nodes out. ` +
              "Run it again once that one has finished.",
          );
        if (await this.write(this.holder, lease?.metadata.resourceVersion).catch(tolerate(409))) return;
      }
    });
  }

  async hold<Result>(subject: string, work: () => Promise<Result>): Promise<Result> {
    await this.changing.runExclusive(async () => {
      if (this.users === 0) await this.acquire(subject);
      this.users += 1;
    });
    try {
      return await work();
    } finally {
      await this.changing.runExclusive(async () => {
        this.users -= 1;
        if (this.users > 0) return;
        clearInterval(this.renewal);
        await this.rewriteIfOurs("");
      });
    }
  }

  private async acquire(subject: string): Promise<void> {
    // Judged by whether it keeps changing, so that no two clocks need agree.
    let seen = { version: "", since: 0 };
    await waitFor(subject, "another operator to finish", WAIT_SECONDS, async () => {
      const lease = await this.api.find<Lease>(PATH);
      const { holderIdentity: other = "" } = lease?.spec ?? {};
      const version = lease?.metadata.resourceVersion;
      if (version !== seen.version) seen = { version: version ?? "", since: Date.now() };
      const isHeld = ![this.holder, ""].includes(other) && Date.now() - seen.since < DURATION_SECONDS * 1000;
      if (isHeld) return `${other} holds the Lease kube-system/${NAME}`;
      return (await this.write(this.holder, version).catch(tolerate(409))) ? undefined : "it was taken just now";
    });
    const renew = (): void => {
      if (!this.changing.isLocked()) void this.changing.runExclusive(() => this.rewriteIfOurs(this.holder));
    };
    this.renewal = setInterval(renew, (DURATION_SECONDS * 1000) / 6);
  }

  /** A failure is harmless: a renewal is tried again soon, and an unreleased lease lapses. */
  private async rewriteIfOurs(holder: string): Promise<void> {
    const lease = await this.api.find<Lease>(PATH).catch(() => undefined);
    if (lease?.spec.holderIdentity === this.holder)
      await this.write(holder, lease.metadata.resourceVersion).catch(() => undefined);
  }

  private write(holderIdentity: string, resourceVersion: string | undefined): Promise<Lease> {
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    const body = {
      metadata: { name: NAME, resourceVersion },
      spec: { holderIdentity, renewTime, leaseDurationSeconds: DURATION_SECONDS },
    };
    return this.api.call(
      resourceVersion === undefined ? { method: "POST", path: LEASES, body } : { method: "PUT", path: PATH, body },
    );
  }
}
