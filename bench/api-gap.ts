// How long the API is away for a client, while three control planes are changed in turn. These are seconds, and no ratios.
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, type Gap, gapDuring } from "../lab/api-gap";
import { images } from "../lab/build/images";
import { KUBERNETES_VERSION } from "../lab/build/kubernetes";
import { defaultReleases } from "../lab/build/releases";
import { DEV_NODES, devSettings } from "../lab/dev";
import type { LabNode } from "../lab/node/node";
import type { Command } from "../lab/processes";
import { merge, type Tree } from "../model/objects";
import type { Measurement } from "./measure";
import { benchLab, BenchStack } from "./stacks";

const OLDER = "1.36.8";
const POWER_LOSS_SECONDS = 30;

const PROXY_PORT = 7445;

const EDITS = {
  settings: {
    kubernetes: { kubeadm: { cluster: { apiServer: { extraArgs: [{ name: "event-ttl", value: "2h" }] } } } },
  },
  patch: { patching: { revision: "1", reboot: "always" } },
  upgrade: { kubernetes: { version: KUBERNETES_VERSION } },
};

function measured(name: string, target: number, { seconds, requests, failed }: Gap): Measurement {
  const detail = `seconds; ${failed} of ${requests} requests failed`;
  console.log(`api-gap ${name}: ${seconds} ${detail}`);
  return { name: `api-gap ${name}`, ratio: seconds, target, detail };
}

interface Cluster {
  /** Measures an edit, which stays in the stack file. */
  gapOf(edit: Tree): Promise<Gap>;
  gapWithout(controlPlane: LabNode): Promise<Gap>;
}

async function clusterOn(hosts: LabNode[], kubernetes: Tree, place: Client["place"], url?: string): Promise<Cluster> {
  await benchLab.removeNodes();
  await Promise.all(hosts.map((host) => host.powerOn()));
  const nodes = hosts.map(({ name, address }) => ({ name, address, role: name.startsWith("cp") ? "both" : "worker" }));
  let settings = merge(devSettings(), { hosts: { nodes } });
  settings.kubernetes = { ...(settings.kubernetes as Tree), ...kubernetes };
  const stack = (await BenchStack.open(`api-gap-${hosts.length}`)).write(settings);
  await stack.up();
  const kubeconfig = await stack.read("stack", "output", "kubeconfig", "--show-secrets");
  const client = { folder: benchLab.folder, kubeconfig, url, place };
  return {
    gapOf: (edit) => gapDuring(client, () => stack.write((settings = merge(settings, edit))).up()),
    gapWithout: (host) => gapDuring(client, () => Promise.all([host.powerOff(), sleep(POWER_LOSS_SECONDS * 1000)])),
  };
}

/** The client is outside the cluster. */
async function throughVirtualIp(controlPlanes: LabNode[]): Promise<Measurement[]> {
  const cluster = await clusterOn(controlPlanes, { version: OLDER }, (command) => benchLab.network.inside(command));
  const results: Measurement[] = [];
  for (const [name, edit] of Object.entries(EDITS)) results.push(measured(name, 1, await cluster.gapOf(edit)));
  const holdings = await Promise.all(controlPlanes.map((host) => host.shell("ip -o address show to 10.77.0.10")));
  const holder = controlPlanes[holdings.findIndex((text) => text !== "")];
  if (holder === undefined) throw new Error("No control plane has the virtual IP.");
  return [...results, measured("power", 5, await cluster.gapWithout(holder))];
}

/** The client is on the worker, which therefore is not patched. */
async function throughLocalProxy(controlPlanes: LabNode[], worker: LabNode): Promise<Measurement[]> {
  const kubernetes = { endpoint: { localProxy: { port: PROXY_PORT } } };
  const place = (command: Command): Command => worker.inside(command);
  const cluster = await clusterOn([...controlPlanes, worker], kubernetes, place, `https://127.0.0.1:${PROXY_PORT}`);
  const settings = measured("proxy settings", 1, await cluster.gapOf(EDITS.settings));
  const roles = await Promise.all(controlPlanes.map((host) => host.shell("etcdctl endpoint status -w fields")));
  const leader = controlPlanes[roles.findIndex((text) => /"MemberID" : (\d+)[^]*"Leader" : \1\b/.test(text))];
  if (leader === undefined) throw new Error("etcd has no leader.");
  return [settings, measured("proxy power", 5, await cluster.gapWithout(leader))];
}

export async function apiGap(): Promise<Measurement[]> {
  benchLab.upstream.publish(await defaultReleases(OLDER));
  await benchLab.upstream.stop();
  await benchLab.upstream.start(await images({ olderVersions: [OLDER] }));
  const controlPlanes = DEV_NODES.slice(0, 3).map((spec) => benchLab.node(spec));
  const worker = benchLab.node({ name: "w1", number: 21 });
  return [...(await throughVirtualIp(controlPlanes)), ...(await throughLocalProxy(controlPlanes, worker))];
}
