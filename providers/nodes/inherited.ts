// A state from before there were ledgers has resources for each node. The new ones, for all nodes, cannot see those.
// The check of the hosts can, and comes first.
import type { Machine } from "../../model/machine";

export interface Inheriting {
  owner: string;
  hosts: Record<string, Machine>;
  /** Filled in by `withInherited`: the hosts that had resources of their own, separated by spaces. */
  inherited?: string;
}

const byOwner = new Map<string, Set<string>>();

export function withInherited<Inputs extends Inheriting>(before: Inputs | undefined, inputs: Inputs): Inputs {
  const inherited = before?.inherited ?? Object.keys(before?.hosts ?? {}).join(" ");
  byOwner.set(inputs.owner, new Set(inherited.split(" ")));
  return { ...inputs, inherited };
}

export const inheritedBy = (owner: string): Set<string> => byOwner.get(owner) ?? new Set();
