// Brings a cluster's listed hosts in as nodes, and keeps their labels and taints.
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { reportUnchecked } from "../../clients/progress";
import { HostKeyError, isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import type { NodeMarks } from "../../model/config/fields";
import type { Node } from "../../model/kubernetes-objects";
import type { LedgerHost } from "../../model/ledger";
import type { ClusterAccess } from "../../model/machine";
import { type MemberAction, GONE } from "../../model/members";
import { hasOurMarks, marksPatch } from "../../model/node-marks";
import { nodeOf } from "../../model/node-match";
import { hasOurCordon } from "../../model/outages";
import { sh } from "../../model/scripts/shell";
import { forAll } from "../concurrency";
import { awaitHealth } from "../disruption/health";
import { takeCensus } from "../disruption/outages";
import { distributionOf } from "../distributions";
import type { ManagedCluster } from "../distributions/distribution";
import { nodeStateIfKnown } from "../distributions/kubeadm/node-state";
import { enterNode } from "./entry";
import { mark } from "./mark";
import { linkIfAnswering } from "./observe";
import { markInService } from "./service";

const REPAIR_SECONDS = 300;

export interface Member extends LedgerHost {
  marks: NodeMarks;
}

async function enter(cluster: ManagedCluster, member: Member, isReplacement: boolean): Promise<string> {
  const { machine, controlPlane, marks } = member;
  const name = await enterNode(cluster, { machine, controlPlane, isReplacement }, marks);
  if (controlPlane) await markInService(machine);
  return name;
}

async function repair(cluster: ManagedCluster, member: Member): Promise<void> {
  const name = await enter(cluster, member, false);
  await awaitHealth(cluster.link, { ...member, name }, { wasReady: true, excused: [] }, {}, REPAIR_SECONDS);
}

export async function reconcileMembers(
  cluster: ManagedCluster,
  due: (Member & { action: MemberAction })[],
): Promise<void> {
  const { api, access } = cluster.link;
  // First, since the API may be among what is stopped.
  const stopped = due.filter(({ action }) => action === "repair" && access.distribution === undefined);
  await forAll(stopped, ({ machine }) =>
    Host.of(machine).run("starting its services", sh`systemctl start containerd kubelet`),
  );
  const nodes = due.some(({ action }) => action === "mark") ? await api.list<Node>("/api/v1/nodes") : [];
  await forAll(due, async (member) => {
    const { machine, marks, action } = member;
    if (action === "repair") await repair(cluster, member);
    else if (action === "mark") await mark(api, nodeOf(machine, nodes)?.metadata.name ?? machine.name, marks);
    else await enter(cluster, member, action === "replace");
  });
}

/** The names of those whose entry was finished. Only the API is asked, so a host may be down. */
export async function settledAmong({ link }: ManagedCluster, members: Member[]): Promise<Set<string>> {
  if (members.length === 0) return new Set();
  const { nodes, outages } = await takeCensus(link.api);
  const settled = members.filter(({ machine }) => {
    const node = nodeOf(machine, nodes);
    if (node === undefined || outages.get(node.metadata.name)?.loss === "membership") return false;
    return hasOurMarks(node) && node.status?.nodeInfo?.machineID === machine.trust.machineId;
  });
  return new Set(settled.map(({ machine }) => machine.name));
}

async function driftOnKubeadm(
  { machine, marks }: Member,
  nodes: Node[] | undefined,
): Promise<string | Error | undefined> {
  const state = await nodeStateIfKnown(machine);
  if (state instanceof HostKeyError) return "its host key has changed";
  if (state instanceof Error) return state;
  const node = nodes?.find(({ metadata }) => metadata.name === machine.name);
  if (!state.hasKubelet || (nodes !== undefined && node === undefined)) return GONE;
  if (state.stopped !== undefined) return `its ${state.stopped} is stopped`;
  if (state.membership === undefined) return "its host has lost the cluster's mark";
  if (node === undefined) return undefined;
  if (hasOurCordon(node)) return "an unfinished run has left it cordoned";
  return marksPatch(node, marks) && "its labels or taints were changed";
}

async function driftOnOthers(cluster: ClusterAccess, { machine }: Member): Promise<string | Error | undefined> {
  try {
    const { isMember } = await distributionOf(cluster).inspect(ClusterLink.to(cluster), machine);
    return isMember ? undefined : GONE;
  } catch (error) {
    if (!isOutOfReach(error)) throw error;
    return error;
  }
}

/** For a refresh. A host that cannot be asked is not gone, and keeps what was `known` of it. */
export async function findDrift(
  cluster: ClusterAccess,
  members: Member[],
  known: Record<string, string>,
): Promise<Record<string, string>> {
  const isKubeadm = cluster.distribution === undefined;
  const link = isKubeadm ? await linkIfAnswering(cluster, "the nodes' labels and taints") : undefined;
  const nodes = await link?.api.list<Node>("/api/v1/nodes");
  const found = await forAll(members, async (member) => {
    const { name } = member.machine;
    const reason = await (isKubeadm ? driftOnKubeadm(member, nodes) : driftOnOthers(cluster, member));
    if (!(reason instanceof Error)) return reason === undefined ? [] : [[name, reason] as const];
    reportUnchecked(name, reason.message);
    return Object.entries(known).filter(([other]) => other === name);
  });
  return Object.fromEntries(found.flat());
}
