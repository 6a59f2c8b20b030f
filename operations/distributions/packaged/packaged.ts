// k3s and MicroK8s as distributions.
import { nodePath } from "../../../clients/kubernetes/api";
import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { report, step, waitFor, warn } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import type { Installation } from "../../../model/distributions/spec";
import { bulleted, UserError } from "../../../model/errors";
import { isControlPlaneNode, isReady, type Node, whyNodeIsNotReady } from "../../../model/kubernetes-objects";
import type { KnownMachine } from "../../../model/machine";
import { nodeOf } from "../../../model/node-match";
import type { PackagedSettings } from "../../../model/node-settings";
import { HIGHLY_AVAILABLE } from "../../../model/plan/plan";
import { MINORS } from "../../../model/releases/table";
import { isNewer, minorOf, whyNoUpgrade } from "../../../model/versions";
import { DOWNLOADS_AT_ONCE, forAll } from "../../concurrency";
import { etcdMembers } from "../../datastore/etcd-members";
import type { KnownNode, ExpectedStatus } from "../../disruption/disruption";
import type { Distribution, Entrant, ManagedCluster, NodeChange, Presence, Roll, Upgrade } from "../distribution";
import { whyTooNew } from "../version-skew";
import { installationOn, type Packaging, SCRIPT_SECONDS, type Target, withLog } from "./packaging";

type Cluster = ManagedCluster<PackagedSettings>;

const targetOf = (
  { link, settings, rules }: Cluster,
  { machine, controlPlane }: Pick<KnownNode, "machine" | "controlPlane">,
): Target => ({ machine, controlPlane, clusterId: link.access.id, spec: settings.spec, rules });

const hasAuthorityOf = ({ access }: ClusterLink, found: Installation): boolean =>
  found.version !== undefined && found.authority === access.authority;

/** One that has left MicroK8s keeps the CA. A cluster of one is alone too, and then the link goes through that one. */
async function isMemberOf(link: ClusterLink, machine: KnownMachine, found: Installation): Promise<boolean> {
  if (!hasAuthorityOf(link, found)) return false;
  return !found.isAlone || (await link.server()).machine.name === machine.name;
}

const findNode = async ({ api }: ClusterLink, machine: KnownMachine): Promise<Node | undefined> =>
  nodeOf(machine, await api.list<Node>("/api/v1/nodes"));

/** A channel such as latest/stable names no version. */
const versionOf = ({ presence: { version = "" }, node }: NodeChange): string | undefined =>
  /^v?1\./.test(version) ? version : node.object.status?.nodeInfo?.kubeletVersion?.replace(/\.\d+$/, "");

export class Packaged implements Distribution<PackagedSettings> {
  constructor(private readonly packaging: Packaging) {}

  async inspect(link: ClusterLink, machine: KnownMachine): Promise<Presence> {
    const found = await installationOn(machine, this.packaging);
    return { isMember: await isMemberOf(link, machine, found), version: found.version, settingsDigest: found.settings };
  }

  kubeletPrefix(version: string): string {
    return this.packaging.kubeletPrefix(version);
  }

  settingsDigest({ spec }: PackagedSettings, { machine, controlPlane }: KnownNode): string {
    return this.packaging.settingsDigest(spec, { name: machine.name, controlPlane });
  }

  whyNoJoin({ link, settings }: Cluster): Promise<string | undefined> {
    return whyTooNew(link, settings.spec.version);
  }

  async enter(cluster: Cluster, entrant: Entrant): Promise<string> {
    const { link, disruptor } = cluster;
    const { machine, controlPlane } = entrant;
    const { name } = machine;
    const found = await installationOn(machine, this.packaging);
    const node = await findNode(link, machine);
    const isMember = await isMemberOf(link, machine, found);
    if (isMember && node !== undefined) {
      if (found.controlPlane !== controlPlane)
        throw new UserError(
          `${name}: it has joined as a ${controlPlane ? "worker" : "control plane"}. Give it that role.`,
        );
      await this.setUpdateHold(machine, "begin");
      report(name, node.metadata.name === name ? "is in the cluster" : `is in the cluster as ${node.metadata.name}`);
      return node.metadata.name;
    }
    const isHalfJoined = isMember || (found.isJoining && hasAuthorityOf(link, found));
    if (found.version !== undefined && found.authority !== undefined && !isHalfJoined && !this.packaging.isBlank(found))
      throw new UserError(
        `${name}: it is part of another ${this.packaging.title} cluster, or has workloads of its own, or cannot say. Uninstall that first.`,
      );
    const refusal = await this.whyNoJoin(cluster);
    if (refusal !== undefined) throw new UserError(`${name}: ${refusal}`);

    const join = async (): Promise<string> => {
      if (node !== undefined || found.version === undefined)
        await this.packaging.forget(link, { name: node?.metadata.name ?? name, controlPlane, machine });
      return this.join(cluster, entrant, found);
    };
    return controlPlane ? disruptor.exclusively(name, join) : join();
  }

