// A provider can return no detail to a preview, so it prints its plan: sentences for people, and a line for the report.
import { abridged } from "../errors";
import { canonical, groupBy } from "../objects";
import type { Loss, Plan, Step } from "./plan";

export const PLAN_LINE = "kubestead-plan/1 ";
const MAX_NAMES = 12;

/** Steps that differ only in their node. It keeps the line short in a large cluster. */
export interface StepGroup extends Omit<Step, "node"> {
  nodes: string[];
}

export const OUTCOMES: Record<Loss, string> = {
  nothing: "be changed in place",
  services: "have services restarted, with no drain",
  pods: "be drained",
  disk: "be drained and wiped",
  membership: "be drained and removed",
};

function grouped(steps: Step[]): StepGroup[] {
  const groups = groupBy(steps, ({ node, ...shared }) => canonical(shared));
  return [...groups].map(([shared, same]) => ({
    ...(JSON.parse(shared) as Omit<Step, "node">),
    nodes: same.map(({ node }) => node),
  }));
}

const listed = (nodes: string[]): string => abridged(nodes, MAX_NAMES);

function sentenceOf({ nodes, loss, effect, why, certain, stopsApi }: StepGroup): string {
  const downtime = stopsApi ? " The API is away meanwhile." : "";
  return `${listed(nodes)} ${certain ? "will" : "may"} ${OUTCOMES[loss]}: ${effect} (${why.join(", ")}).${downtime}`;
}

/** The lines to print. There are none for a plan that says nothing. */
export function announcement(plan: Plan): string[] {
  const { joining = [], irreversible = [], evictions = [], settings = [], notes = [] } = plan;
  const steps = grouped(plan.steps);
  const sentences = [
    ...settings.map(({ setting, from = "not set", to = "not set" }) => `${setting}: ${from} => ${to}`),
    ...steps.map(sentenceOf),
    ...(joining.length > 0 ? [`${listed(joining.map(({ node }) => node))} will join.`] : []),
    ...evictions.map(
      ({ node, taint }) => `${node} gets the taint ${taint}, which evicts its pods unless they tolerate it.`,
    ),
    ...irreversible,
    ...notes,
  ];
  if (sentences.length === 0) return [];
  return [...sentences.map((sentence) => `note: ${sentence}`), PLAN_LINE + JSON.stringify({ ...plan, steps })];
}
