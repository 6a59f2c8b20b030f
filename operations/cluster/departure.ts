// A host that its stack no longer has: its node leaves, and what kubestead did to it is taken back.
import { ClusterLink, NoApiServerError } from "../../clients/kubernetes/cluster-link";
import { HostKeyError, isOutOfReach } from "../../clients/ssh/errors";
import type { Node } from "../../model/kubernetes-objects";
import { departureKey, type Leaver, type LedgerHost } from "../../model/ledger";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import type { Membership } from "../../model/membership";
import { hasOurMarks } from "../../model/node-marks";
import { nodeOf } from "../../model/node-match";
import { forAll } from "../concurrency";
import { hasLeftovers, nodeState, nodeStateIfKnown } from "../distributions/kubeadm/node-state";
import { release, unprepare } from "../distributions/kubeadm/prepare";
import { membershipOf } from "../machines/survey";
import { readDeparted } from "./departed";
import { closePortsTo } from "./firewalls";
import { isForgotten } from "./forgotten";
import { removeNode } from "./removal";
import { type ClusterHandle, isInService, latest } from "./service";

const listNodes = (cluster: ClusterAccess): Promise<Node[]> => ClusterLink.to(cluster).api.list<Node>("/api/v1/nodes");

/** kubeadm's nodes have their hosts' names. */
const findNode = ({ distribution }: ClusterAccess, machine: KnownMachine, nodes: Node[]): Node | undefined =>
  distribution === undefined ? nodes.find(({ metadata }) => metadata.name === machine.name) : nodeOf(machine, nodes);

async function membershipIfReachable(machine: KnownMachine): Promise<Membership | undefined> {
  if (isForgotten(machine.name)) return undefined;
  try {
    return await membershipOf(machine);
  } catch (error) {
    if (isOutOfReach(error) || error instanceof HostKeyError) return undefined;
    throw error;
  }
}

async function giveBackFromKubeadm(cluster: ClusterHandle, { machine, controlPlane }: LedgerHost): Promise<void> {
  const state = await nodeStateIfKnown(machine);
  if (state instanceof Error || state.membership?.cluster !== cluster.id) return;
  // A node that was only claimed is not ours to remove.
  const isOnlyClaimed = state.isAdopted && !state.isCopy && state.membership.stage === "joined";
  if (hasLeftovers(state) && !isOnlyClaimed) await removeNode(cluster, { name: machine.name, controlPlane, machine });
  const isLeftRunning = hasLeftovers(state) && (await nodeState(machine)).hasKubelet;
  if (isLeftRunning || (state.isAdopted && !state.isCopy)) await release(machine);
  else if (!machine.disposable) await unprepare(machine);
}

async function giveBackFromOthers(cluster: ClusterHandle, host: LedgerHost, isLiving: boolean): Promise<void> {
  const { machine } = host;
  if ((await membershipIfReachable(machine))?.cluster !== cluster.id) return;
  const node = isLiving ? findNode(cluster, machine, await listNodes(cluster)) : undefined;
  await removeNode(cluster, { ...host, name: node?.metadata.name ?? machine.name });
}

/** Takes back a host's preparation, and a join that was cut off. One that cannot be reached is left as it is. */
export async function giveBack(stored: ClusterHandle, host: LedgerHost): Promise<void> {
  const cluster = { ...latest(stored), authority: stored.authority };
  const { machine } = host;
  const isLiving = await isInService(cluster);
  const needsCleaning = !isForgotten(machine.name) && (isLiving || !machine.disposable);
  if (needsCleaning && cluster.distribution === undefined) await giveBackFromKubeadm(cluster, host);
  else if (needsCleaning) await giveBackFromOthers(cluster, host, isLiving);
  await closePortsTo(cluster.id, machine);
}

/** From a cluster that lives on. `wasMember` holds even where its Node has been deleted by hand. */
export async function depart(cluster: ClusterHandle, host: LedgerHost, wasMember: boolean): Promise<void> {
  const node = findNode(cluster, host.machine, await listNodes(cluster));
  if (wasMember || hasOurMarks(node))
    await removeNode(cluster, { ...host, name: node?.metadata.name ?? host.machine.name });
  await giveBack(cluster, host);
}

/** Those of which the cluster still has a Node, or whose host still has its mark. */
export async function notYetGone(cluster: ClusterAccess, hosts: Leaver[]): Promise<Leaver[]> {
  if (hosts.length === 0) return [];
  const nodes = await nodesIfFounded(cluster);
  const departed = nodes.length > 0 ? await readDeparted(ClusterLink.to(cluster).api) : [];
  const found = await forAll(hosts, async (host) => {
    const { machine } = host;
    const isItsNode = ({ status }: Node): boolean => status?.nodeInfo?.machineID === machine.trust.machineId;
    if (nodes.some((node) => node.metadata.name === machine.name || isItsNode(node))) return [host];
    if (machine.disposable || departed.includes(departureKey(host))) return [];
    const membership = await membershipIfReachable(machine);
    return membership?.cluster === cluster.id && membership.node === machine.name ? [host] : [];
  });
  return found.flat();
}

/** Before its first `up` has got that far, a cluster has no API. */
async function nodesIfFounded(cluster: ClusterAccess): Promise<Node[]> {
  try {
    await ClusterLink.to(cluster).server(0);
  } catch (error) {
    if (!(error instanceof NoApiServerError)) throw error;
    const memberships = await forAll(Object.values(cluster.controlPlanes), membershipIfReachable);
    if (memberships.every((membership) => membership?.stage !== "joined")) return [];
  }
  return listNodes(cluster);
}
