import type { NodeMarks, Taint } from "./config/fields";
import type { Node } from "./kubernetes-objects";
import { isControlPlane, type Role, runsWorkloads } from "./machine";
import { canonical, type Tree } from "./objects";

const CONTROL_PLANE = "node-role.kubernetes.io/control-plane";
const NO_LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers";

/** Lists the labels and taints that kubestead set, so that it removes its own and nobody else's. */
const OWNED = "kubestead/owned-marks";

interface Owned {
  version: 1;
  labels: string[];
  taints: string[];
}

const idOf = ({ key, effect }: Taint): string => `${key}:${effect}`;

/** Later taints replace earlier ones of the same key and effect. */
export const mergeTaints = (...lists: Taint[][]): Taint[] => [
  ...new Map(lists.flat().map((taint) => [idOf(taint), taint])).values(),
];

/** The user's labels and taints, with those that the role brings. */
export function marksFor(role: Role, { labels, taints }: NodeMarks): NodeMarks {
  const roleLabels = [
    ...(isControlPlane(role) ? [CONTROL_PLANE] : []),
    runsWorkloads(role) ? "node-role.kubernetes.io/worker" : NO_LOAD_BALANCERS,
  ];
  return {
    labels: { ...Object.fromEntries(roleLabels.map((key) => [key, ""])), ...labels },
    taints: mergeTaints(runsWorkloads(role) ? [] : [{ key: CONTROL_PLANE, effect: "NoSchedule" }], taints),
  };
}

function ownedBy(node: Node): Owned {
  const recorded = node.metadata.annotations?.[OWNED];
  if (recorded !== undefined) return JSON.parse(recorded) as Owned;
  // What kubeadm puts on every control plane is ours to keep or drop.
  return { version: 1, labels: [NO_LOAD_BALANCERS], taints: [`${CONTROL_PLANE}:NoSchedule`] };
}

/** They are the last step of a node's entry. */
export const hasOurMarks = (node: Node | undefined): boolean => node?.metadata.annotations?.[OWNED] !== undefined;

const taintSet = (taints: Taint[]): string =>
  canonical(taints.map((taint) => `${idOf(taint)}=${taint.value ?? ""}`).sort());

/** The merge patch that gives a Node these marks. Undefined when it has them. */
export function marksPatch(node: Node, wanted: NodeMarks): Tree | undefined {
  const owned = ownedBy(node);
  const { labels: present = {}, annotations, resourceVersion } = node.metadata;
  const dropped = owned.labels.filter((key) => Object.hasOwn(present, key) && !Object.hasOwn(wanted.labels, key));
  const changed = Object.entries(wanted.labels).filter(([key, value]) => present[key] !== value);
  const before = node.spec.taints ?? [];
  const taints = mergeTaints(
    before.filter((taint) => !owned.taints.includes(idOf(taint))),
    wanted.taints,
  );
  const record = JSON.stringify({
    version: 1,
    labels: Object.keys(wanted.labels).sort(),
    taints: wanted.taints.map(idOf).sort(),
  });

  const same = dropped.length + changed.length === 0 && taintSet(before) === taintSet(taints);
  if (same && annotations?.[OWNED] === record) return undefined;
  const labels = { ...Object.fromEntries(dropped.map((key) => [key, null])), ...Object.fromEntries(changed) };
  // Taints are one list, so the version guards against losing one that a controller adds meanwhile.
  return { metadata: { resourceVersion, labels, annotations: { [OWNED]: record } }, spec: { taints } };
}
