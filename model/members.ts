// What an edit asks of each of a cluster's nodes, apart from the settings that are rolled out.
import type { NodeMarks } from "./config/fields";
import { isSameSystem, type KnownMachine } from "./machine";
import { canonical, ownValue } from "./objects";
import { nodeKey, parseSerials, serialOf } from "./plan/intent";
import { markingStep, planTaints } from "./plan/members";
import { inRollOrder, type Plan } from "./plan/plan";
import { differs } from "./unknown";

/** What is known of a node at preview, but for an address that comes from a new resource. */
export interface Listed {
  address: string;
  secondAddress?: string;
  controlPlane: boolean;
  marks: NodeMarks;
}

/** The reason that a refresh gives for a node which its cluster no longer has. */
export const GONE = "it is no longer in the cluster";

export interface MemberList {
  nodes: Record<string, Listed>;
  /** The `Intent`'s serials of the nodes' labels and taints. */
  serials: string;
  /** By name: what a refresh has found amiss. */
  drifted?: Record<string, string>;
}

export function refusedNodeChanges(before: MemberList, after: MemberList): string[] {
  const steps = "Remove the node, run `pulumi up`, then add it again.";
  return Object.entries(after.nodes).flatMap(([name, node]) => {
    const old = ownValue(before.nodes, name);
    if (old === undefined) return [];
    const refusals: string[] = [];
    if (differs(old.address, node.address) || differs(old.secondAddress, node.secondAddress))
      refusals.push(`${name}: a node's address cannot change. ${steps}`);
    if (old.controlPlane !== node.controlPlane)
      refusals.push(`${name}: a node cannot change between worker and control plane. ${steps}`);
    return refusals;
  });
}

/** Whether a node's labels or taints were edited, even if that was cut off and taken back. */
function editedSince(before: MemberList, after: MemberList): (name: string) => boolean {
  const oldSerials = parseSerials(before.serials);
  const newSerials = parseSerials(after.serials);
  return (name) => serialOf(oldSerials, nodeKey(name)) !== serialOf(newSerials, nodeKey(name));
}

/** `inherited` were nodes before the cluster had this list. */
export function planMembers(before: MemberList | undefined, after: MemberList, inherited: Set<string>): Plan {
  const isNew = (name: string): boolean =>
    before === undefined ? !inherited.has(name) : ownValue(before.nodes, name) === undefined;
  const nodes = Object.entries(after.nodes);
  const joining = nodes
    .filter(([name]) => isNew(name) || ownValue(before?.drifted, name) === GONE)
    .map(([node, { controlPlane }]) => ({ node, controlPlane }));
  const wasEdited = editedSince(before ?? after, after);
  const evictions = nodes.flatMap(([name, { marks }]) => {
    const old = ownValue(before?.nodes, name);
    if (old === undefined) return [];
    // The edit that is taken back may have lifted any of its taints.
    const isTakenBack = wasEdited(name) && canonical(old.marks) === canonical(marks);
    return planTaints(name, isTakenBack ? [] : old.marks.taints, marks.taints);
  });
  const notes = Object.entries(before?.drifted ?? {})
    .filter(([name]) => Object.hasOwn(after.nodes, name))
    .map(([name, reason]) => `${name} is repaired: ${reason}.`);
  const marked = nodes
    .filter(([name, { marks }]) => !isNew(name) && before && canonical(before.nodes[name]?.marks) !== canonical(marks))
    .map(([node, { controlPlane }]) => ({ node, controlPlane }));
  return { steps: inRollOrder(marked).map(markingStep), joining: inRollOrder(joining), evictions, notes };
}

/** `replace` is a join of a new system under an old name, and `mark` sets only labels and taints. */
export type MemberAction = "join" | "replace" | "repair" | "mark";

type WithMachines = MemberList & { machines: Record<string, KnownMachine> };

/** By name, for the nodes that need anything. */
export function memberActions(before: WithMachines, after: WithMachines): Map<string, MemberAction> {
  const wasEdited = editedSince(before, after);
  function actionFor(machine: KnownMachine): MemberAction | undefined {
    const { name } = machine;
    const old = ownValue(before.machines, name);
    const reason = ownValue(before.drifted, name);
    if (old === undefined) return "join";
    if (!isSameSystem(old, machine)) return "replace";
    if (reason !== undefined) return reason === GONE ? "join" : "repair";
    return wasEdited(name) || canonical(before.nodes[name]?.marks) !== canonical(after.nodes[name]?.marks)
      ? "mark"
      : undefined;
  }
  const actions = new Map<string, MemberAction>();
  for (const machine of Object.values(after.machines)) {
    const action = actionFor(machine);
    if (action !== undefined) actions.set(machine.name, action);
  }
  return actions;
}
