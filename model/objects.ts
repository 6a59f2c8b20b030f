import { createHash } from "node:crypto";

export type Tree = Record<string, unknown>;

export const isTree = (value: unknown): value is Tree =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function mapValues<From, To>(
  map: Record<string, From>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value, key)]));
}

/** Merges maps deeply. For anything else `override` wins, unless `mergeLists` says how to join two lists. */
export function merge(
  base: Tree,
  override: Tree = {},
  mergeLists: (ours: unknown[], theirs: unknown[], key: string) => unknown[] = (_ours, theirs) => theirs,
): Tree {
  const merged = mapValues(override, (theirs, key) => {
    const ours = base[key];
    if (isTree(ours) && isTree(theirs)) return merge(ours, theirs, mergeLists);
    return Array.isArray(ours) && Array.isArray(theirs) ? mergeLists(ours, theirs, key) : (theirs ?? ours);
  });
  return { ...base, ...merged };
}

/** For a key that a user has chosen, which may be `constructor`. */
export const ownValue = <Value>(map: Record<string, Value> | undefined, key: string | undefined): Value | undefined =>
  map !== undefined && key !== undefined && Object.hasOwn(map, key) ? map[key] : undefined;

export const valueAt = (root: unknown, path: readonly string[]): unknown =>
  path.reduce((value, key) => (isTree(value) ? value[key] : undefined), root);

/** The same text for equal data, whatever the order of its keys. */
export function canonical(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isTree(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return JSON.stringify(value, sorted) ?? "";
}

/** Groups items by a key, leaving out those that have none. */
export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string | undefined): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key === undefined || key === "") continue;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return groups;
}

export const shortDigest = (value: unknown): string =>
  createHash("sha256").update(canonical(value)).digest("hex").slice(0, 16);
