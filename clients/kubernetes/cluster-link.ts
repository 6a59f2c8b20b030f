import { setTimeout as sleep } from "node:timers/promises";
import { bulleted, messageOf, UserError } from "../../model/errors";
import type { ClusterAccess } from "../../model/machine";
import { canonical } from "../../model/objects";
import { HostKeyError } from "../ssh/errors";
import { isRetryable, KubernetesApi } from "./api";
import { type ApiRequest, type ApiResponse, ApiServer, NOT_JOINED } from "./api-server";
import { openKubeconfig } from "./kubeconfig";

/** Long enough for an etcd election or an API server's restart. */
const TIMEOUT_SECONDS = 120;
const HEAD_START_MS = 500;

export class NoApiServerError extends UserError {
  /** No control plane has a cluster, so waiting is of no use. */
  isFinal = false;
}

/** A cluster's API, through whichever control plane works at the moment. */
export class ClusterLink {
  private static readonly shared = new Map<string, ClusterLink>();

  readonly api = new KubernetesApi((request) => this.send(request));
  private direct?: Promise<KubernetesApi>;
  private current?: Promise<ApiServer>;
  private readonly avoided = new Set<string>();
  private readonly lastResorts = new Set<string>();

  private constructor(
    readonly access: ClusterAccess,
    readonly retrySeconds: number,
  ) {}

  static to(access: ClusterAccess, retrySeconds = access.apiTimeoutSeconds ?? TIMEOUT_SECONDS): ClusterLink {
    const key = canonical([access, retrySeconds]);
    const link = ClusterLink.shared.get(key) ?? new ClusterLink(access, retrySeconds);
    ClusterLink.shared.set(key, link);
    return link;
  }

  /** A control plane whose API server is ready, waiting up to `seconds` for one. */
  async server(seconds = this.retrySeconds): Promise<ApiServer> {
    const deadline = Date.now() + seconds * 1000;
    for (;;) {
      const attempt = (this.current ??= this.choose());
      try {
        return await attempt;
      } catch (error) {
        if (this.current === attempt) this.current = undefined;
        if (!(error instanceof NoApiServerError) || error.isFinal || Date.now() >= deadline) throw error;
        await sleep(2000);
      }
    }
  }

  /** Asks a control plane something that is safe to repeat, as patiently as the API is asked. */
  async ask<Answer>(question: (server: ApiServer) => Promise<Answer>): Promise<Answer> {
    const deadline = Date.now() + this.retrySeconds * 1000;
    for (;;) {
      const server = await this.server();
      try {
        return await question(server);
      } catch (error) {
        if (error instanceof HostKeyError || Date.now() >= deadline) throw error;
        this.reconnect();
        await sleep(1000);
      }
    }
  }

  /** Keeps away from a control plane that is about to go down, until the returned function is called. */
  avoid(name: string): () => void {
    this.avoided.add(name);
    this.reconnect();
    return () => void this.avoided.delete(name);
  }

  /** The same, unless no other answers. */
  preferOthers(name: string): () => void {
    this.lastResorts.add(name);
    this.reconnect();
    return () => void this.lastResorts.delete(name);
  }

  /** Chooses a control plane afresh at the next request. */
  reconnect(): void {
    this.current = undefined;
  }

  /** Each gets a short head start on the next, so that a dead one costs little and a healthy one spares the rest. */
  private choose(): Promise<ApiServer> {
    const machines = Object.values(this.access.controlPlanes)
      .filter(({ name }) => !this.avoided.has(name))
      .sort((a, b) => Number(this.lastResorts.has(a.name)) - Number(this.lastResorts.has(b.name)));
    return new Promise((resolve, reject) => {
      let chosen = false;
      const attempts = machines.map(async (machine, index) => {
        await sleep(index * HEAD_START_MS);
        if (chosen) return "";
        try {
          resolve(await ApiServer.open(machine, this.access));
          chosen = true;
          return "";
        } catch (error) {
          if (error instanceof HostKeyError) reject(error);
          return messageOf(error);
        }
      });
      void Promise.all(attempts).then((reasons) => {
        const isKubeadm = this.access.distribution === undefined;
        const advice = isKubeadm
          ? "\nIf most are lost for good, etcd has no quorum: use `kubestead etcd restore`."
          : "";
        const error = new NoApiServerError(`No control plane answers:\n${bulleted(reasons)}${advice}`);
        reject(Object.assign(error, { isFinal: isKubeadm && reasons.every((reason) => reason.endsWith(NOT_JOINED)) }));
      });
    });
  }

  /** Every request that kubestead makes is safe to repeat. */
  private async send(request: ApiRequest): Promise<ApiResponse> {
    const { kubeconfig } = this.access;
    if (kubeconfig !== undefined)
      return (await (this.direct ??= openKubeconfig(kubeconfig, this.retrySeconds))).send(request);
    const deadline = Date.now() + this.retrySeconds * 1000;
    for (;;) {
      const server = await this.server();
      const response = await server
        .send(request)
        .catch((error: unknown) => ({ status: 503, body: `${server.machine.name}: ${messageOf(error)}` }));
      if (!isRetryable(request, response) || Date.now() >= deadline) return response;
      if (response.status >= 500) this.current = undefined;
      await sleep(1000);
    }
  }
}
