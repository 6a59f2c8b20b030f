// How long the API is away for a client, while three control planes are changed in turn. These are seconds, and no ratios.
import { setTimeout as sleep } from "node:timers/promises";
import { type Gap, gapDuring } from "../lab/api-gap";
import { images } from "../lab/build/images";
import { KUBERNETES_VERSION } from "../lab/build/kubernetes";
import { defaultReleases } from "../lab/build/releases";
import { DEV_NODES, devSettings } from "../lab/dev";
import type { Command } from "../lab/processes";
import { merge, type Tree } from "../model/objects";
import type { Measurement } from "./measure";
import { benchLab, BenchStack } from "./stacks";

const OLDER = "1.36.8";
const POWER_LOSS_SECONDS = 30;

const EDITS: Record<string, Tree> = {
  settings: {
    kubernetes: { kubeadm: { cluster: { apiServer: { extraArgs: [{ name: "event-ttl", value: "2h" }] } } } },
  },
  patch: { patching: { revision: "1", reboot: "always" } },
  upgrade: { kubernetes: { version: KUBERNETES_VERSION } },
};

const measured = (name: string, target: number, { seconds, requests, failed }: Gap): Measurement => ({
  ...{ name: `api-gap ${name}`, ratio: seconds, target },
  detail: `seconds; ${failed} of ${requests} requests failed`,
});

export async function apiGap(): Promise<Measurement[]> {
  benchLab.upstream.publish(await defaultReleases(OLDER));
  await benchLab.upstream.stop();
  await benchLab.upstream.start(await images({ olderVersions: [OLDER] }));
  await benchLab.removeNodes();
  const hosts = DEV_NODES.slice(0, 3).map((spec) => benchLab.node(spec));
  await Promise.all(hosts.map((host) => host.powerOn()));
  const nodes = hosts.map(({ name, address }) => ({ name, address, role: "both" }));
  let settings = merge(devSettings(), { kubernetes: { version: OLDER }, hosts: { nodes } });
  const stack = (await BenchStack.open("api-gap")).write(settings);
  await stack.up();
  const client = {
    folder: benchLab.folder,
    kubeconfig: await stack.read("stack", "output", "kubeconfig", "--show-secrets"),
    place: (command: Command) => benchLab.network.inside(command),
  };

  const results: Measurement[] = [];
  for (const [name, edit] of Object.entries(EDITS)) {
    settings = merge(settings, edit);
    results.push(measured(name, 1, await gapDuring(client, () => stack.write(settings).up())));
    console.log(results.at(-1));
  }
  const holdings = await Promise.all(hosts.map((host) => host.shell("ip -o address show to 10.77.0.10")));
  const holder = hosts[holdings.findIndex((text) => text !== "")];
  const losePower = (): Promise<unknown> => Promise.all([holder?.powerOff(), sleep(POWER_LOSS_SECONDS * 1000)]);
  return [...results, measured("power", 5, await gapDuring(client, losePower))];
}
