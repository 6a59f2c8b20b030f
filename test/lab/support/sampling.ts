import { setTimeout as sleep } from "node:timers/promises";

/** Calls `probe` about once a second while `work` runs. A probe that fails gives `undefined`. */
export async function sampling<Sample, Result>(probe: () => Promise<Sample>, work: () => Promise<Result>) {
  const samples: { value: Sample | undefined; at: number }[] = [];
  let isOver = false;
  const loop = (async () => {
    while (!isOver) {
      samples.push({ value: await probe().catch(() => undefined), at: Date.now() });
      await sleep(1000);
    }
  })();
  const result = await work().finally(() => ((isOver = true), loop));
  const answered = samples.filter(({ value }) => value !== undefined);
  const times = [samples[0].at, ...answered.map(({ at }) => at), samples[samples.length - 1].at];
  const longestGapSeconds = Math.max(...times.slice(1).map((at, index) => at - times[index])) / 1000;
  return {
    result,
    values: answered.map(({ value }) => value),
    failures: samples.length - answered.length,
    longestGapSeconds,
  };
}
