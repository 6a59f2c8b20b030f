// Whether a node may go out now: the budget, the quorum and Longhorn.
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { findMember } from "../../model/etcd";
import { isControlPlaneNode, isReady, type Node, workloadOf } from "../../model/kubernetes-objects";
import { unhealthyVolumes } from "../../model/longhorn";
import * as outages from "../../model/outages";
import { exceeds, type Loss } from "../../model/plan/plan";
import { datastoreOf } from "../datastore";
import { refuseUnlessRemovable } from "../datastore/etcd-members";
import type { Disruption, Rules, TargetNode } from "./disruption";
import { unhealthyPods } from "./health";
import { OperatorLease } from "./lease";
import { readStorage, refuseNewFaults, storageSeconds } from "./longhorn";
import { type Census, takeCensus } from "./outages";
import { liftAbandoned } from "./recovery";
import { type Obstacle, Turns } from "./turns";

/** A node's outage, from its admission on. */
export interface Admission {
  outage: outages.Outage;
  /** What an unfinished run had cost it already. */
  earlier?: Loss;
}

export async function whyVoteIsNeeded(link: ClusterLink, node: TargetNode): Promise<string | undefined> {
  if (!node.controlPlane) return undefined;
  const members = await datastoreOf(link).members();
  return outages.whyVoteIsNeeded(findMember(members, { name: node.name, address: node.machine.address }), members);
}

export async function refuseLossOfMember(link: ClusterLink, node: TargetNode): Promise<void> {
  if (!node.controlPlane) return;
  refuseUnlessRemovable(await datastoreOf(link).members(), { name: node.name, address: node.machine.address });
}

/**
 * Makes room by putting whole nodes back in service that an unfinished run has left out. Their own work may come only
 * after this node's. It then takes them out anew.
 */
async function whyOverBudget(
  link: ClusterLink,
  node: TargetNode,
  census: Census,
  budget: number,
): Promise<string | undefined> {
  const obstacle = (): string | undefined =>
    outages.whyOverBudget(node, outages.nodesOut(census.outages, census.nodes), budget);
  const isWhole = (name: string): boolean =>
    !Turns.of(link.access.id).isHeldBy(name) && !exceeds(census.outages.get(name)?.loss ?? "pods", "pods");
  if (obstacle() !== undefined) await liftAbandoned(link, census, isWhole);
  return obstacle();
}

/** `maxUnavailable` as a number. The workers are counted once in a run. */
export async function maxUnavailableIn(link: ClusterLink, { maxUnavailable }: Rules): Promise<number> {
  if (typeof maxUnavailable === "number") return maxUnavailable;
  const turns = Turns.of(link.access.id);
  turns.workers ??= (await link.api.list<Node>("/api/v1/nodes")).filter((node) => !isControlPlaneNode(node)).length;
  return outages.maxUnavailableOf(maxUnavailable, turns.workers);
}

/** The caller holds the Lease. It throws for a loss that no waiting makes safe. */
export async function admit(
  link: ClusterLink,
  rules: Rules,
  { node, loss }: Disruption,
): Promise<Admission | Obstacle> {
  const waitingFor = (reason: string): Obstacle => ({ reason, seconds: rules.timeoutSeconds });
  const turns = Turns.of(link.access.id);
  const maxUnavailable = await maxUnavailableIn(link, rules);
  // First, since it needs no request, and every waiting node asks again whenever one is back.
  const queued = outages.whyRunIsBusy(node, turns.busy, maxUnavailable);
  if (queued !== undefined) return waitingFor(queued);

  await OperatorLease.of(link).confirm();
  const storage = await readStorage(link.api);
  if (storage !== undefined) refuseNewFaults(link, node.name, storage);
  const budget = outages.budgetOf(maxUnavailable, storage !== undefined);
  const busy = outages.whyRunIsBusy(node, turns.busy, budget);
  if (busy !== undefined) return waitingFor(busy);

  if (exceeds(loss, "pods")) await refuseLossOfMember(link, node);
  const needed = loss === "membership" ? undefined : await whyVoteIsNeeded(link, node);
  if (needed !== undefined) return waitingFor(needed);

  const census = await takeCensus(link.api);
  const earlier = census.outages.get(node.name);
  if (earlier !== undefined) return { outage: earlier, earlier: earlier.loss };

  const label = rules.roll?.byLabel;
  const elsewhere = label && outages.whyOtherZoneIsBusy(node.name, turns.busy, census.nodes, label);
  if (elsewhere) return waitingFor(elsewhere);

  const wasReady = isReady(census.nodes.find(({ metadata }) => metadata.name === node.name));
  if (wasReady) {
    const overBudget = await whyOverBudget(link, node, census, budget);
    if (overBudget !== undefined) return waitingFor(overBudget);
    const volumes = storage && unhealthyVolumes(storage).join("\n");
    if (volumes) return { reason: volumes, seconds: storageSeconds(rules.drain) };
  }
  const excused = (await unhealthyPods(link.api, node.name)).map(workloadOf);
  return { outage: { loss: exceeds(loss, "pods") ? "pods" : loss, wasReady, excused } };
}
