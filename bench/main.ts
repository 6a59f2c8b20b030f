import { seedBenchmarks } from "./seed";

export interface Measurement {
  name: string;
  /** Lower is better. */
  ratio: number;
  target: number;
  detail: string;
}

const BENCHMARKS: Record<string, () => Promise<Measurement[]>> = { seed: seedBenchmarks };

export async function bench(args: string[]): Promise<number> {
  const chosen = args.filter((argument) => argument !== "--json");
  const unknown = chosen.find((name) => !(name in BENCHMARKS));
  if (unknown !== undefined)
    throw new Error(`There is no benchmark "${unknown}". They are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  // Progress goes to stderr, so that stdout is the result alone.
  const print = console.log;
  console.log = console.error;

  const results: Measurement[] = [];
  for (const [name, measure] of Object.entries(BENCHMARKS))
    if (chosen.length === 0 || chosen.includes(name)) results.push(...(await measure()));
  const lines = results.map(
    ({ name, ratio, target, detail }) =>
      `${name.padEnd(14)} ${ratio.toFixed(2)}  target ${target.toFixed(2)}  ${ratio <= target ? "met   " : "MISSED"}  ${detail}`,
  );
  print(args.includes("--json") ? JSON.stringify(results.map(({ detail, ...result }) => result)) : lines.join("\n"));
  return 0;
}
