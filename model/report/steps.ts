// What Pulumi's own steps say: what is created and deleted. Only names, counts and versions are taken from any resource.
import { kindOf } from "../deployment";
import { isNodeRole, type Role } from "../machine";
import { isTree, type Tree, valueAt } from "../objects";
import type { PlannedNode } from "../plan/plan";

interface ResourceState {
  parent?: string;
  inputs?: Tree;
  outputs?: Tree;
  retainOnDelete?: boolean;
}

export interface PulumiStep {
  op: string;
  urn: string;
  oldState?: ResourceState;
  newState?: ResourceState;
}

export interface VersionChange {
  what: string;
  from?: string;
  to: string;
}

export interface GroupChange {
  name: string;
  from: number;
  to: number;
  suspends: boolean;
}

/** By the end of the URN's type. */
const HOLDS_DATA: [RegExp, string][] = [
  [/kubestead:LibvirtDisk$|blockstorage\/volume:Volume$/, "the disk"],
  [/compute\/instance:Instance$/, "the server"],
  [/kubestead:ClusterInit$|kubestead:DistributionCluster$|containerinfra\/cluster:Cluster$/, "the whole cluster"],
  [/kubestead:MagnumNodeGroup$|nodeGroup:NodeGroup$/, "the node group"],
  [/:(PersistentVolumeClaim|PersistentVolume|Namespace|CustomResourceDefinition)$/, "the Kubernetes object"],
];

export const stackOf = (urn: string): string => (urn.split("::")[0] ?? "").replace("urn:pulumi:", "");
/** With those of its parents before it. */
export const typesOf = (urn: string): string => urn.split("::")[2] ?? "";
export const nameOf = (urn: string): string => urn.split("::").slice(3).join("::");

export const isOfKind = ({ urn }: PulumiStep, ...kinds: string[]): boolean => kinds.includes(kindOf(urn) ?? "");

const inputOf = (state: ResourceState | undefined, path: string): unknown => valueAt(state?.inputs, path.split("."));

/** The new value of an input, or else its old one. */
export const textAt = ({ oldState, newState }: PulumiStep, path: string): string | undefined =>
  [inputOf(newState, path), inputOf(oldState, path)].find((value) => typeof value === "string");

/** The nodes that a step is about. A state from before there were ledgers has a resource for each. */
function membersIn(step: PulumiStep): PlannedNode[] {
  const state = step.newState ?? step.oldState;
  if (isOfKind(step, "Member", "DistributionMember"))
    return [
      { node: textAt(step, "machine.name") ?? nameOf(step.urn), controlPlane: inputOf(state, "controlPlane") === true },
    ];
  const nodes = isOfKind(step, "Members") ? inputOf(state, "nodes") : undefined;
  return Object.entries(isTree(nodes) ? nodes : {}).map(([node, listed]) => ({
    node,
    controlPlane: valueAt(listed, ["controlPlane"]) === true,
  }));
}

/** The nodes whose resource is deleted, unless one that is made in its place has them. */
export function deletedNodes(steps: PulumiStep[]): PlannedNode[] {
  const kept = new Set(
    steps
      .filter(({ op }) => op !== "delete")
      .flatMap(membersIn)
      .map(({ node }) => node),
  );
  const isKept = (step: PulumiStep, { node }: PlannedNode): boolean => !isOfKind(step, "Members") && kept.has(node);
  const deletions = steps.filter(({ op }) => op === "delete");
  return deletions.flatMap((step) => membersIn(step).filter((node) => !isKept(step, node)));
}

/** The nodes that the stack exports, and those that have a step. */
export function knownNodes(steps: PulumiStep[]): PlannedNode[] {
  const stack = steps.find(({ urn }) => typesOf(urn) === "pulumi:pulumi:Stack");
  const exported = [stack?.oldState?.outputs?.nodes]
    .flat()
    .filter(isTree)
    .filter(({ role }) => isNodeRole(role as Role))
    .map(({ name, role }) => ({ node: String(name), controlPlane: role !== "worker" }));
  return [...exported, ...steps.flatMap(membersIn)];
}

function dataHeldBy(urn: string): string | undefined {
  const types = typesOf(urn);
  if (types.endsWith("command:local:Command") && urn.endsWith("/assets")) return "the OpenShift cluster";
  return HOLDS_DATA.find(([pattern]) => pattern.test(types))?.[1];
}

export function deletedData(step: PulumiStep): string[] {
  const what = dataHeldBy(step.urn);
  const isDeleted = ["delete", "replace"].includes(step.op) && !step.oldState?.retainOnDelete;
  if (what === undefined || !isDeleted) return [];
  return [`${what} ${textAt(step, "volume") ?? textAt(step, "name") ?? nameOf(step.urn)}`];
}

export function versionChange(step: PulumiStep): VersionChange[] {
  // A cluster from before there were rollouts gets a new one, and no new version with it.
  const isRolled = isOfKind(step, "Rollout") && step.op === "update";
  if (!isRolled && !isOfKind(step, "ClusterInit", "DistributionCluster")) return [];
  const from = inputOf(step.oldState, "spec.version");
  const to = inputOf(step.newState, "spec.version");
  if (typeof to !== "string" || from === to) return [];
  return [
    {
      what: textAt(step, "spec.distribution") ?? "Kubernetes",
      from: typeof from === "string" ? from : undefined,
      to,
    },
  ];
}

export function groupChange(step: PulumiStep): GroupChange[] {
  const { op, urn, oldState, newState } = step;
  if (!isOfKind(step, "MagnumNodeGroup") || !["create", "update", "delete"].includes(op)) return [];
  const from = Number(valueAt(oldState?.outputs, ["facts", "count"]) ?? 0);
  const keepsSize = op === "update" && inputOf(newState, "wanted.autoscaled") === true;
  const wanted = op === "delete" ? 0 : Number(inputOf(newState, "wanted.count"));
  return [
    {
      name: textAt(step, "name") ?? nameOf(urn),
      from,
      to: keepsSize ? from : wanted,
      suspends: inputOf(newState, "wanted.suspended") === true,
    },
  ];
}
