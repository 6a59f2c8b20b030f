// Large stacks, on simulated hosts behind real SSH.
import { MAX_CONNECTIONS } from "../clients/ssh/pool";
import { SIMULATED_SSH_PORT, simulatedHost, SimulatedHosts } from "../lab/simulation/hosts";
import { mapValues } from "../model/objects";
import { compare, type Measurement, median, ratioOf, ROUNDS } from "./measure";
import { benchLab, BenchStack } from "./stacks";
import { peakUsage } from "./usage";

function clusterOf(size: number, ssh = {}): object {
  const nodes = Array.from({ length: size }, (_, index) => ({
    ...simulatedHost(index + 1),
    role: index < 3 ? "control-plane" : "worker",
  }));
  const kubernetes = { version: "1.37.3", cni: "none", podCidr: "10.128.0.0/9", endpoint: { host: "api.example" } };
  return { name: "scale", kubernetes, hosts: { ssh: { port: SIMULATED_SSH_PORT, ...ssh }, nodes } };
}

const inertProgram = (resources: number): string => `
const pulumi = require("@pulumi/pulumi");
const __provider = 'exports.handler = () => ({ create: async () => ({ id: "x" }), diff: async () => ({ changes: false }) });';
for (let n = 0; n < ${resources}; n++) new pulumi.CustomResource("pulumi-nodejs:dynamic:Resource", "r" + n, { __provider });`;

async function onSimulatedHosts<Result>(work: (hosts: SimulatedHosts) => Promise<Result>): Promise<Result> {
  const hosts = await SimulatedHosts.start(benchLab);
  return work(hosts).finally(() => hosts.stop());
}

async function built(name: string, size: number): Promise<BenchStack> {
  const stack = (await BenchStack.open(name)).write(clusterOf(size));
  console.log(`Built ${size} simulated nodes in ${(await stack.up()).toFixed(0)} s`);
  return stack;
}

export async function preview(): Promise<Measurement[]> {
  // The hosts are gone by the time of the previews, which therefore cannot use SSH.
  const ours = await onSimulatedHosts(() => built("ours", 100));
  const inert = await BenchStack.open("inert", inertProgram(await ours.resourceCount()));
  await inert.up();
  const timed = (stack: BenchStack) => (): Promise<number> => stack.preview("--expect-no-changes");
  return [await compare("preview", 1.3, { baseline: timed(inert), work: timed(ours) })];
}

export async function previewScale(): Promise<Measurement[]> {
  const stack = await BenchStack.open("first");
  const timed = (size: number) => (): Promise<number> => stack.write(clusterOf(size)).preview();
  return [await compare("preview-scale", 8, { baseline: timed(100), work: timed(1000) })];
}

const SIZES = { baseline: 100, work: 1000 };
const STATE_BYTES_A_NODE = 10_000;
const MAX_MEMORY_MB = 1000;

/** Each stack has hosts of its own, which are gone afterwards. Its first `up` and its edit are timed. */
async function buildAndEdit(
  size: number,
  round: number,
): Promise<Record<"up" | "edit" | "bytes" | "memoryMb", number>> {
  return onSimulatedHosts(async () => {
    const stack = await BenchStack.open(`scale-${size}-${round}`);
    const took = { up: 0, edit: 0 };
    const { engineMb, nodeMb } = await peakUsage(async () => {
      took.up = await stack.write(clusterOf(size)).up();
      took.edit = await stack.write({ ...clusterOf(size), sources: { ntp: ["ntp.example"] } }).up();
    });
    console.log(`  ${size} nodes: up ${took.up.toFixed(1)} s, edit ${took.edit.toFixed(1)} s`);
    return { ...took, bytes: stack.stateBytes, memoryMb: Math.max(engineMb, nodeMb) };
  });
}

async function measureScale(): Promise<Measurement[]> {
  console.log("Measuring up-scale, edit-scale and state-size");
  const runs: Record<keyof typeof SIZES, Awaited<ReturnType<typeof buildAndEdit>>[]> = { baseline: [], work: [] };
  for (let round = 0; round < ROUNDS; round++)
    for (const side of ["baseline", "work"] as const) runs[side].push(await buildAndEdit(SIZES[side], round));
  const medians = (key: "up" | "edit" | "bytes"): Record<keyof typeof SIZES, number> =>
    mapValues(runs, (rounds) => median(rounds.map((round) => round[key])));
  const bytes = medians("bytes").work / SIZES.work;
  const memoryMb = Math.max(...runs.work.map((round) => round.memoryMb));
  return [
    ratioOf("up-scale", 12, medians("up")),
    ratioOf("edit-scale", 12, medians("edit")),
    {
      name: "state-size",
      ratio: bytes / STATE_BYTES_A_NODE,
      target: 1,
      detail: `${(bytes / 1000).toFixed(1)} kB a node`,
    },
    { name: "memory", ratio: memoryMb / MAX_MEMORY_MB, target: 1, detail: `${memoryMb} MB in the largest process` },
  ];
}

let measured: Promise<Measurement[]> | undefined;

/** All four come from the same runs. */
export const atScale = (name: string) => async (): Promise<Measurement[]> =>
  (await (measured ??= measureScale())).filter((measurement) => measurement.name === name);

/** Builds and patches 1,000 nodes through one real sshd with its default limits. */
export function connections(): Promise<Measurement[]> {
  const size = 1000;
  const bastion = benchLab.node({ name: "bastion", number: 40 });
  return onSimulatedHosts(async (hosts) => {
    await bastion.powerOn();
    const cluster = { ...clusterOf(size, { bastion: { host: bastion.address } }), patching: { revision: "1" } };
    const stack = (await BenchStack.open("large")).write(cluster);
    console.log(`Building ${size} simulated nodes behind a bastion`);
    let took = 0;
    const { openFiles } = await peakUsage(async () => (took = await stack.up()));
    await bastion.remove();
    const peak = hosts.peakConnections;
    const detail = [`${peak} at once of ${MAX_CONNECTIONS}`, `${openFiles} open files`, `${took.toFixed(0)} s`].join(
      ", ",
    );
    return [{ name: "connections", ratio: peak / MAX_CONNECTIONS, target: 1, detail }];
  });
}
