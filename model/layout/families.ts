// Whether the nodes have an address in each of their cluster's families, and in no other.
import { type Family, familyOf } from "../addresses";
import type { Problem } from "../errors";
import type { NodeFacts, NodeNetwork } from "./facts";

/** The families of a cluster, with the primary one first, and the setting that they come from. */
export interface Stack {
  families: Family[];
  setting: string;
}

interface Pair {
  first?: string;
  second?: string;
  hasSecond: boolean;
}

function* mismatches(
  { first, second, hasSecond }: Pair,
  { families: [primary, other], setting }: Stack,
): Generator<["first" | "second", string]> {
  if (first !== undefined && familyOf(first) !== primary) {
    const rule = other === undefined ? `${setting} is ${primary}` : `${setting} has ${primary} first`;
    yield ["first", `${first} is ${familyOf(first)}, but ${rule}. They must be of one family`];
  } else if (other === undefined) {
    if (hasSecond)
      yield ["second", `is for a dual stack, but ${setting} has only ${primary}. Give that a network of each family`];
  } else if (!hasSecond) {
    yield ["second", `is required, since ${setting} has ${other} too`];
  } else if (second !== undefined && familyOf(second) !== other) {
    yield ["second", `${second} is ${familyOf(second)}, and must be ${other}`];
  }
}

/** VMs take their addresses from `network`, so that is judged in their place. */
export function* familyProblems(stack: Stack, nodes: NodeFacts[], network?: NodeNetwork): Generator<Problem> {
  if (network !== undefined) {
    const { cidr, secondCidr, path } = network;
    const pair = { first: cidr, second: secondCidr, hasSecond: secondCidr !== undefined };
    for (const [which, message] of mismatches(pair, stack))
      yield { path: [...path, which === "first" ? "cidr" : "secondCidr"], message };
    return;
  }
  for (const { address, secondAddress, hasLateSecondAddress = false, path } of nodes) {
    const pair = {
      first: address,
      second: secondAddress,
      hasSecond: secondAddress !== undefined || hasLateSecondAddress,
    };
    for (const [which, message] of mismatches(pair, stack))
      yield { path: [...path, which === "first" ? "address" : "secondAddress"], message };
  }
}
