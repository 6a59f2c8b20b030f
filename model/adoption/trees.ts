// Comparing and parting trees of settings.
import { canonical, isTree, type Tree, valueAt } from "../objects";

export function* leaves(value: unknown, path: string[] = []): Generator<[string[], unknown]> {
  if (isTree(value)) for (const [key, item] of Object.entries(value)) yield* leaves(item, [...path, key]);
  else if (value !== undefined) yield [path, value];
}

/** Those leaves for which `keeps` holds. A map that is left empty goes too. */
export function filtered(tree: Tree, keeps: (value: unknown, path: string[]) => boolean, path: string[] = []): Tree {
  const entries = Object.entries(tree).flatMap(([key, value]): [string, unknown][] => {
    const here = [...path, key];
    if (!isTree(value) || Object.keys(value).length === 0) return keeps(value, here) ? [[key, value]] : [];
    const inner = filtered(value, keeps, here);
    return Object.keys(inner).length === 0 ? [] : [[key, inner]];
  });
  return Object.fromEntries(entries);
}

export const isSame = (one: unknown, other: unknown): boolean => canonical(one) === canonical(other);

/** Without every key that `named` has, whatever its value there. */
export const withoutNamed = (tree: Tree, named: Tree | undefined): Tree =>
  filtered(tree, (_value, path) => valueAt(named, path) === undefined);

/** What is not the same in `other`. */
export const differing = (tree: Tree, other: Tree): Tree =>
  filtered(tree, (value, path) => !isSame(value, valueAt(other, path)));

/** What all have alike. */
export const shared = ([first = {}, ...others]: Tree[]): Tree =>
  filtered(first, (value, path) => others.every((other) => isSame(value, valueAt(other, path))));

/** Go writes out each field that is not set as one of these. */
export const isZero = (value: unknown): boolean =>
  ["null", "0", "false", '""', '"0s"', '"0"', "[]", "{}"].includes(canonical(value));

export const orNothing = (tree: Tree): Tree | undefined => (Object.keys(tree).length === 0 ? undefined : tree);
