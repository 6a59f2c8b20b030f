import { UserError } from "./errors";
import { nodeAddresses, type Node } from "./kubernetes-objects";
import type { KnownMachine } from "./machine";

const shortOf = (name: string): string => name.replace(/\..*/, "");

/** A host's Node in a cluster that others may have built. Names and addresses are compared whole, never as prefixes. */
export function nodeOf({ name, address, trust }: KnownMachine, nodes: Node[]): Node | undefined {
  const isSameSystem = (node: Node): boolean => node.status?.nodeInfo?.machineID === trust.machineId;
  const named =
    nodes.find(({ metadata }) => metadata.name === name) ??
    nodes.find((node) => shortOf(node.metadata.name) === shortOf(name) && isSameSystem(node));
  const placed = nodes.filter((node) => nodeAddresses(node).includes(address));
  if (named === undefined) return placed[0];
  // A Node can be seen between its creation and its first report.
  const isBlank = nodeAddresses(named).length === 0 && !named.status?.nodeInfo?.machineID;
  if (placed.includes(named) || (placed.length === 0 && (isBlank || isSameSystem(named)))) return named;
  const theirs = placed[0] ? `, and ${address} is ${placed[0].metadata.name}` : `, not at ${address}`;
  throw new UserError(
    `${name}: the cluster's node of that name is at ${nodeAddresses(named)[0] ?? "no address"}${theirs}. Correct the stack file.`,
  );
}
