// Restarts or rebuilds the machine under a node. The backends say how; they need not know the node's distribution.
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import type { NodeMarks } from "../../model/config/fields";
import type { DisruptionRules } from "../../model/config/kubernetes";
import { UserError } from "../../model/errors";
import { nodeAddresses, type Node } from "../../model/kubernetes-objects";
import type { KnownMachine } from "../../model/machine";
import { whyRunIsBusy } from "../../model/outages";
import type { NodeSettings } from "../../model/node-settings";
import { exceeds, type Loss, type Plan } from "../../model/plan/plan";
import { refuseUnplanned } from "../../model/plan/unplanned";
import { BOOT_ID } from "../../model/scripts/guest";
import { removeEtcdMember } from "../datastore/etcd-members";
import { ChangeRefused, type Disruption, type ExpectedStatus } from "../disruption/disruption";
import { Disruptor } from "../disruption/disruptor";
import { type Obstacle, Turns } from "../disruption/turns";
import { distributionOf } from "../distributions";
import type { ManagedCluster } from "../distributions/distribution";
import { enterNode } from "./entry";

/** What it takes to bring a node back after its machine was restarted or rebuilt. */
export interface NodeUpkeep {
  controlPlane: boolean;
  marks: NodeMarks;
  settings: NodeSettings;
  rules: DisruptionRules;
}

/** A change to a machine, made by its backend. */
export interface MachineChange {
  name: string;
  address: string;
  /** It loses its system disk, and with it all that made it a node. */
  rebuilds: boolean;
  /** Asked anew for each try, since a control plane that has been rebuilt meanwhile has a new host key. */
  findCluster(): Promise<{ link: ClusterLink; answers: boolean } | undefined>;
  /** False when a killed run has got past the restart, or was taken back before it. */
  isPending(): Promise<boolean>;
  /** Takes the machine from any state to running as it should. */
  apply(): Promise<KnownMachine>;
}

/** For a machine that is no node. They go one at a time, and none after a failure. */
export const restartAlone = <Result>(name: string, work: () => Promise<Result>): Promise<Result> =>
  Turns.of("machines that are no nodes").takeAlone(name, work);

class Restart {
  private machine?: KnownMachine;

  constructor(
    private readonly cluster: ManagedCluster,
    private readonly change: MachineChange,
    private readonly upkeep: NodeUpkeep,
    private readonly nodeName: string,
  ) {}

  get disruption(): Disruption {
    const { name, address, rebuilds } = this.change;
    return {
      node: { name: this.nodeName, controlPlane: this.upkeep.controlPlane, machine: { name, address } },
      loss: rebuilds ? "disk" : "pods",
      work: (earlier) => this.work(earlier),
    };
  }

  async run(): Promise<KnownMachine> {
    await this.cluster.disruptor.run(this.disruption);
    report(this.change.name, "is back");
    return this.machine as KnownMachine;
  }

  private async work(earlier: Loss = "nothing"): Promise<ExpectedStatus> {
    const { cluster, change } = this;
    const { controlPlane, marks } = this.upkeep;
    const leavesEtcd = change.rebuilds && controlPlane;
    // It gets a new host key, and this link knows only the old one.
    const useAgain = leavesEtcd ? cluster.link.avoid(change.name) : undefined;
    if (leavesEtcd && (await change.isPending())) await removeEtcdMember(cluster.link, change);
    const machine = await change.apply().catch((error: unknown) => {
      // It runs as before, but is no member of etcd any more.
      throw error instanceof ChangeRefused && leavesEtcd ? new UserError(error.message) : error;
    });
    this.machine = machine;
    // An earlier run had rebuilt it already. The next control plane then shares this link, and needs this one.
    if (cluster.link.access.controlPlanes[change.name]?.trust.hostKey === machine.trust.hostKey) useAgain?.();
    cluster.link.reconnect();
    if (change.rebuilds || exceeds(earlier, "pods"))
      await enterNode(cluster, { machine, controlPlane, isReplacement: true }, marks);
    return { machine, bootID: (await Host.of(machine).run("reading its boot id", BOOT_ID)).trim() };
  }
}

/** An adopted node may have another name in Kubernetes than its machine has. */
async function nodeNameOf({ api }: ClusterLink, { name, address }: MachineChange): Promise<string> {
  const nodes = await api.list<Node>("/api/v1/nodes");
  const named = nodes.find(({ metadata }) => metadata.name === name);
  const placed = nodes.find((each) => nodeAddresses(each).includes(address));
  return (named ?? placed)?.metadata.name ?? name;
}

/** What to do now, or why the node must wait. */
type Decision = { work: () => Promise<KnownMachine> } | { waitingFor: Obstacle };

async function decide(change: MachineChange, upkeep: NodeUpkeep, plan: Plan): Promise<Decision> {
  const { name, rebuilds } = change;
  const { controlPlane, settings, rules } = upkeep;
  const applyDirectly: Decision = { work: () => change.apply() };
  const isPending = rebuilds || (await change.isPending());
  if (isPending) refuseUnplanned(plan, [{ node: name, loss: rebuilds ? "disk" : "pods" }]);

  const found = await change.findCluster();
  if (found === undefined) return applyDirectly;
  if (!found.answers) {
    // More memory may be just what the API server needs, and a machine that is off has nothing to drain.
    if (!isPending || (rules.allowApiDowntime && controlPlane && !rebuilds)) return applyDirectly;
    return { waitingFor: { reason: "no API server answers, so it cannot be drained", seconds: rules.timeoutSeconds } };
  }

  const { link } = found;
  const cluster = { link, settings, rules, disruptor: new Disruptor(link, rules, plan) };
  const nodeName = await nodeNameOf(link, change);
  if (!isPending && !(await cluster.disruptor.leftOut()).includes(nodeName)) return applyDirectly;
  if (rebuilds && nodeName !== name)
    throw new UserError(
      `${name}: it was adopted as ${nodeName}, and would come back under another name. Replace the node.`,
    );
  const refusal = rebuilds ? await distributionOf(link.access).whyNoJoin(cluster) : undefined;
  if (refusal !== undefined) throw new UserError(`${name}: ${refusal} Rebuild it in the run after that.`);
  const restart = new Restart(cluster, change, upkeep, nodeName);
  const obstacle = await cluster.disruptor.whyNotNow(restart.disruption);
  if (obstacle !== undefined) return { waitingFor: obstacle };
  return { work: () => restart.run() };
}

/** Restarts or rebuilds a node's machine in its turn: drained first, and Ready again before the next one goes. */
export function restartNode(change: MachineChange, upkeep: NodeUpkeep, plan: Plan): Promise<KnownMachine> {
  const { controlPlane, settings, rules } = upkeep;
  const candidate = { name: change.name, controlPlane };
  // The cluster's own turns go by its id, which is known only once it has been found, between two restarts.
  const turns = Turns.of(`machines of ${settings.spec.name}`);
  let work: () => Promise<KnownMachine>;
  const admit = async (): Promise<Obstacle | undefined> => {
    // Only the cluster can say what a percentage comes to, and it holds the node to that.
    const budget = typeof rules.maxUnavailable === "number" ? rules.maxUnavailable : Infinity;
    const busy = whyRunIsBusy(candidate, turns.busy, budget);
    if (busy !== undefined) return { reason: busy, seconds: rules.timeoutSeconds };
    const decision = await decide(change, upkeep, plan);
    if ("waitingFor" in decision) return decision.waitingFor;
    work = decision.work;
    return undefined;
  };
  return turns.take(candidate, admit, () => turns.stoppingOnFailure(change.name, work));
}
