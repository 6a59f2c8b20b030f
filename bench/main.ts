import * as path from "node:path";
import { CHECKOUT } from "../lab/paths";
import { run } from "../lab/processes";
import { addNodeScale } from "./add-node-scale";
import { apiGap } from "./api-gap";
import { addNode, create, patchNoop } from "./cluster";
import type { Measurement } from "./measure";
import { nodeOutage } from "./node-outage";
import { atScale, connections, preview, previewScale } from "./scale";
import { seedBenchmarks } from "./seed";
import { inLab } from "./stacks";

/** In the order that they run. The real cluster comes last, since it stays up and would slow the others. */
const BENCHMARKS: Record<string, () => Promise<Measurement[]>> = {
  seed: seedBenchmarks,
  preview,
  "preview-scale": previewScale,
  ...Object.fromEntries(["up-scale", "edit-scale", "state-size", "memory"].map((name) => [name, atScale(name)])),
  connections,
  "add-node-scale": addNodeScale,
  "api-gap": apiGap,
  "node-outage": nodeOutage,
  create,
  "add-node": addNode,
  "patch-noop": patchNoop,
};

const asLine = ({ name, ratio, target, detail }: Measurement): string =>
  `${name.padEnd(16)} ${ratio.toFixed(2)}  target ${target.toFixed(2)}  ${ratio <= target ? "met   " : "MISSED"}  ${detail}`;

export async function bench(args: string[]): Promise<number> {
  const chosen = args.filter((argument) => argument !== "--json");
  const unknown = chosen.find((name) => !Object.hasOwn(BENCHMARKS, name));
  if (unknown !== undefined)
    throw new Error(`There is no benchmark "${unknown}". They are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  // Progress goes to stderr, so that stdout is the result alone.
  const print = console.log;
  console.log = console.error;

  await run([process.execPath, path.join(CHECKOUT, "entry/compile.js")]);
  const due = Object.entries(BENCHMARKS).filter(([name]) => chosen.length === 0 || chosen.includes(name));
  const results: Measurement[] = [];
  const measureAll = async (): Promise<void> => {
    for (const [, measure] of due) results.push(...(await measure()));
  };
  await (due.every(([name]) => name === "seed") ? measureAll() : inLab(measureAll));
  const json = JSON.stringify(results.map(({ detail, ...result }) => result));
  print(args.includes("--json") ? json : results.map(asLine).join("\n"));
  return 0;
}
