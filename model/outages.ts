// Which nodes are out, and whether one more may go.
import type { EtcdMember } from "./etcd";
import { isReady, type Node } from "./kubernetes-objects";
import type { Loss } from "./plan/plan";

/** On a node that kubestead cordoned, so that a later run can tell that from the user's own cordon. */
export const CORDON_ANNOTATION = "kubestead/cordoned";

export const hasOurCordon = ({ metadata, spec }: Node): boolean =>
  Boolean(spec.unschedulable) && metadata.annotations?.[CORDON_ANNOTATION] !== undefined;

/** A node that kubestead has taken out and not yet seen back. */
export interface Outage {
  /** What it has lost so far. From `disk` on, lifting its cordon does not bring it back. */
  loss: Loss;
  /** It is not waited for if it did not work before. */
  wasReady: boolean;
  /** Its pods that were failing before, by `workloadOf`. */
  excused: string[];
  /** Its owner has drained it, and alone brings it back. */
  isHeld?: true;
}

const UNSPECIFIED: Outage = { loss: "pods", wasReady: true, excused: [] };

export const formatOutage = (outage: Outage): string => JSON.stringify({ version: 2, ...outage });

/** By the Node's name. A cordon of kubestead's counts even without a record. */
export function outagesIn(records: Record<string, string>, nodes: Node[]): Map<string, Outage> {
  const outages = new Map<string, Outage>();
  for (const { metadata } of nodes.filter(hasOurCordon)) outages.set(metadata.name, UNSPECIFIED);
  for (const [name, record] of Object.entries(records)) {
    const outage = record === "v1" ? UNSPECIFIED : (JSON.parse(record) as Outage);
    const hasLeft = outage.loss === "membership" && !nodes.some(({ metadata }) => metadata.name === name);
    if (!hasLeft) outages.set(name, outage);
  }
  return outages;
}

export interface Candidate {
  name: string;
  controlPlane: boolean;
}

/** A percentage is of the workers, rounded down, and never less than one node. */
export function maxUnavailableOf(maxUnavailable: number | string, workers: number): number {
  if (typeof maxUnavailable === "number") return maxUnavailable;
  return Math.max(1, Math.floor((workers * parseInt(maxUnavailable)) / 100));
}

/** How many may be out at once. Under Longhorn, two nodes could hold a volume's only replicas between them. */
export const budgetOf = (maxUnavailable: number, hasLonghorn: boolean): number => (hasLonghorn ? 1 : maxUnavailable);

const outAlready = (names: string[]): string => `${names.join(", ")} ${names.length === 1 ? "is" : "are"} out already`;

/** Why the node must wait for those that this run is working on. A control plane has the cluster to itself. */
export function whyRunIsBusy(candidate: Candidate, busy: Candidate[], budget: number): string | undefined {
  const isExclusive = [candidate, ...busy].some(({ controlPlane }) => controlPlane);
  return busy.length >= (isExclusive ? 1 : budget) ? outAlready(busy.map(({ name }) => name)) : undefined;
}

/** Every node that does not serve, for whatever reason. */
export function nodesOut(outages: Map<string, Outage>, nodes: Node[]): string[] {
  const down = nodes.filter((node) => !isReady(node)).map(({ metadata }) => metadata.name);
  return [...new Set([...outages.keys(), ...down])];
}

/** For a node that serves. One that is out already costs nothing more. */
export const whyOverBudget = ({ controlPlane }: Candidate, out: string[], budget: number): string | undefined =>
  out.length >= (controlPlane ? 1 : budget) ? outAlready(out) : undefined;

/** A member that votes may stop only while all the others are healthy. */
export function whyVoteIsNeeded(member: EtcdMember | undefined, members: EtcdMember[]): string | undefined {
  const unhealthy = members.filter(({ healthy }) => !healthy).map(({ name, address }) => name || address);
  return member?.healthy && unhealthy.length > 0 ? `etcd is not healthy on ${unhealthy.join(", ")}` : undefined;
}

/** Why a node must wait for those of another zone that this run is working on. */
export function whyOtherZoneIsBusy(name: string, busy: Candidate[], nodes: Node[], label: string): string | undefined {
  const zoneOf = (node: string): string | undefined =>
    nodes.find(({ metadata }) => metadata.name === node)?.metadata.labels?.[label];
  const others = busy.map((each) => each.name).filter((other) => zoneOf(other) !== zoneOf(name));
  return others.length > 0 ? `${outAlready(others)}, with another ${label}` : undefined;
}
