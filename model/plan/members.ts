// What it costs a node to leave, or to get new taints.
import type { Taint } from "../config/fields";
import type { Plan, PlannedNode, Step } from "./plan";

export const removalStep = (node: PlannedNode): Step => ({
  ...node,
  stage: "removals",
  loss: "membership",
  effect: "it leaves the cluster, and its host is reset",
  why: ["it is no longer in the stack file"],
  certain: true,
});

export const markingStep = (node: PlannedNode): Step => ({
  ...node,
  stage: "members",
  loss: "nothing",
  effect: "its Node gets other labels or taints",
  why: ["its role, labels or taints"],
  certain: true,
});

const written = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ""}:${effect}`;

/** A pod that tolerates a taint's old value is evicted by a new value, too. */
export function planTaints(node: string, before: Taint[], after: Taint[]): NonNullable<Plan["evictions"]> {
  const old = before.map(written);
  const evicting = after.filter(({ effect }) => effect === "NoExecute").map(written);
  return evicting.filter((taint) => !old.includes(taint)).map((taint) => ({ node, taint }));
}
