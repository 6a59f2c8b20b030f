import { canonical, isTree, type Tree } from "./objects";

/** A value that may not change freely. */
export interface Held {
  value: unknown;
  /** Why not, and what to do instead. */
  reason: string;
  mayRise?: boolean;
  /** Another resource sees to a change of the whole value, or of these keys of it. */
  mayChange?: true | string[];
  /** For keys of the value that are not set. Once one has been used it stays, whatever a later release has here. */
  defaults?: Tree;
}

export type Holds = Record<string, Held | undefined>;

function shown(value: unknown): string | undefined {
  if (value === undefined) return "not set";
  return typeof value === "object" ? undefined : JSON.stringify(value);
}

export function withDefaults(before: Held | undefined, now: Held | undefined): Held | undefined {
  if (now?.defaults === undefined || !isTree(now.value)) return now;
  const earlier = isTree(before?.value) ? before.value : {};
  const kept = Object.entries(now.defaults).map(([key, value]) => [key, earlier[key] ?? value] as const);
  return { ...now, value: { ...Object.fromEntries(kept), ...now.value } };
}

/** By the earlier hold: the resource that sees to a change must have seen the earlier value. */
function fixedPart(value: unknown, { mayChange = [] }: Held): unknown {
  if (mayChange === true) return undefined;
  return isTree(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !mayChange.includes(key))) : value;
}

/** Each hold that was in force before and is broken now. */
export function brokenHolds(before: Holds, after: Holds): string[] {
  return Object.entries(before).flatMap(([setting, old]) => {
    const now = after[setting];
    if (old === undefined || now === undefined) return [];
    if (canonical(fixedPart(old.value, old)) === canonical(fixedPart(now.value, old))) return [];
    if (now.mayRise && Number(now.value) > Number(old.value)) return [];
    const from = shown(old.value);
    const to = shown(now.value);
    return `${setting} cannot change${from && to ? ` from ${from} to ${to}` : ""}: ${now.reason}.`;
  });
}
