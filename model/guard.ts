import { canonical } from "./objects";

/** A value that may not change freely. */
export interface Held {
  value: unknown;
  /** Why not, and what to do instead. */
  reason: string;
  mayRise?: boolean;
}

export type Holds = Record<string, Held | undefined>;

const shown = (value: unknown): string | undefined =>
  value === undefined ? "not set" : typeof value === "object" ? undefined : JSON.stringify(value);

/** Each hold that was in force before and is broken now. */
export function brokenHolds(before: Holds, after: Holds): string[] {
  return Object.entries(before).flatMap(([setting, old]) => {
    const now = after[setting];
    if (old === undefined || now === undefined || canonical(old.value) === canonical(now.value)) return [];
    if (now.mayRise && Number(now.value) > Number(old.value)) return [];
    const [from, to] = [shown(old.value), shown(now.value)];
    return `${setting} cannot change${from && to ? ` from ${from} to ${to}` : ""}: ${now.reason}.`;
  });
}
