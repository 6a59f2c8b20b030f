// How long the API is away for a client, while three control planes are changed in turn. These are seconds, and no ratios.
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, type Gap, gapDuring } from "../lab/api-gap";
import { images } from "../lab/build/images";
import { KUBERNETES_VERSION } from "../lab/build/kubernetes";
import { defaultReleases } from "../lab/build/releases";
import { DEV_NODES, devSettings } from "../lab/dev";
import type { LabNode } from "../lab/node/node";
import { merge, type Tree } from "../model/objects";
import { haproxyConfig } from "../model/render/local-proxy";
import { quote } from "../model/scripts/shell";
import type { Measurement } from "./measure";
import { benchLab, BenchStack } from "./stacks";

const OLDER = "1.36.8";
const POWER_LOSS_SECONDS = 30;

const PROXY_PORT = 7445;

const EDITS: Record<string, Tree> = {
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

/** On a host that is no node, so that its client is never drained or rebooted. */
async function startProxy(host: LabNode, controlPlanes: string[]): Promise<void> {
  const config = haproxyConfig({ port: PROXY_PORT, apiServerPort: 6443, controlPlanes });
  await host.shell(`apt-get -qq update && apt-get -qq install -y --no-install-recommends haproxy
echo ${quote(config)} >/etc/haproxy/haproxy.cfg && systemctl restart haproxy`);
}

/** The worst one to lose has the virtual IP and leads etcd. */
async function worstToLose(controlPlanes: LabNode[]): Promise<LabNode> {
  const holdings = await Promise.all(controlPlanes.map((host) => host.shell("ip -o address show to 10.77.0.10")));
  const holder = controlPlanes[holdings.findIndex((text) => text !== "")];
  if (holder === undefined) throw new Error("No control plane has the virtual IP.");
  const endpoints = controlPlanes.map(({ address }) => `https://${address}:2379`).join();
  await holder.shell(`etcdctl --endpoints ${endpoints} move-leader $(etcdctl endpoint status | cut -d, -f2)`);
  return holder;
}

export async function apiGap(): Promise<Measurement[]> {
  benchLab.upstream.publish(await defaultReleases(OLDER));
  await benchLab.upstream.stop();
  await benchLab.upstream.start(await images({ olderVersions: [OLDER] }));
  await benchLab.removeNodes();
  const controlPlanes = DEV_NODES.slice(0, 3).map((spec) => benchLab.node(spec));
  const outsider = benchLab.node({ name: "outsider", number: 21 });
  await Promise.all([...controlPlanes, outsider].map((host) => host.powerOn()));
  const nodes = controlPlanes.map(({ name, address }) => ({ name, address, role: "both" }));
  const addresses = nodes.map(({ address }) => address);
  let settings = merge(devSettings(), { kubernetes: { version: OLDER }, hosts: { nodes } });
  const stack = (await BenchStack.open("api-gap")).write(settings);
  await Promise.all([stack.up(), startProxy(outsider, addresses)]);
  const client: Client = {
    folder: benchLab.folder,
    kubeconfig: await stack.read("stack", "output", "kubeconfig", "--show-secrets"),
    place: (command) => outsider.inside(command),
  };

  const results: Measurement[] = [];
  async function measure(name: string, target: number, work: () => Promise<unknown>): Promise<void> {
    const throughProxy = await gapDuring({ ...client, url: `https://127.0.0.1:${PROXY_PORT}` }, async () =>
      results.push(measured(name, target, await gapDuring(client, work))),
    );
    results.push(measured(`${name} by proxy`, target, throughProxy));
  }
  for (const [name, edit] of Object.entries(EDITS)) {
    settings = merge(settings, edit);
    await measure(name, 1, () => stack.write(settings).up());
  }
  const lost = await worstToLose(controlPlanes);
  await measure("power", 5, () => Promise.all([lost.powerOff(), sleep(POWER_LOSS_SECONDS * 1000)]));
  return results;
}
