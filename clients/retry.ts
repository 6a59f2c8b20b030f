import { setTimeout as sleep } from "node:timers/promises";
import { ThrottledError, TransientError } from "./http";

const PAUSES_MS = [200, 1000, 3000, 8000];
const LONGEST_PAUSE_MS = 120_000;

export const isTransient = (error: unknown): boolean =>
  error instanceof TransientError || (error as NodeJS.ErrnoException).code === "ECONNRESET";

/** Repeats work after a network failure or a busy server, and after nothing else. */
export async function retrying<Result>(work: () => Promise<Result>, mayRepeat = isTransient): Promise<Result> {
  for (const pause of PAUSES_MS) {
    try {
      return await work();
    } catch (error) {
      if (!mayRepeat(error)) throw error;
      const asked = error instanceof ThrottledError ? error.seconds * 1000 : 0;
      await sleep(Math.min(Math.max(pause, asked), LONGEST_PAUSE_MS));
    }
  }
  return work();
}

/** For the `catch` of a wait's obstacle: a passing failure is one more reason to go on waiting. */
export function asObstacle(error: unknown): string {
  if (isTransient(error)) return (error as Error).message;
  throw error;
}
