import { setTimeout as sleep } from "node:timers/promises";
import { TransientError } from "./http";

const PAUSES_MS = [200, 1000, 3000, 8000];

const isTransient = (error: unknown): boolean =>
  error instanceof TransientError || (error as NodeJS.ErrnoException).code === "ECONNRESET";

/** Repeats work after a network failure or a busy server, and after nothing else. */
export async function retrying<Result>(work: () => Promise<Result>): Promise<Result> {
  for (const pause of PAUSES_MS) {
    try {
      return await work();
    } catch (error) {
      if (!isTransient(error)) throw error;
      await sleep(pause);
    }
  }
  return work();
}
