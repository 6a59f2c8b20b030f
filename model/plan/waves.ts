// The order of a roll, and how far it has got.
import type { RollRules } from "../config/kubernetes";
import { groupBy } from "../objects";
import { type Plan } from "./plan";

export const DEFAULT_PAUSE_SECONDS = 60;

/** No label can have this value. */
const NO_ZONE = "(none)";

export interface Place {
  /** As the stack file names it. */
  name: string;
  controlPlane: boolean;
  isOut: boolean;
  labels: Record<string, string>;
}

/** Nodes that take their turns together. The next wave begins when all of them are done. */
export interface Wave<Item> {
  kind: "out" | "control planes" | "canaries" | "workers";
  items: Item[];
}

/** Nodes that are out already go first, then control planes, the canaries, and the other workers zone by zone. */
export function wavesOf<Item>(items: Item[], placeOf: (item: Item) => Place, rules: RollRules = {}): Wave<Item>[] {
  const { canaries = [], byLabel } = rules;
  const kinds = groupBy(items, (item): Wave<Item>["kind"] => {
    const { name, controlPlane, isOut } = placeOf(item);
    if (isOut) return "out";
    if (controlPlane) return "control planes";
    return canaries.includes(name) ? "canaries" : "workers";
  });
  const zones = groupBy(kinds.get("workers") ?? [], (item) => (byLabel && placeOf(item).labels[byLabel]) || NO_ZONE);
  const inOrder = [...zones].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const waves: Wave<Item>[] = [
    ...(["out", "control planes", "canaries"] as const).map((kind) => ({ kind, items: kinds.get(kind) ?? [] })),
    ...inOrder.map(([, zone]) => ({ kind: "workers" as const, items: zone })),
  ];
  return waves.filter((wave) => wave.items.length > 0);
}

/** Says in a plan that its workers do not go by their names. */
export function withRollOrder(plan: Plan, rules: RollRules = {}): Plan {
  const { canaries = [], byLabel, pauseSeconds = DEFAULT_PAUSE_SECONDS } = rules;
  const rolled = new Set(
    plan.steps.filter(({ controlPlane, stage }) => !controlPlane && stage !== "removals").map(({ node }) => node),
  );
  const first = canaries.filter((name) => rolled.has(name));
  const notes: string[] = [];
  if (first.length > 0 && rolled.size > first.length)
    notes.push(`Of the workers, ${first.join(", ")} will go first, and must stay healthy for ${pauseSeconds} s.`);
  if (byLabel !== undefined && rolled.size > 1)
    notes.push(`The workers go by their label ${byLabel}, one value after another.`);
  return notes.length === 0 ? plan : { ...plan, isReordered: true, notes: [...(plan.notes ?? []), ...notes] };
}

export interface Pace {
  /** The seconds that each finished node took. */
  took: number[];
  left: number;
}

const mean = (values: number[]): number | undefined =>
  values.length === 0 ? undefined : values.reduce((sum, value) => sum + value, 0) / values.length;

function roughly(seconds: number): string {
  if (seconds < 90) return `${Math.max(5, Math.round(seconds / 5) * 5)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Until a worker has been timed, one is taken to need as long as a control plane. */
export function describeProgress(controlPlanes: Pace, workers: Pace, atOnce: number, pauseSeconds = 0): string {
  const done = controlPlanes.took.length + workers.took.length;
  const left = controlPlanes.left + workers.left;
  const count = `${done} of ${done + left} nodes done`;
  if (left === 0) return count;
  const ofControlPlane = mean(controlPlanes.took) ?? mean(workers.took) ?? 0;
  const ofWorker = mean(workers.took) ?? ofControlPlane;
  const seconds = controlPlanes.left * ofControlPlane + Math.ceil(workers.left / atOnce) * ofWorker + pauseSeconds;
  return `${count}, about ${roughly(seconds)} to go`;
}
