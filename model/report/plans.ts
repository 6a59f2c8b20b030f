// Reads back the plans that the providers printed, and puts their steps in the order of the roll.
import { z } from "zod";
import { formatPath, UserError } from "../errors";
import { canonical, groupBy } from "../objects";
import { PLAN_LINE } from "../plan/announcement";
import { inRollOrder, LOSSES, type PlannedNode, STAGES, type Step } from "../plan/plan";

const texts = z.array(z.string());

const stepGroup = z.strictObject({
  nodes: texts.min(1),
  controlPlane: z.boolean(),
  stage: z.enum(STAGES),
  loss: z.enum(LOSSES),
  effect: z.string(),
  why: texts,
  certain: z.boolean(),
  stopsApi: z.boolean().optional(),
});

const settingChange = z.strictObject({
  setting: z.string(),
  from: z.string().optional(),
  to: z.string().optional(),
});

const printedPlan = z.strictObject({
  steps: z.array(stepGroup),
  isReordered: z.boolean().default(false),
  joining: z.array(z.strictObject({ node: z.string(), controlPlane: z.boolean() })).default([]),
  irreversible: texts.default([]),
  evictions: z.array(z.strictObject({ node: z.string(), taint: z.string() })).default([]),
  settings: z.array(settingChange).default([]),
  notes: texts.default([]),
});

export type PrintedPlan = z.output<typeof printedPlan>;

/** The same thing, done to each of several nodes. */
export interface NodeAction extends Omit<Step, keyof PlannedNode> {
  nodes: PlannedNode[];
}

export interface Action extends NodeAction {
  /** False when they take turns as they come. */
  isOrdered: boolean;
}

const ANY_VERSION = /^kubestead-plan\b\/?(\d*)/;
/** Pulumi masks the stack's secrets wherever they appear, even in the word that starts the line. */
const MASKED_START = /^[\w/-]*\[secret\][\w/-]* (?=\{)/;

function damaged(cause: string): UserError {
  return new UserError(
    `a plan in it is damaged (${cause}), so the report would be incomplete. Run the preview again. If one of the stack's secrets is a common word, change it: Pulumi masks that word in the plan too.`,
  );
}

function parsePlan(json: string): PrintedPlan {
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch {
    throw damaged("it is not JSON");
  }
  const result = printedPlan.safeParse(data);
  if (result.success) return result.data;
  const path = (result.error.issues[0]?.path ?? []) as (string | number)[];
  throw damaged(`${formatPath(path) || "its outline"} is not valid`);
}

function planIn(line: string): PrintedPlan | undefined {
  if (line.startsWith(PLAN_LINE)) return parsePlan(line.slice(PLAN_LINE.length));
  if (MASKED_START.test(line)) return parsePlan(line.replace(MASKED_START, ""));
  const version = ANY_VERSION.exec(line)?.[1];
  if (version === undefined) return undefined;
  if (Number(version) > 1) throw new UserError("a plan in it comes from a newer kubestead. Upgrade kubestead.");
  throw damaged("it is cut short");
}

/** Providers print in no fixed order, and a refresh has them print twice. */
export const readPlans = (lines: string[]): PrintedPlan[] =>
  [...new Set(lines)].sort().flatMap((line) => planIn(line) ?? []);

function nodeActionsOf({ steps }: PrintedPlan): NodeAction[] {
  return steps.map(({ nodes, controlPlane, ...shared }) => ({
    ...shared,
    nodes: nodes.map((node) => ({ node, controlPlane })),
  }));
}

/** VMs and removals take their turns as they come. Two plans may have the same removal. */
function inTurns(actions: NodeAction[]): Action[] {
  const isAlone = actions.flatMap(({ nodes }) => nodes).length === 1;
  const alike = groupBy(actions, ({ nodes, ...shared }) => canonical(shared));
  return [...alike.values()].map((same) => ({
    ...(same[0] as NodeAction),
    nodes: inRollOrder([...new Map(same.flatMap(({ nodes }) => nodes).map((each) => [each.node, each])).values()]),
    isOrdered: isAlone,
  }));
}

/** By stage. Where one plan has the whole of a stage, its order is kept. */
export function inOrder(plans: PrintedPlan[], removals: NodeAction[]): Action[] {
  const sources = [...plans.map(nodeActionsOf), removals];
  const reordered = plans.filter((plan) => plan.isReordered).flatMap(({ steps }) => steps.map(({ stage }) => stage));
  return STAGES.flatMap((stage) => {
    const parts = sources.map((actions) => actions.filter((action) => action.stage === stage));
    const isOneRoll = stage !== "removals" && parts.filter((part) => part.length > 0).length === 1;
    if (!isOneRoll) return inTurns(parts.flat());
    const isOrdered = ({ nodes }: NodeAction): boolean => !reordered.includes(stage) || nodes.length === 1;
    return parts.flat().map((action) => ({ ...action, isOrdered: isOrdered(action) }));
  });
}
