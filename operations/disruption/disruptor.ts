// The only code that takes a node out of service, and brings it back.
import type { KubernetesApi } from "../../clients/kubernetes/api";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, waitFor, warn } from "../../clients/progress";
import { messageOf, UserError } from "../../model/errors";
import { whyRunIsBusy } from "../../model/outages";
import { exceeds, type Loss, NO_PLAN, type Plan } from "../../model/plan/plan";
import { refuseUnplanned } from "../../model/plan/unplanned";
import { type Admission, admit, refuseLossOfMember, whyVoteIsNeeded } from "./admission";
import { ChangeRefused, type Disruption, type Rules, type TargetNode } from "./disruption";
import { drain } from "./drain";
import { handOver, standByAgain } from "./handover";
import { awaitHealth } from "./health";
import { OperatorLease } from "./lease";
import { awaitHealthyVolumes, forgetStorage } from "./longhorn";
import { endOutage, isInMaintenance, recordOutage, takeCensus } from "./outages";
import { liftAbandoned } from "./recovery";
import { NodeRoll } from "./roll";
import { type Obstacle, Turns } from "./turns";

/** How long a node that an earlier run left out is given to come back by itself. */
const RECOVERY_SECONDS = 120;

export class Disruptor {
  private readonly api: KubernetesApi;
  private readonly turns: Turns;
  private readonly lease: OperatorLease;
  /** For the error of a roll that has stopped. */
  private readonly states = new Map<string, string>();

  constructor(
    private readonly link: ClusterLink,
    private readonly rules: Rules,
    private readonly plan: Plan = NO_PLAN,
  ) {
    this.api = link.api;
    this.turns = Turns.of(link.access.id);
    this.lease = OperatorLease.of(link);
  }

  /** Keeps other operators out during work that takes no node out. */
  holdingLease<Result>(subject: string, work: () => Promise<Result>): Promise<Result> {
    return this.lease.hold(subject, work);
  }

