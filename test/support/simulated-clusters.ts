// Stack files for the simulation, running clusters to start from, and what must hold of them afterwards.
import { STATE_FOLDER } from "../../model/host-paths";
import { merge } from "../../model/objects";
import { SimulatedStack } from "./simulated-stack";

export const NODES = ["cp1", "cp2", "cp3", "w1", "w2"];

export function nodesOf(names: string[]) {
  return names.map((name) => ({
    name,
    address: `192.168.1.${(name.startsWith("cp") ? 10 : 20) + Number(name.replace(/\D/g, ""))}`,
    role: name.startsWith("cp") ? "control-plane" : "worker",
  }));
}

const DISTRIBUTIONS = {
  kubeadm: {
    kubernetes: { version: "1.33.4", cni: "none", encryptSecrets: false, endpoint: { host: "api.example.test" } },
  },
  k3s: { k3s: { version: "v1.33.7+k3s3" } },
  microk8s: { microk8s: { channel: "1.33/stable" } },
};
export type Distribution = keyof typeof DISTRIBUTIONS;

/** Maps are merged, and lists replaced. */
export const edited = (file, ...edits: object[]) => edits.reduce((result, edit) => merge(result, edit), file);

export const withNodes = (file, names: string[]) => edited(file, { hosts: { nodes: nodesOf(names) } });

export const fileOnHosts = (distribution: Distribution, names = NODES) =>
  withNodes({ name: "prod", ...DISTRIBUTIONS[distribution] }, names);

export const fileOnLibvirt = (controlPlanes = 3, workers = 2) => ({
  name: "prod",
  kubernetes: { version: "1.33.4", cni: "none" },
  libvirt: { image: "/images/debian.qcow2", network: { cidr: "10.10.10.0/24" } },
  pools: { control: { role: "control-plane", count: controlPlanes }, worker: { count: workers } },
});

export async function succeeding<Result extends { error?: string }>(run: Promise<Result>): Promise<Result> {
  const outcome = await run;
  if (outcome.error !== undefined) throw new Error(outcome.error);
  return outcome;
}

/** Leaves the cluster running, with nothing to show that kubestead built it. */
export function disown(stack: SimulatedStack) {
  stack.state = {};
  const { hosts, api } = stack.cluster;
  for (const host of hosts.values()) host.remove(STATE_FOLDER);
  for (const { metadata } of api.nodes)
    for (const key of Object.keys(metadata.annotations ?? {}))
      if (key.startsWith("kubestead/")) delete metadata.annotations[key];
  for (const path of api.objects.keys()) if (path.includes("kubestead")) api.objects.delete(path);
}

export function forgetSuffering({ cluster }: SimulatedStack) {
  cluster.suffered = [];
  cluster.apiWasAway = false;
  cluster.mostNodesOut = 0;
}

const MAX_BUILT = 40;
const built = new Map<string, SimulatedStack>();

/** A stack after its first `up`. With `builtFrom`, others have built its cluster before, from that file. */
export async function runningStack(file: object, builtFrom?: object): Promise<SimulatedStack> {
  const key = JSON.stringify([file, builtFrom]);
  if (!built.has(key)) {
    const stack = builtFrom ? await runningStack(builtFrom) : new SimulatedStack();
    if (builtFrom) disown(stack);
    await succeeding(stack.up(file));
    expect([...stack.cluster.brokenPromises]).toEqual([]);
    forgetSuffering(stack);
    built.set(key, stack);
  }
  const stack = built.get(key);
  // The least recently used goes first.
  built.delete(key);
  built.set(key, stack);
  if (built.size > MAX_BUILT) built.delete(built.keys().next().value);
  return stack.clone();
}

/** Facts about a cluster that do not depend on its history, by name. */
function factsOf({ cluster }: SimulatedStack): Record<string, string> {
  const facts = {
    nodes: cluster.api.nodes
      .map(({ metadata }) => metadata.name)
      .sort()
      .join(),
    "the datastore's members": [...cluster.etcd].sort().join(),
    "nodes that are out": cluster
      .nodesOut()
      .map(({ name }) => name)
      .join(),
    "recorded outages": Object.keys(
      [...cluster.api.objects].find(([path]) => path.endsWith("outages"))?.[1].data ?? {},
    ).join(),
  };
  for (const { name, system } of [...cluster.hosts.values()].filter((host) => cluster.isMember(host))) {
    const running = { role: system.role, version: system.runningVersion, ...system.running };
    for (const [what, value] of Object.entries(running)) facts[`${name}'s ${what}`] = value;
  }
  return facts;
}

/** Throws unless the cluster is as one that was built from `file` at once, and no promise was broken on the way. */
export async function expectConverged(stack: SimulatedStack, file, context = "", excused: string[] = []) {
  const { brokenPromises, tokens } = stack.cluster;
  const actual = factsOf(stack);
  const wanted = factsOf(await runningStack(file));
  const differing = Object.keys({ ...actual, ...wanted }).filter(
    (fact) => actual[fact] !== wanted[fact] && !excused.includes(fact),
  );
  const recorded = JSON.stringify(stack.state) + stack.log;
  const problems = [
    ...brokenPromises,
    ...differing.map((fact) => `${fact}: "${actual[fact]}" in place of "${wanted[fact]}"`),
    ...[...tokens].filter((token) => recorded.includes(token)).map(() => "a token is in the state or the log"),
  ];
  if (problems.length > 0) throw new Error([context, ...problems].join("\n").trim());
}
