// The order of the user's manifests and charts. Charts come after manifests, but for those that wait for a chart.
import type { AddonsConfig } from "../config/addons";
import type { Problem } from "../errors";
import { ownValue } from "../objects";

type Ordered = Pick<AddonsConfig, "manifests" | "charts" | "after">;

export interface Part {
  kind: "manifests" | "charts";
  name: string;
}

const partsOf = (addons: Ordered): Part[] =>
  (["manifests", "charts"] as const).flatMap((kind) => Object.keys(addons[kind]).map((name) => ({ kind, name })));

/** The names that one waits for, directly or not. */
function awaitedBy(name: string, after: Ordered["after"] = {}): Set<string> {
  const awaited = new Set(ownValue(after, name));
  for (const each of awaited) for (const further of ownValue(after, each) ?? []) awaited.add(further);
  return awaited;
}

export function* orderProblems(addons: Ordered): Generator<Problem> {
  const names = partsOf(addons).map(({ name }) => name);
  for (const [name, others] of Object.entries(addons.after ?? {})) {
    const path = ["addons", "after", name];
    for (const each of [name, ...others]) {
      const count = names.filter((other) => other === each).length;
      if (count === 0) yield { path, message: `there is no manifest or chart "${each}"` };
      if (count > 1) yield { path, message: `"${each}" is both a manifest and a chart. Rename the manifest` };
    }
    if (awaitedBy(name, addons.after).has(name)) yield { path, message: "waits for itself" };
  }
}

/** Each comes after all that it waits for. */
export function inOrder(addons: Ordered): (Part & { after: Part[] })[] {
  const parts = partsOf(addons);
  const named = (part: Part): Part[] => parts.filter(({ name }) => awaitedBy(part.name, addons.after).has(name));
  const isEarly = (part: Part): boolean =>
    part.kind === "manifests" && named(part).every(({ kind }) => kind === "manifests");
  const early = parts.filter(isEarly);
  return parts
    .map((part) => ({ ...part, after: [...new Set([...named(part), ...(isEarly(part) ? [] : early)])] }))
    .sort((a, b) => a.after.length - b.after.length);
}