  /** For a control plane that joins: it changes etcd's members, so nothing else may happen meanwhile. */
  exclusively<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    if (this.turns.isHeldBy(name)) return work();
    const candidate = { name, controlPlane: true };
    const tryTurn = async (): Promise<Obstacle | undefined> => {
      const busy = whyRunIsBusy(candidate, this.turns.busy, 1);
      if (busy !== undefined) return { reason: busy, seconds: this.rules.timeoutSeconds };
      await this.lease.confirm();
      return undefined;
    };
    return this.lease.hold(name, () => this.turns.take(candidate, tryTurn, work));
  }

  /** The nodes that an unfinished run has left out. */
  async leftOut(): Promise<string[]> {
    return [...(await takeCensus(this.api)).outages].filter(([, { isHeld }]) => !isHeld).map(([name]) => name);
  }

  refuseUnplanned(disruptions: Disruption[]): void {
    refuseUnplanned(
      this.plan,
      disruptions.map(({ node, loss }) => ({ node: node.machine.name, loss })),
    );
  }

  /** What would keep the node waiting now. `run` asks again. */
  whyNotNow(disruption: Disruption): Promise<Obstacle | undefined> {
    return this.lease.hold(disruption.node.name, async () => {
      const decision = await admit(this.link, this.rules, disruption);
      return "reason" in decision ? decision : undefined;
    });
  }

  /** Takes one node out in its turn, does the work, and waits until the node is back or gone. */
  async run(disruption: Disruption): Promise<void> {
    const { node, loss } = disruption;
    this.refuseUnplanned([disruption]);
    await this.lease.hold(node.name, async () => {
      if (loss === "nothing") return this.changeInPlace(disruption);
      await this.inTurn(disruption, (admission) => this.cycle(disruption, admission));
      if (loss !== "membership") await awaitHealthyVolumes(this.link, node.name, this.rules.drain);
    });
  }

  /** Drains a node for its owner's own work. It counts as out until `resume`, and no run brings it back. */
  async hold(node: TargetNode): Promise<void> {
    const disruption: Disruption = { node, loss: "pods", work: () => Promise.resolve() };
    await this.inTurn(disruption, async (admission) => {
      await this.takeOut(disruption, admission);
      await recordOutage(this.api, node.name, { ...admission.outage, isHeld: true });
    });
  }

  async resume(node: TargetNode): Promise<void> {
    await this.lease.hold(node.name, async () => {
      const outage = (await takeCensus(this.api)).outages.get(node.name);
      if (outage === undefined) throw new UserError(`${node.name}: kubestead has not taken it out.`);
      await awaitHealth(this.link, node, { ...outage, wasReady: true }, {}, this.rules.timeoutSeconds);
      await standByAgain(this.link, node);
      await endOutage(this.api, node.name);
    });
  }

  /** Takes each node through `run`, in the order of the rules. The first failure stops it. */
  async roll(title: string, disruptions: Disruption[]): Promise<void> {
    if (disruptions.length === 0) return;
    this.refuseUnplanned(disruptions);
    const { link, rules, states } = this;
    const roll = new NodeRoll(title, disruptions, { link, rules, states, run: (each) => this.run(each) });
    await this.lease.hold(title, () => roll.run());
  }

  /**
   * For a cloud that deletes or stops several servers in one request. They are drained in turn and stay cordoned, unless
   * `work` fails. `node` is the name that the plan has, and `name` the Node's.
   */
  async runTogether(nodes: { node: string; name: string }[], loss: Loss, work: () => Promise<void>): Promise<void> {
    refuseUnplanned(
      this.plan,
      nodes.map(({ node }) => ({ node, loss })),
    );
    const [first] = nodes;
    if (first === undefined) return work();
    await this.exclusively(first.name, async () => {
      try {
        await awaitHealthyVolumes(this.link, first.name, this.rules.drain);
        const losesDisk = loss === "membership";
        const eviction = losesDisk ? "always" : "if-needed";
        for (const { name } of nodes) await drain(this.api, name, this.rules.drain, { eviction, losesDisk });
        await this.lease.confirm();
        await work();
      } catch (error) {
        for (const { name } of nodes) await this.tryToReadmit(name);
        throw error;
      }
    });
  }

  /** Puts a node back in service that is known to be whole. In the node's own turn, that is left to the turn's end. */
  async readmit(name: string): Promise<void> {
    if (!this.turns.isHeldBy(name) && !(await isInMaintenance(this.api, name))) await endOutage(this.api, name);
  }

  /** Brings back those of these nodes that an unfinished run has left out, whatever that run was doing. */
  async recover(names: string[]): Promise<void> {
    const isMine = (name: string): boolean => names.includes(name) && !this.turns.isHeldBy(name);
    const [first] = (await this.leftOut()).filter(isMine);
    if (first === undefined) return;
    const obstacle = async (): Promise<string | undefined> => {
      const census = await takeCensus(this.api);
      await liftAbandoned(this.link, census, isMine);
      const left = [...census.outages].filter(([name, { isHeld }]) => isMine(name) && !isHeld).map(([name]) => name);
      return left.length === 0 ? undefined : `${left.join(", ")} must stay cordoned until it is Ready`;
    };
    await this.lease.hold(first, () =>
      // One that is broken for good must not block its own replacement.
      waitFor(first, "it to come back", RECOVERY_SECONDS, obstacle).catch((error: unknown) =>
        warn("an earlier run did not finish", messageOf(error)),
      ),
    );
  }

  /** For work that has come to the moment at which a control plane goes down. Another may have failed since its turn began. */
  async awaitSpareVote(node: TargetNode): Promise<void> {
    await waitFor(node.name, "etcd to do without it", this.rules.timeoutSeconds, () =>
      whyVoteIsNeeded(this.link, node),
    );
  }

  private inTurn(disruption: Disruption, work: (admission: Admission) => Promise<void>): Promise<void> {
    const { node } = disruption;
    let admission: Admission;
    // The check and the record are one step, or two nodes could both pass for the last place.
    const tryTurn = async (): Promise<Obstacle | undefined> => {
      const decision = await admit(this.link, this.rules, disruption);
      if ("reason" in decision) return decision;
      admission = decision;
      if (admission.earlier === undefined) await recordOutage(this.api, node.name, admission.outage);
      return undefined;
    };
    return this.lease.hold(node.name, () => this.turns.take(node, tryTurn, () => work(admission)));
  }

  private async changeInPlace(disruption: Disruption): Promise<void> {
    const { name } = disruption.node;
    this.turns.refuseIfStopped(name);
    await this.lease.confirm();
    await disruption.work(undefined);
    await disruption.after?.();
    this.states.set(name, "done");
  }

  private async cycle(disruption: Disruption, admission: Admission): Promise<void> {
    const { node, loss } = disruption;
    const { outage, earlier } = admission;
    const { api } = this;
    await this.takeOut(disruption, admission);

    const useAgain = node.controlPlane ? this.link.preferOthers(node.machine.name) : undefined;
    try {
      if (exceeds(loss, outage.loss)) await recordOutage(api, node.name, { ...outage, loss });
      const expected = (await disruption.work(earlier)) ?? {};
      if (loss === "membership") await forgetStorage(api, node.name);
      else {
        await awaitHealth(this.link, node, outage, expected, this.rules.timeoutSeconds);
        await standByAgain(this.link, node, expected.machine);
      }
    } catch (error) {
      this.turns.stopAfter(node.name);
      if (error instanceof ChangeRefused && earlier === undefined) await this.tryToReadmit(node.name);
      throw error;
    } finally {
      useAgain?.();
    }
    if (!outage.isHeld || loss === "membership") await endOutage(api, node.name);
    await disruption.after?.();
    this.states.set(node.name, "done");
  }

  /** If this fails, the node is as it was. */
  private async takeOut(disruption: Disruption, { earlier }: Admission): Promise<void> {
    const { node, loss, podSelector } = disruption;
    const drains = exceeds(loss, "services");
    try {
      await disruption.before?.(earlier);
      if (drains) this.states.set(node.name, "cordoned, but not changed");
      const eviction = loss === "membership" ? "always" : disruption.eviction;
      const losesDisk = exceeds(loss, "pods");
      if (drains) await drain(this.api, node.name, this.rules.drain, { eviction, podSelector, losesDisk });
      await handOver(this.link, node);
      await this.checkAgain(disruption);
      // A change that has failed on another node meanwhile is not to reach this one.
      if (loss !== "membership" && earlier === undefined) this.turns.refuseIfStopped(node.name);
    } catch (error) {
      // One node's disruption budget says nothing of the next that is to leave.
      if (loss !== "membership") this.turns.stopAfter(node.name);
      const isUntouched = earlier === undefined || (loss === "membership" && earlier !== "membership");
      if (isUntouched) await standByAgain(this.link, node).then(() => this.tryToReadmit(node.name));
      throw error;
    }
    this.states.set(node.name, `${drains ? "drained and cordoned" : "in service"}, with its change unfinished`);
  }

  /**
   * A drain can take long, and the checks from before it are then out of date. etcd is asked last, because the Lease's
   * answer is slow just when a control plane has failed.
   */
  private async checkAgain({ node, loss }: Disruption): Promise<void> {
    await waitFor(node.name, "etcd to do without it", this.rules.timeoutSeconds, async () => {
      await this.lease.confirm();
      if (loss !== "membership") return whyVoteIsNeeded(this.link, node);
      await refuseLossOfMember(this.link, node);
      return undefined;
    });
  }

  /** After a failure, which is the one to report. The record stays if this fails too, and the next run sees to it. */
  private async tryToReadmit(name: string): Promise<void> {
    try {
      await endOutage(this.api, name);
      this.states.set(name, "not changed, and in service");
      report(name, "is back in service, unchanged");
    } catch (error) {
      warn(name, `may still be cordoned: ${messageOf(error)}`);
    }
  }
}
