// Pulumi runs resources in parallel. They all run in this one process, so this is where they take turns.
import { setTimeout as sleep } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { report } from "../../clients/progress";
import { UserError } from "../../model/errors";
import type { Candidate } from "../../model/outages";

const RETRY_SECONDS = 2;

export interface Obstacle {
  reason: string;
  /** How long it may last while this run has no node out. */
  seconds: number;
}

/** Work was not begun, because other work had failed. */
export class StoppedError extends UserError {}

/** The nodes of one cluster that this run is working on. */
export class Turns {
  private static readonly byCluster = new Map<string, Turns>();

  /** Longhorn's volumes that were faulted when this run first looked. */
  faultedAtStart?: string[];
  /** How many workers the cluster had then. */
  workers?: number;

  private readonly holders = new Map<string, Candidate>();
  private readonly deciding = new Mutex();
  private readonly waiters = new Set<() => void>();
  private failedOn?: string;

  static of(clusterId: string): Turns {
    const turns = Turns.byCluster.get(clusterId) ?? new Turns();
    Turns.byCluster.set(clusterId, turns);
    return turns;
  }

  get busy(): Candidate[] {
    return [...this.holders.values()];
  }

  isHeldBy(name: string): boolean {
    return this.holders.has(name);
  }

  /** No turn is given after this, so that a bad change does not reach every node. */
  stopAfter(name: string): void {
    this.failedOn ??= name;
  }

  refuseIfStopped(name: string): void {
    if (this.failedOn !== undefined)
      throw new StoppedError(`${name}: left as it was, because a change failed on ${this.failedOn}.`);
  }

  /** Runs `work` once `admit` finds no obstacle. No two calls of `admit` overlap, so what one finds still holds when it ends. */
  async take<Result>(
    candidate: Candidate,
    admit: () => Promise<Obstacle | undefined>,
    work: () => Promise<Result>,
  ): Promise<Result> {
    await this.awaitTurn(candidate, admit);
    try {
      return await work();
    } finally {
      this.holders.delete(candidate.name);
      for (const wake of this.waiters) wake();
      this.waiters.clear();
    }
  }

  /** One at a time, and none after a failure. */
  takeAlone<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const admit = (): Promise<Obstacle | undefined> =>
      Promise.resolve(this.holders.size === 0 ? undefined : { reason: "another goes first", seconds: Infinity });
    return this.take({ name, controlPlane: true }, admit, () => this.stoppingOnFailure(name, work));
  }

  async stoppingOnFailure<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      this.stopAfter(name);
      throw error;
    }
  }

  private async awaitTurn(candidate: Candidate, admit: () => Promise<Obstacle | undefined>): Promise<void> {
    const { name } = candidate;
    let idleSince: number | undefined;
    for (;;) {
      const obstacle = await this.deciding.runExclusive(async () => {
        this.refuseIfStopped(name);
        const found = await admit();
        if (found === undefined) this.holders.set(name, candidate);
        return found;
      });
      if (obstacle === undefined) return;
      // Work under way has deadlines of its own, and a long roll is no reason to give up.
      if (this.holders.size > 0) {
        idleSince = undefined;
        await new Promise<void>((resolve) => this.waiters.add(resolve));
        continue;
      }
      if (idleSince === undefined) report(name, `waiting for its turn: ${obstacle.reason}`);
      idleSince ??= Date.now();
      if (Date.now() - idleSince >= obstacle.seconds * 1000)
        throw new UserError(`${name}: left as it was, after ${obstacle.seconds} s of waiting: ${obstacle.reason}.`);
      await sleep(RETRY_SECONDS * 1000);
    }
  }
}
