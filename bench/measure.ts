import { mapValues } from "../model/objects";

export interface Measurement {
  name: string;
  /** Lower is better. */
  ratio: number;
  target: number;
  detail: string;
}

type Side = "baseline" | "work";

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** The median seconds of each contender. They take turns, so that a change in the machine's load reaches all alike. */
export async function inTurns<Name extends string>(
  contenders: Record<Name, (round: number) => Promise<number>>,
): Promise<Record<Name, number>> {
  const times = mapValues(contenders, (): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, measure] of Object.entries<(round: number) => Promise<number>>(contenders)) {
      const took = await measure(round);
      times[name]?.push(took);
      console.log(`  ${name}: ${took.toFixed(1)} s`);
    }
  }
  return mapValues(times, median);
}

export const ratioOf = (name: string, target: number, { work, baseline }: Record<Side, number>): Measurement => ({
  name,
  target,
  ratio: work / baseline,
  detail: `${work.toFixed(1)} s against ${baseline.toFixed(1)} s`,
});

export async function compare(
  name: string,
  target: number,
  contenders: Record<Side, (round: number) => Promise<number>>,
): Promise<Measurement> {
  console.log(`Measuring ${name}`);
  return ratioOf(name, target, await inTurns(contenders));
}
