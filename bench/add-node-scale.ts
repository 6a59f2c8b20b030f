// A real worker joins a real control plane. The stack's other workers are simulated hosts with real Node objects.
import * as fs from "node:fs";
import * as path from "node:path";
import { devSettings } from "../lab/dev";
import { SIMULATED_SSH_PORT, simulatedHost, SimulatedHosts } from "../lab/simulation/hosts";
import { kindOf } from "../model/deployment";
import { merge, type Tree, valueAt } from "../model/objects";
import { unpacked } from "../model/stored-state";
import { inTurns, type Measurement, ratioOf } from "./measure";
import { benchLab, BenchStack } from "./stacks";

interface Resource {
  type: string;
  inputs: Tree;
  outputs: Tree;
}

// The simulated workers send no heartbeats.
const controllerManager = { extraArgs: [{ name: "node-monitor-grace-period", value: "24h" }] };
const KUBERNETES = { podCidr: "10.128.0.0/9", kubeadm: { cluster: { controllerManager } } };

const revealed = ({ packed }: Tree): Tree => ({
  packed: JSON.parse(valueAt(packed, ["plaintext"]) as string) as string,
});

/** They run no pod, and so could never pass the probe of the pod network. */
async function recordAsProbed(stack: BenchStack): Promise<void> {
  const state: unknown = JSON.parse(await stack.read("stack", "export", "--show-secrets"));
  const resources = valueAt(state, ["deployment", "resources"]) as Resource[];
  const ofKind = (kind: string): Resource[] => resources.filter(({ type }) => kindOf(type) === kind);
  const { machines } = unpacked(revealed(ofKind("Members")[0]?.inputs ?? {}));
  for (const { inputs, outputs } of ofKind("Readiness")) inputs.machines = outputs.machines = machines;
  fs.writeFileSync(path.join(stack.folder, "state.json"), JSON.stringify(state));
  await stack.read("stack", "import", "--file", "state.json");
}

export async function addNodeScale(): Promise<Measurement[]> {
  const stack = await BenchStack.open("growing");
  const controlPlane = benchLab.node({ name: "cp1", number: 11 });
  const nodes: Tree[] = [{ name: controlPlane.name, address: controlPlane.address, role: "control-plane" }];
  const written = (): BenchStack => stack.write(merge(devSettings(), { kubernetes: KUBERNETES, hosts: { nodes } }));
  await controlPlane.powerOn();
  await written().up();
  const hosts = await SimulatedHosts.start(
    benchLab,
    await stack.read("stack", "output", "kubeconfig", "--show-secrets"),
  );
  let added = 0;

  async function addWorker(): Promise<number> {
    const worker = benchLab.node({ name: `w${++added}`, number: 20 + added });
    await worker.powerOn();
    nodes.push({ name: worker.name, address: worker.address, role: "worker" });
    // Switched off again, so that each round has the same CPUs to spare.
    return written()
      .up()
      .finally(() => worker.remove());
  }

  async function secondsAt(size: number): Promise<number> {
    console.log(`Measuring add-node-scale in a stack of ${size}`);
    const ssh = { user: "root", port: SIMULATED_SSH_PORT };
    while (nodes.length < size) nodes.push({ ...simulatedHost(nodes.length), role: "worker", ssh });
    await written().up("--exclude", "**:Readiness::cluster");
    await recordAsProbed(stack);
    await stack.up();
    return (await inTurns({ up: addWorker })).up;
  }

  try {
    return [ratioOf("add-node-scale", 1.5, { baseline: await secondsAt(5), work: await secondsAt(200) })];
  } finally {
    await Promise.all([hosts.stop(), benchLab.removeNodes()]);
  }
}
