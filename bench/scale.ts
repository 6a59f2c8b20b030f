// Large stacks, on simulated hosts behind real SSH.
import * as fs from "node:fs";
import { labSource } from "../lab/paths";
import { Daemon, run, until } from "../lab/processes";
import { simulatedHost } from "../lab/simulation/hosts";
import type { Measurement } from "./main";
import { benchLab, BenchStack, inLab, typical, UP } from "./stacks";

function clusterOf(size: number): object {
  const nodes = Array.from({ length: size }, (_, index) => ({
    ...simulatedHost(index + 1),
    role: index < 3 ? "control-plane" : "worker",
  }));
  const kubernetes = { version: "1.34.3", cni: "none", podCidr: "10.128.0.0/9", endpoint: { host: "api.example" } };
  return { name: "scale", kubernetes, hosts: { nodes } };
}

/** A component and two dynamic resources for each node, and five resources more, as kubestead has. */
const inertProgram = (size: number): string => `
const pulumi = require("@pulumi/pulumi");
const __provider = 'exports.handler = () => ({ create: async () => ({ id: "x" }), diff: async () => ({ changes: false }) });';
const inert = (name, parent) => new pulumi.CustomResource("pulumi-nodejs:dynamic:Resource", name, { __provider }, { parent });
for (let n = 0; n < ${size + 2}; n++) {
  const node = new pulumi.ComponentResource("inert:index:Node", "n" + n);
  for (const part of n > ${size} ? ["a"] : ["a", "b"]) inert(n + part, node);
}`;

async function onSimulatedHosts<Result>(work: () => Promise<Result>): Promise<Result> {
  const cwd = fs.mkdtempSync(`${benchLab.folder}/simulation-`);
  await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key"], { cwd });
  await run(
    [
      "openssl",
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-subj",
      "/CN=kubernetes",
      "-keyout",
      "tls.key",
      "-out",
      "tls.crt",
    ],
    { cwd },
  );
  const server = new Daemon(cwd, "server");
  server.start(
    benchLab.network.inside([
      process.execPath,
      "--require",
      require.resolve("tsx/cjs"),
      labSource("simulation", "server.ts"),
      cwd,
    ]),
  );
  await until(`the simulation (see ${server.logFile})`, 60, () =>
    fs.readFileSync(server.logFile, "utf8").includes("listening"),
  );
  return work().finally(() => server.stop());
}

async function built(name: string, size: number): Promise<BenchStack> {
  const stack = await BenchStack.open(name);
  stack.write(clusterOf(size));
  console.log(`Built ${size} simulated nodes in ${(await stack.pulumi(...UP)).toFixed(0)} s`);
  return stack;
}

const compared = (name: string, target: number, work: number, baseline: number, more = ""): Measurement[] => [
  { name, target, ratio: work / baseline, detail: `${work.toFixed(1)} s against ${baseline.toFixed(1)} s${more}` },
];

export const previewBenchmark = (): Promise<Measurement[]> =>
  inLab(async () => {
    const [ours, inert] = [
      await onSimulatedHosts(() => built("ours", 100)),
      await BenchStack.open("inert", inertProgram(100)),
    ];
    await inert.pulumi(...UP);
    const preview = (stack: BenchStack): Promise<number> =>
      typical(() => stack.pulumi("preview", "--expect-no-changes"));
    return compared(
      "preview",
      1.3,
      await preview(ours),
      await preview(inert),
      `; ${(ours.stateBytes / 100_000).toFixed(1)} kB of state a node`,
    );
  });

export const previewScaleBenchmark = (): Promise<Measurement[]> =>
  inLab(async () => {
    const stack = await BenchStack.open("first");
    const preview = (size: number): Promise<number> => (
      stack.write(clusterOf(size)),
      typical(() => stack.pulumi("preview"))
    );
    const baseline = await preview(100);
    return compared("preview-scale", 8, await preview(1000), baseline, `; the largest process took ${stack.peakMb} MB`);
  });

export const addNodeScaleBenchmark = (): Promise<Measurement[]> =>
  inLab(async () => {
    const addTo = (size: number): Promise<number> =>
      onSimulatedHosts(async () => {
        const stack = await built(`of-${size}`, size);
        return typical((round) => (stack.write(clusterOf(size + round + 1)), stack.pulumi(...UP)));
      });
    const baseline = await addTo(5);
    return compared("add-node-scale", 1.5, await addTo(200), baseline);
  });
