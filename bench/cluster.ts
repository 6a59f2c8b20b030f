// Real clusters of three control planes and three workers, on the lab's bare hosts.
import * as fs from "node:fs";
import * as path from "node:path";
import { stringify } from "yaml";
import { devSettings } from "../lab/dev";
import type { LabNode } from "../lab/node/node";
import { installPackages } from "../lab/requirements";
import { merge } from "../model/objects";
import { compare, type Measurement, seconds } from "./measure";
import { type PlainScript, plainScriptFor } from "./plain-script";
import { benchLab, BenchStack, runInLab } from "./stacks";

const controlPlane = (number: number): LabNode => benchLab.node({ name: `cp${number}`, number: 10 + number });
const worker = (number: number): LabNode => benchLab.node({ name: `w${number}`, number: 20 + number });

const FIRST = controlPlane(1);
const CONTROL_PLANES = [FIRST, controlPlane(2), controlPlane(3)];
const WORKERS = [1, 2, 3].map(worker);
const SIX = [...CONTROL_PLANES, ...WORKERS];

const listed = (nodes: LabNode[]): { name: string; address: string; role: "control-plane" | "worker" }[] =>
  nodes.map((node) => ({
    name: node.name,
    address: node.address,
    role: CONTROL_PLANES.includes(node) ? "control-plane" : "worker",
  }));

const settingsFor = (nodes: LabNode[]): object => merge(devSettings(), { hosts: { nodes: listed(nodes) } });

const plainScript = (): PlainScript => plainScriptFor(settingsFor(SIX), FIRST);

/** The cluster that kubestead built last. The other benchmarks go on with it. */
let standing: BenchStack | undefined;
let builds = 0;

async function bareHosts(): Promise<void> {
  standing = undefined;
  await benchLab.removeNodes();
  await Promise.all(SIX.map((node) => node.powerOn()));
}

async function build(): Promise<{ stack: BenchStack; took: number }> {
  await bareHosts();
  const stack = (standing = (await BenchStack.open(`six-${++builds}`)).write(settingsFor(SIX)));
  return { stack, took: await stack.up() };
}

const cluster = async (): Promise<BenchStack> => standing ?? (await build()).stack;

export async function create(): Promise<Measurement[]> {
  const baseline = async (): Promise<number> => {
    await bareHosts();
    return seconds(() => plainScript().create(CONTROL_PLANES, WORKERS));
  };
  return [await compare("create", 0.6, { baseline, work: async () => (await build()).took })];
}

export async function addNode(): Promise<Measurement[]> {
  const stack = await cluster();
  const script = plainScript();
  const empty = await BenchStack.open("empty", 'require("@pulumi/pulumi");');
  await empty.up();
  const baseline = async (round: number): Promise<number> => {
    const node = worker(10 + round);
    await node.powerOn();
    const took = (await seconds(() => script.addWorker(node))) + (await empty.up());
    await node.remove();
    await script.forget(node);
    return took;
  };
  const work = async (round: number): Promise<number> => {
    const node = worker(20 + round);
    await node.powerOn();
    const took = await stack.write(settingsFor([...SIX, node])).up();
    await stack.write(settingsFor(SIX)).up();
    await node.remove();
    return took;
  };
  return [await compare("add-node", 1, { baseline, work })];
}

const PLAY = {
  hosts: "all",
  serial: 1,
  become: true,
  tasks: [
    { apt: { update_cache: true, upgrade: "safe" } },
    { stat: { path: "/run/reboot-required" }, register: "marker" },
    { reboot: null, when: "marker.stat.exists" },
  ],
};

export async function patchNoop(): Promise<Measurement[]> {
  const stack = await cluster();
  await installPackages(["ansible-core"]);
  await Promise.all(SIX.map((node) => node.shell("apt-get install -y --no-install-recommends python3-apt")));
  const play = path.join(benchLab.folder, "play.yaml");
  fs.writeFileSync(play, stringify([PLAY]));
  const inventory = `${SIX.map(({ address }) => address).join(",")},`;
  const env = {
    ANSIBLE_HOST_KEY_CHECKING: "false",
    ANSIBLE_SSH_COMMON_ARGS: "-o UserKnownHostsFile=/dev/null",
    ANSIBLE_PYTHON_INTERPRETER: "/usr/bin/python3",
  };
  const ansible = (): Promise<string> => runInLab(["ansible-playbook", "-u", "deploy", "-i", inventory, play], { env });
  const work = (round: number): Promise<number> =>
    stack.write({ ...settingsFor(SIX), patching: { revision: `r${round}` } }).up();
  // Whatever the hosts lack is installed before the timed runs.
  await work(-1);
  return [await compare("patch-noop", 0.3, { baseline: () => seconds(ansible), work })];
}
