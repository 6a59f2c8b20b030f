import { nodePath } from "../../../clients/kubernetes/api";
import { type ClusterLink, NoApiServerError } from "../../../clients/kubernetes/cluster-link";
import { report, warn } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { messageOf } from "../../../model/errors";
import { DELETE_PLAIN_SCHEDULED } from "../../../model/scripts/backup";
import { leaveScript } from "../../../model/scripts/inheritance";
import { STOP_KEEPALIVED } from "../../../model/scripts/kubeadm";
import { removeEtcdMember } from "../../datastore/etcd-members";
import type { KnownNode } from "../../disruption/disruption";
import { Turns } from "../../disruption/turns";
import { storedInheritance } from "./inheritance";
import { hasLeftovers, nodeState, type NodeState, resetNode } from "./node-state";

/** Undefined for a host that has been wiped or taken over since: whatever runs there now is not ours to reset. */
async function ourState({ access }: ClusterLink, { machine }: KnownNode): Promise<NodeState | undefined> {
  const state = await nodeState(machine);
  return state.membership?.cluster === access.id && hasLeftovers(state) ? state : undefined;
}

/** An adopted node has more to lose than kubeadm knows of. */
async function resetForGood(link: ClusterLink, { machine }: KnownNode, { isAdopted }: NodeState): Promise<void> {
  const dnsServers = isAdopted ? (await storedInheritance(machine))?.dnsServers : undefined;
  await resetNode(machine, link.access.id);
  if (isAdopted) await Host.of(machine).run("removing what it was adopted with", leaveScript(dnsServers ?? []));
}

export async function depart(link: ClusterLink, node: KnownNode, isReachable: boolean): Promise<void> {
  const { name, machine, controlPlane } = node;
  const state = isReachable ? await ourState(link, node) : undefined;
  if (controlPlane && state) await Host.of(machine).run("giving up the virtual IP", STOP_KEEPALIVED);
  if (controlPlane) await removeEtcdMember(link, machine);
  if (controlPlane && state) await Host.of(machine).run("deleting its plain backups", DELETE_PLAIN_SCHEDULED);
  if (state) await resetForGood(link, node, state);
  // Last, or a kubelet that is still running would register it again.
  await link.api.delete(nodePath(name));
}

/** etcd is kept whole to the end, in case the destroy is stopped. */
export async function dismantle(link: ClusterLink, node: KnownNode): Promise<void> {
  const { name, machine, controlPlane } = node;
  const state = await ourState(link, node);
  if (state === undefined) return;
  const { isAdopted, resetOnDestroy } = link.access;
  if ((state.isAdopted || isAdopted) && !resetOnDestroy && state.membership?.stage === "joined")
    return report(name, "is of an adopted cluster, and is left running");
  if (!controlPlane) return resetForGood(link, node, state);

  await Turns.of(link.access.id).takeAlone(name, async () => {
    link.avoid(name);
    try {
      await link.server(0);
      await removeEtcdMember(link, machine);
    } catch (error) {
      if (!(error instanceof NoApiServerError)) warn(name, `is reset without leaving etcd: ${messageOf(error)}`);
    }
    await resetForGood(link, node, state);
  });
}