  async upgradeObstacles(link: ClusterLink, { spec }: PackagedSettings, { from, skipped }: Upgrade): Promise<string[]> {
    const least = MINORS[minorOf(from) + 1]?.k3sLeastBefore;
    if (spec.distribution !== "k3s" || least === undefined || !isNewer(least, from) || skipped.includes("etcd"))
      return [];
    // SQLite and external datastores have no members.
    if ((await etcdMembers(link)).length === 0) return [];
    return [
      `etcd: from ${from}, the next minor's etcd can bring removed members back. Go to ${least} or a later 1.${minorOf(from)} first.`,
    ];
  }

  async checkRoll({ link, settings: { spec }, rules }: Cluster, { changes }: Roll): Promise<void> {
    // With those that leave in this edit, since they do that last.
    const controlPlanes = (await link.api.list<Node>("/api/v1/nodes")).filter(isControlPlaneNode);
    const isFragile = controlPlanes.length < HIGHLY_AVAILABLE && !rules.allowApiDowntime;
    const upgrades = changes.filter(({ presence }) => presence.version !== spec.version);
    const refusals = upgrades.flatMap((change) => {
      const from = versionOf(change) ?? spec.version;
      const downtime = `going from ${from} to ${spec.version} stops the API for a while. Set allowApiDowntime to allow it.`;
      const why = whyNoUpgrade(from, spec.version) ?? (change.node.controlPlane && isFragile ? downtime : undefined);
      return why === undefined ? [] : `${change.node.name}: ${why}`;
    });
    for (const { node } of changes.filter((change) => change.node.controlPlane)) {
      const why = this.packaging.whyNoChange?.(spec, node.object);
      if (why !== undefined) refusals.push(`${node.name}: ${why}`);
    }
    if (refusals.length > 0) throw new UserError(`Nothing was changed:\n${bulleted(refusals)}`);
  }

  /** A download that fails costs no drain. */
  async beginRoll(cluster: Cluster, { changes }: Roll): Promise<void> {
    const { packaging } = this;
    const { name, version } = cluster.settings.spec;
    const due = changes.filter(({ loss }) => loss === "pods");
    if (packaging.fetch === undefined || due.length === 0) return;
    await step(name, `fetching ${version} to every node`, () =>
      forAll(due, async ({ node }) => packaging.fetch?.(targetOf(cluster, node)), DOWNLOADS_AT_ONCE),
    );
  }

  async apply(cluster: Cluster, { node, aspects, loss }: NodeChange): Promise<ExpectedStatus> {
    const { version } = cluster.settings.spec;
    const doing = aspects.includes("version")
      ? `moving to ${this.packaging.title} ${version}`
      : "applying the new settings";
    if (loss !== "nothing") await cluster.disruptor.awaitSpareVote(node);
    await step(node.machine.name, doing, () => this.packaging.change(targetOf(cluster, node), loss !== "nothing"));
    return { kubeletVersion: this.kubeletPrefix(version) };
  }

  async depart(link: ClusterLink, node: KnownNode, isReachable: boolean): Promise<void> {
    const found = isReachable ? await installationOn(node.machine, this.packaging) : undefined;
    const isListed = (await link.api.find(nodePath(node.name))) !== undefined;
    const hasAuthority = found !== undefined && found.authority === link.access.authority;
    if (isListed && hasAuthority) await this.packaging.stop(link, node, found);
    await this.packaging.forget(link, node);
    if (found === undefined) return;
    if (found.membership?.cluster === link.access.id) return this.uninstall(node.machine);
    await this.setUpdateHold(node.machine, "end");
    if (node.controlPlane && hasAuthorityOf(link, await installationOn(node.machine, this.packaging)))
      warn(
        node.machine.name,
        `has left, but still holds the cluster's keys. Uninstall ${this.packaging.title} there, with its data.`,
      );
  }

  /** Only what kubestead installed is uninstalled. */
  async dismantle(link: ClusterLink, { machine }: KnownNode): Promise<void> {
    const found = await installationOn(machine, this.packaging);
    if (found.membership?.cluster === link.access.id) return this.uninstall(machine);
    await this.setUpdateHold(machine, "end");
    report(machine.name, "is left as it is");
  }

  private async setUpdateHold(machine: KnownMachine, how: "begin" | "end"): Promise<void> {
    const { updateHold, title } = this.packaging;
    if (updateHold !== undefined) await Host.of(machine).run(`setting who updates ${title}`, updateHold[how]);
  }

  private async join(cluster: Cluster, entrant: Entrant, found: Installation): Promise<string> {
    const { link, rules } = cluster;
    const { machine, controlPlane } = entrant;
    await step(machine.name, `joining as a ${controlPlane ? "control plane" : "worker"}`, () =>
      this.packaging.join(link, targetOf(cluster, entrant), found),
    );
    let joined: Node | undefined;
    const obstacle = async (): Promise<string | undefined> => {
      joined = await findNode(link, machine);
      return isReady(joined) ? undefined : whyNodeIsNotReady(joined);
    };
    await withLog(machine, this.packaging, () =>
      waitFor(machine.name, "it to be a Ready node", rules.timeoutSeconds, obstacle),
    );
    return joined?.metadata.name ?? machine.name;
  }

  private async uninstall(machine: KnownMachine): Promise<void> {
    const { title, uninstall } = this.packaging;
    await step(machine.name, "uninstalling", () =>
      Host.of(machine).run(`uninstalling ${title}`, uninstall, { seconds: SCRIPT_SECONDS }),
    );
  }
}
