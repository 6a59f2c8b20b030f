// Pulumi takes a renamed or moved component for one that is deleted and another that is new. Only its steps show both.
import { isAddress } from "../addresses";
import { kindOf } from "../deployment";
import { groupBy, isTree } from "../objects";
import { isOfKind, nameOf, type PulumiStep, textAt, typesOf } from "./steps";

export interface Rename {
  /** The name of the component that needs an alias. */
  component: string;
  /** The URN that it had. */
  alias: string;
}

export interface Renames {
  /** The nodes that are both deleted and created. */
  nodes: string[];
  components: Rename[];
}

const isOurComponent = (urn: string): boolean => /(^|\$)kubestead:[^$]*$/.test(typesOf(urn));
const parentOf = ({ oldState, newState }: PulumiStep): string => (newState ?? oldState)?.parent ?? "";

/** The outermost of kubestead's components that shares a step's fate. Those inside it inherit its alias. */
function outermost(step: PulumiStep, byUrn: Map<string, PulumiStep>): string {
  let outer = step;
  // The types in a URN are fewer at each level, which ends the walk whatever the input says.
  for (let levels = typesOf(step.urn).split("$").length; levels > 0; levels--) {
    const parent = byUrn.get(parentOf(outer));
    if (parent?.op !== step.op || !isOurComponent(parent.urn)) break;
    outer = parent;
  }
  return outer === step ? parentOf(step) || step.urn : outer.urn;
}

/** The hosts that a step is about, as their addresses by name. */
function hostsOf(step: PulumiStep): Map<string, unknown> {
  const inputs = (step.newState ?? step.oldState)?.inputs;
  const machines = Object.values(isTree(inputs?.hosts) ? inputs.hosts : {});
  return new Map(machines.filter(isTree).map(({ name, address }) => [String(name), address]));
}

/** An address that is not known until `up` leaves only the name to go by. */
const mayBeSame = (before: unknown, after: unknown): boolean =>
  before === after || typeof after !== "string" || !isAddress(after);

/** Pairs each created resource with a deleted one for the same host. */
function* twins(steps: PulumiStep[]): Generator<{ node: string; deleted: PulumiStep; created: PulumiStep }> {
  const hosts = steps.flatMap((step) => [...hostsOf(step)].map(([node, address]) => ({ node, address, step })));
  for (const [node, namesakes] of groupBy(hosts, (host) => host.node)) {
    const created = namesakes.find(({ step }) => step.op === "create");
    const deleted = namesakes.find(({ step, address }) => step.op === "delete" && mayBeSame(address, created?.address));
    if (created && deleted) yield { node, deleted: deleted.step, created: created.step };
  }
}

/** Deleting a cluster that is only patched touches nothing, so that one may be renamed. */
function checksClusterHosts(step: PulumiStep): boolean {
  const isHarmless = step.op === "delete" && textAt(step, "distribution") === undefined;
  return isOfKind(step, "Preflight") || (isOfKind(step, "HostSurvey") && !isHarmless);
}

export function renamesIn(steps: PulumiStep[]): Renames {
  const byUrn = new Map(steps.map((step) => [step.urn, step]));
  const nodes = new Set<string>();
  const aliases = new Map<string, string>();
  for (const { node, deleted, created } of twins(steps.filter(checksClusterHosts))) {
    if (deleted.urn === created.urn) continue;
    nodes.add(node);
    // No alias makes a cluster of one kind into one of another.
    if (kindOf(deleted.urn) === kindOf(created.urn)) aliases.set(outermost(created, byUrn), outermost(deleted, byUrn));
  }
  return {
    nodes: [...nodes],
    components: [...aliases].map(([urn, alias]) => ({ component: nameOf(urn), alias })),
  };
}
