import { ClusterLink } from "../clients/kubernetes/cluster-link";
import type { Deployment } from "../model/deployment";
import { messageOf } from "../model/errors";
import { nameOf } from "../model/etcd";
import { isReady, type Node } from "../model/kubernetes-objects";
import type { Layout } from "../model/layout/layout";
import { nodeOf } from "../model/node-match";
import type { Updates } from "../model/patching/updates";
import { driftOf, type NodeStatus, releaseWarnings, type Status } from "../model/status";
import { firstExpiry } from "./distributions/kubeadm/certificates";
import { forAll } from "./concurrency";
import { etcdMembers } from "./datastore/etcd-members";
import { reach } from "./machines/first-contact";
import { pendingUpdates } from "./patching/apt";

/** Short, since the point is to say what does not answer. */
const PATIENCE_SECONDS = 5;

function stateOf(node: Node | undefined): NodeStatus["state"] {
  if (node === undefined) return "absent";
  return isReady(node) ? "Ready" : "NotReady";
}

const pendingIn = (updates: Updates | undefined): Partial<NodeStatus> => ({
  updates: updates?.packages,
  securityFixes: updates?.fixes,
  coverage: updates?.coverage,
  rebootDue: updates?.reboot,
});

/** Asks the API and every host. It changes nothing, and reports whatever it can get. */
export async function readStatus(
  { cluster, machines, others, patchSource }: Deployment,
  layout?: Layout,
): Promise<Status> {
  // A host that is off fails each question in the same words.
  const problems = new Set<string>();
  const attempt = async <Result>(work: () => Result | Promise<Result>): Promise<Result | undefined> => {
    try {
      return await work();
    } catch (error) {
      problems.add(messageOf(error));
      return undefined;
    }
  };
  const link = ClusterLink.to(cluster, PATIENCE_SECONDS);
  const nodes = await attempt(() => link.api.list<Node>("/api/v1/nodes"));
  const matched = new Map<string, Node | undefined>();

  const snap = link.access.distribution === "microk8s" ? "refresh" : undefined;
  const statuses = await forAll(machines, async (machine): Promise<NodeStatus> => {
    const match = nodes && (await attempt(() => ({ node: nodeOf(machine, nodes) })));
    const node = match?.node;
    matched.set(machine.name, node);
    const [updates, expiry] = await Promise.all([
      attempt(() => pendingUpdates(machine, { ...patchSource, snap }, true)),
      attempt(() => firstExpiry(machine)),
    ]);
    return {
      name: machine.name,
      address: machine.address,
      version: node?.status?.nodeInfo?.kubeletVersion,
      state: match === undefined ? "unknown" : stateOf(node),
      cordoned: node?.spec.unschedulable ?? false,
      ...pendingIn(updates),
      certificatesExpire: expiry?.toISOString(),
    };
  });
  const ofOthers = await forAll(others, async (other): Promise<NodeStatus> => {
    const source = { ...patchSource, ownsRuntime: false };
    const updates = await attempt(async () => pendingUpdates(await reach(other), source, true));
    return { name: other.name, address: other.address, state: "no node", cordoned: false, ...pendingIn(updates) };
  });
  const members = nodes && (await attempt(() => etcdMembers(link)));
  return {
    nodes: [...statuses, ...ofOthers],
    etcd: members?.length ? members.map((each) => ({ name: nameOf(each), healthy: each.healthy })) : undefined,
    drift: layout && nodes ? driftOf(layout, matched, nodes) : [],
    warnings: releaseWarnings(nodes ?? [], new Date()),
    problems: [...problems],
  };
}
