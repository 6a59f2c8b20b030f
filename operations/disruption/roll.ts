// Takes many nodes through their disruptions, wave by wave. The first failure stops it.
import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, step } from "../../clients/progress";
import { messageOf, UserError } from "../../model/errors";
import { isReady, type Node, workloadOf } from "../../model/kubernetes-objects";
import { nodesOut } from "../../model/outages";
import { describeNodeStates } from "../../model/plan/stopped-roll";
import { DEFAULT_PAUSE_SECONDS, describeProgress, type Pace, type Wave, wavesOf } from "../../model/plan/waves";
import { forAll } from "../concurrency";
import { maxUnavailableIn } from "./admission";
import { type Disruption, type Rules, TakenBackError } from "./disruption";
import { awaitHealth, unhealthyPods } from "./health";
import { readStorage } from "./longhorn";
import { takeCensus } from "./outages";
import { StoppedError, Turns } from "./turns";

/** What a canary is given to look healthy again, should it be caught in a pod's restart. */
const CANARY_GRACE_SECONDS = 30;
const PROGRESS_EVERY_MS = 5000;

export interface RollContext {
  link: ClusterLink;
  rules: Rules;
  /** Takes one node out in its turn, and brings it back. */
  run(disruption: Disruption): Promise<void>;
  /** By node: how it stands. `run` keeps it up to date. */
  states: Map<string, string>;
}

export class NodeRoll {
  private readonly errors: unknown[] = [];
  private readonly triedKinds = new Set<string>();
  private readonly pace: Record<"controlPlanes" | "workers", Pace>;
  private atOnce = 1;
  private expectedAtOnce = 1;
  private pauseAhead = 0;
  private reportedAt = 0;

  constructor(
    private readonly title: string,
    private readonly disruptions: Disruption[],
    private readonly context: RollContext,
  ) {
    const controlPlanes = disruptions.filter(({ node }) => node.controlPlane).length;
    this.pace = {
      controlPlanes: { took: [], left: controlPlanes },
      workers: { took: [], left: disruptions.length - controlPlanes },
    };
  }

  /** The caller holds the Lease. */
  async run(): Promise<void> {
    const { link, rules, states } = this.context;
    const { nodes, outages } = await takeCensus(link.api);
    const objects = new Map(nodes.map((node) => [node.metadata.name, node]));
    const out = new Set(nodesOut(outages, nodes));
    this.atOnce = await maxUnavailableIn(link, rules);
    this.expectedAtOnce = this.atOnce > 1 && (await readStorage(link.api)) !== undefined ? 1 : this.atOnce;
    states.clear();
    for (const { node } of this.disruptions)
      states.set(node.name, outages.has(node.name) ? "left out by an earlier run" : "not changed, and in service");

    const waves = wavesOf(
      this.disruptions,
      ({ node: { name, machine, controlPlane } }) => ({
        name: machine.name,
        controlPlane,
        isOut: out.has(name),
        labels: objects.get(name)?.metadata.labels ?? {},
      }),
      rules.roll,
    );
    const canaries = waves.slice(0, -1).find(({ kind }) => kind === "canaries");
    if (canaries !== undefined) this.pauseAhead = rules.roll?.pauseSeconds ?? DEFAULT_PAUSE_SECONDS;
    for (const wave of waves) {
      if (this.errors.length > 0) break;
      await (wave === canaries ? this.runCanaries(wave, objects) : this.runWave(wave));
    }
    if (this.errors.length > 0) throw this.failure();
  }

  private async runWave({ kind, items }: Wave<Disruption>): Promise<void> {
    const waiting: Disruption[] = [];
    const runWaiting = (): Promise<void[]> => forAll(waiting.splice(0), (each) => this.attempt(each), this.atOnce);
    for (const disruption of items) {
      const isUntried = kind !== "out" && disruption.trial !== undefined && !this.triedKinds.has(disruption.trial.kind);
      // Those before it go first, since the preview has announced the order.
      if (isUntried) await runWaiting();
      if (!isUntried || !(await this.tryAlone(disruption))) waiting.push(disruption);
    }
    await runWaiting();
  }

  /** After the pause, each must work as well as it did before its change. */
  private async runCanaries(wave: Wave<Disruption>, objects: Map<string, Node>): Promise<void> {
    const { link } = this.context;
    const watched = await forAll(wave.items, async ({ node }) => {
      const excused = (await unhealthyPods(link.api, node.name)).map(workloadOf);
      return { node, before: { wasReady: isReady(objects.get(node.name)), excused } };
    });
    await this.runWave(wave);
    if (this.errors.length > 0) return;
    const names = watched.map(({ node }) => node.name).join(", ");
    await step(names, `being watched for ${this.pauseAhead} s`, () => sleep(this.pauseAhead * 1000));
    this.pauseAhead = 0;
    await forAll(watched, ({ node, before }) =>
      awaitHealth(link, node, before, {}, CANARY_GRACE_SECONDS).catch((error: unknown) =>
        this.stopAt(node.name, error),
      ),
    );
  }

  /** Returns whether the node has been dealt with. One that cannot tell whether the change works has not. */
  private async tryAlone(disruption: Disruption): Promise<boolean> {
    const { trial, node } = disruption;
    if (this.errors.length > 0 || trial === undefined || !(await trial.begin())) return false;
    this.triedKinds.add(trial.kind);
    await this.attempt(disruption);
    if (this.errors.length === 0) await trial.judge().catch((error: unknown) => this.stopAt(node.name, error));
    return true;
  }

  private async attempt(disruption: Disruption): Promise<void> {
    if (this.errors.length > 0) return;
    const start = Date.now();
    try {
      await this.context.run(disruption);
    } catch (error) {
      return void this.errors.push(error);
    }
    const pace = disruption.node.controlPlane ? this.pace.controlPlanes : this.pace.workers;
    pace.took.push((Date.now() - start) / 1000);
    pace.left--;
    this.reportProgress();
  }

  private reportProgress(): void {
    const { controlPlanes, workers } = this.pace;
    const isOver = controlPlanes.left + workers.left === 0;
    if (this.disruptions.length === 1 || (!isOver && Date.now() - this.reportedAt < PROGRESS_EVERY_MS)) return;
    this.reportedAt = Date.now();
    report(this.title, describeProgress(controlPlanes, workers, this.expectedAtOnce, this.pauseAhead));
  }

  private stopAt(name: string, error: unknown): void {
    this.errors.push(error);
    Turns.of(this.context.link.access.id).stopAfter(name);
    this.context.states.set(
      name,
      error instanceof TakenBackError ? "taken back, and in service" : "changed, and failing",
    );
  }

  private failure(): UserError {
    const causes = this.errors.filter((error) => !(error instanceof StoppedError));
    const messages = (causes.length > 0 ? causes : this.errors).map(messageOf);
    return new UserError(`${this.title} stopped. ${messages.join("\n")}\n${describeNodeStates(this.context.states)}`);
  }
}
