// Puts what all nodes share in the cluster's settings, and gives the nodes that differ alike a pool.
import { differing, orNothing, shared } from "../adoption/trees";
import { isControlPlane, type Role } from "../machine";
import { canonical, groupBy, type Tree } from "../objects";

export interface NodeDraft {
  name: string;
  role: Role;
  /** Its inventory's groups, the most general first. */
  groups: string[];
  /** As under `kubernetes.nodes.NAME`. */
  tuning: Tree;
  labels: Record<string, string>;
  taints: Tree[];
}

export interface Pooled {
  /** For `kubernetes`. */
  kubernetes: Tree;
  pools?: Tree;
  /** For each of `hosts.nodes`, by its name. */
  hosts: Map<string, Tree>;
}

const ROLE_LABEL = /^node-role\.kubernetes\.io\//;

/** A group that has just these hosts lends its name, unless that only says their role. */
function nameFor(members: NodeDraft[], all: NodeDraft[], taken: string[]): string {
  const [first] = members;
  const isOnlyTheirs = (group: string): boolean =>
    all.every((node) => node.groups.includes(group) === members.includes(node));
  const group = first?.groups.findLast(
    (each) => isOnlyTheirs(each) && !/^(kube[_-]|k8s[_-]cluster$|etcd$|all$)/.test(each),
  );
  const ofGroup = group
    ?.toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .slice(0, 56)
    .replace(/^-|-$/g, "");
  const stem = ofGroup || (first && isControlPlane(first.role) ? "control-planes" : "workers");
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

const marksOf = (labels: Tree, taints: Tree[]): Tree => ({
  labels: orNothing(labels),
  taints: taints.length > 0 ? taints : undefined,
});

export function pooled(nodes: NodeDraft[]): Pooled {
  const common = shared(nodes.map(({ tuning }) => tuning));
  const kindOf = ({ role, tuning, labels, taints }: NodeDraft): string =>
    canonical([
      role,
      differing(tuning, common),
      Object.keys(labels)
        .filter((key) => ROLE_LABEL.test(key))
        .sort(),
      taints,
    ]);
  const kinds = [...groupBy(nodes, kindOf).values()];
  const pools = new Map<string, Tree>();
  const ofPools = new Map<string, Tree>();
  const hosts = new Map<string, Tree>();
  for (const members of kinds) {
    const [{ role, tuning, taints }] = members as [NodeDraft];
    const own = orNothing(differing(tuning, common));
    const labels = shared(members.map((member) => member.labels));
    const isPlain =
      own === undefined && taints.length === 0 && kinds.filter(([other]) => other?.role === role).length === 1;
    const pool = isPlain ? undefined : nameFor(members, nodes, [...pools.keys()]);
    if (pool !== undefined) pools.set(pool, { role, ...marksOf(labels, taints) });
    if (pool !== undefined && own !== undefined) ofPools.set(pool, own);
    for (const member of members)
      hosts.set(
        member.name,
        pool === undefined
          ? { role, ...marksOf(member.labels, []) }
          : { pool, ...marksOf(differing(member.labels, labels), []) },
      );
  }
  return {
    kubernetes: { ...common, pools: orNothing(Object.fromEntries(ofPools)) },
    pools: orNothing(Object.fromEntries(pools)),
    hosts,
  };
}
