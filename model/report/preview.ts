// Reads `pulumi preview --json`. What an edit costs comes from the providers' plans, and is not worked out again.
import { UserError } from "../errors";
import { isTree, type Tree } from "../objects";
import { inRollOrder, type PlannedNode, type SettingChange } from "../plan/plan";
import { POLICY_LINE, UNCHECKED_LINE } from "./lines";
import { type Action, type NodeAction, inOrder, type PrintedPlan, readPlans } from "./plans";
import { type Renames, renamesIn } from "./renames";
import {
  deletedData,
  deletedNodes,
  type GroupChange,
  groupChange,
  knownNodes,
  type PulumiStep,
  stackOf,
  type VersionChange,
  versionChange,
} from "./steps";

export interface Findings {
  stack: string;
  /** All that the preview shows, changed or not. */
  nodes: PlannedNode[];
  joining: PlannedNode[];
  /** In the order of the roll. */
  actions: Action[];
  deletedData: string[];
  irreversible: string[];
  evictions: PrintedPlan["evictions"];
  settings: SettingChange[];
  versions: VersionChange[];
  groups: GroupChange[];
  renames: Renames;
  /** Hosts and clusters that a refresh could not ask, each with the reason. */
  unchecked: string[];
  notes: string[];
  violations: string[];
  errors: string[];
  /** By Pulumi's operation. */
  counts: Record<string, number>;
}

const distinct = (items: string[]): string[] => [...new Set(items)];

function parseDigest(text: string): Tree {
  let digest: unknown;
  try {
    digest = JSON.parse(text);
  } catch {
    // The parser's own message would quote it.
    throw new UserError(text.trim() === "" ? "it is empty. Did `pulumi preview --json` run?" : "it is not JSON.");
  }
  if (!isTree(digest) || !["steps", "diagnostics", "changeSummary"].some((key) => key in digest))
    throw new UserError("it is not the output of `pulumi preview --json`.");
  return digest;
}

const isStep = (value: unknown): value is PulumiStep => isTree(value) && typeof value.urn === "string";

/** Pulumi asks no provider about a deletion, so a destroy has no plan to announce it. */
function unannouncedRemovals(steps: PulumiStep[], plans: PrintedPlan[]): NodeAction[] {
  const removals = plans.flatMap((plan) => plan.steps).filter(({ loss, certain }) => loss === "membership" && certain);
  const announced = new Set(removals.flatMap(({ nodes }) => nodes));
  const nodes = inRollOrder(deletedNodes(steps)).filter(({ node }) => !announced.has(node));
  if (nodes.length === 0) return [];
  return [
    {
      nodes,
      stage: "removals",
      loss: "membership",
      effect: "it leaves the cluster",
      why: ["its resource is deleted"],
      certain: true,
    },
  ];
}

function countsOf(changeSummary: unknown): Record<string, number> {
  const counts = Object.entries(isTree(changeSummary) ? changeSummary : {});
  const changes = counts.filter(([op]) => /^[a-z-]{1,30}$/.test(op) && op !== "same");
  return Object.fromEntries(changes.map(([op, count]) => [op, Number(count)]));
}

export function readPreview(text: string): Findings {
  const digest = parseDigest(text);
  const steps = [digest.steps].flat().filter(isStep);
  const diagnostics = [digest.diagnostics].flat().filter(isTree);
  const lines = diagnostics.flatMap(({ message }) => String(message).split("\n")).map((line) => line.trim());
  const linesAfter = (prefix: string): string[] =>
    distinct(lines.filter((line) => line.startsWith(prefix)).map((line) => line.slice(prefix.length)));
  const errors = diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => String(message));
  const plans = readPlans(lines);
  return {
    stack: stackOf(steps[0]?.urn ?? ""),
    nodes: knownNodes(steps),
    joining: inRollOrder(plans.flatMap((plan) => plan.joining)),
    actions: inOrder(plans, unannouncedRemovals(steps, plans)),
    deletedData: steps.flatMap(deletedData),
    irreversible: distinct(plans.flatMap((plan) => plan.irreversible)),
    evictions: plans.flatMap((plan) => plan.evictions),
    settings: plans.flatMap((plan) => plan.settings),
    versions: steps.flatMap(versionChange),
    groups: steps.flatMap(groupChange),
    renames: renamesIn(steps),
    unchecked: linesAfter(UNCHECKED_LINE),
    // Beside a plan, the printed notes only repeat it in sentences.
    notes: plans.length > 0 ? distinct(plans.flatMap((plan) => plan.notes)) : linesAfter("note: "),
    violations: linesAfter(POLICY_LINE),
    errors: distinct(errors.map((message) => message.trim().replace(/^error: /, ""))),
    counts: countsOf(digest.changeSummary),
  };
}

/** A loss that only may happen counts too, since `up` is allowed to cause it. */
export function isDestructive({ deletedData, actions, groups }: Findings): boolean {
  const losesNodes = actions.some(({ loss }) => loss === "disk" || loss === "membership");
  return deletedData.length > 0 || losesNodes || groups.some(({ from, to }) => to < from);
}

/** Why the report fails whatever its flags are. In a pipe, Pulumi's own exit code is lost. */
export function failureOf({ errors, renames, unchecked }: Findings): string | undefined {
  if (renames.nodes.length > 0)
    return "The change would delete and create the same hosts. Add the aliases that the report gives.";
  if (errors.length > 0) return "The preview failed.";
  if (unchecked.length > 0) return "The refresh could not ask every host or cluster, so drift may have gone unseen.";
  return undefined;
}
