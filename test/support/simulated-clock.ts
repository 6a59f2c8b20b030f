// Simulated time. It stands still while any promise can go on, and then jumps to the next timer.
interface Timer {
  at: number;
  owner: object;
  fire(): void;
}

const MAX_IDLE_TURNS = 1000;
const settle = () => new Promise((resolve) => setImmediate(resolve));

export class Clock {
  now = Date.parse("2027-01-04T03:00:00Z");
  /** The soonest is last. */
  private timers: Timer[] = [];

  after(ms: number, owner: object, fire: () => void): Timer {
    const timer = { at: this.now + Math.max(ms, 0), owner, fire };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return timer;
  }

  cancel(isCancelled: (timer: Timer) => boolean) {
    this.timers = this.timers.filter((timer) => !isCancelled(timer));
  }

  async runUntilSettled<Result>(work: Promise<Result>): Promise<Result> {
    let isSettled = false;
    const stop = () => (isSettled = true);
    work.then(stop, stop);
    const deadline = this.now + 7 * 86_400_000;
    for (let idleTurns = 0; ;) {
      await settle();
      if (isSettled) return work;
      const timer = this.timers.pop();
      idleTurns = timer ? 0 : idleTurns + 1;
      if (idleTurns > MAX_IDLE_TURNS || this.now > deadline) throw new Error("The run waits for ever.");
      this.now = timer?.at ?? this.now;
      timer?.fire();
    }
  }
}

/** That of the stack which is running. */
export let clock = new Clock();

export const useClock = (next: Clock) => (clock = next);

export class SimulatedDate extends Date {
  constructor(...given: unknown[]) {
    super(...((given.length > 0 ? given : [clock.now]) as [number]));
  }

  static now() {
    return clock.now;
  }
}

/** A new promise each time: a shared one would keep every run that waits on it in memory. */
export const never = () => new Promise<never>(() => undefined);
