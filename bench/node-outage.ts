// How long a worker is cordoned in an upgrade, with each worker behind a link of 100 Mbit/s.
import { setTimeout as sleep } from "node:timers/promises";
import { images } from "../lab/build/images";
import { KUBERNETES_VERSION } from "../lab/build/kubernetes";
import { defaultReleases } from "../lab/build/releases";
import { devSettings } from "../lab/dev";
import type { LabNode } from "../lab/node/node";
import { bytesOf } from "../model/addresses";
import { merge, type Tree, valueAt } from "../model/objects";
import { plainScriptFor } from "./plain-script";
import { type Measurement, median, ratioOf, ROUNDS } from "./measure";
import { benchLab, BenchStack, runInLab } from "./stacks";

const OLDER = "1.36.8";
const KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf";
/** How long pods take to stop is no part of either procedure, and CoreDNS would land on only some workers. */
const KEEP_EMPTY = { key: "empty", effect: "NoSchedule" };
const WATCH_LOG = "/var/log/cordons";

const workersFrom = (first: number): LabNode[] =>
  Array.from({ length: ROUNDS }, (_item, index) =>
    benchLab.node({ name: `w${first + index}`, number: 20 + first + index }),
  );

const slowDown = ({ address }: LabNode): Promise<string> =>
  runInLab([
    "tc",
    ...`qdisc replace dev eth0-${bytesOf(address).at(-1)} root tbf rate 100mbit burst 256kb latency 50ms`.split(" "),
  ]);

/** Writes the time, the name and `true` for each change of a Node that is cordoned. */
async function watchCordons(controlPlane: LabNode): Promise<void> {
  const watch = `${KUBECTL} get nodes --watch --no-headers -o custom-columns=:metadata.name,:spec.unschedulable`;
  const stamp = 'while read -r line; do echo "$EPOCHREALTIME $line"; done';
  await controlPlane.shell(`cat >/run/watch.sh <<'END'
while sleep 1; do ${watch}; done | ${stamp} >${WATCH_LOG}
END
systemd-run --quiet /bin/bash /run/watch.sh`);
}

function secondsCordoned(log: string, { name }: LabNode): number {
  const events = log
    .split("\n")
    .map((line) => line.split(/\s+/))
    .filter(([, node]) => node === name);
  const start = events.findIndex(([, , isCordoned]) => isCordoned === "true");
  const end = events.slice(start).find(([, , isCordoned]) => isCordoned !== "true");
  if (start < 0 || end === undefined) throw new Error(`${name} was not seen to be cordoned and uncordoned.`);
  return Number(end[0]) - Number(events[start]?.[0]);
}

/** Kubernetes' page "Upgrading Linux nodes", with the programs in place of their packages. It does not wait for Ready. */
async function upgradeByHand(controlPlane: LabNode, worker: LabNode, releases: string): Promise<void> {
  const install = (program: string): string =>
    `curl -fsS -o /tmp/${program} ${releases}/v${KUBERNETES_VERSION}/bin/linux/amd64/${program} && install /tmp/${program} /usr/local/bin/`;
  await worker.shell(`${install("kubeadm")} && kubeadm upgrade node --ignore-preflight-errors=all`);
  await controlPlane.shell(`${KUBECTL} drain ${worker.name} --ignore-daemonsets`);
  await worker.shell(
    `${install("kubelet")} && ${install("kubectl")} && systemctl daemon-reload && systemctl restart kubelet`,
  );
  await controlPlane.shell(`${KUBECTL} uncordon ${worker.name}`);
  await controlPlane.shell(`${KUBECTL} wait --for=condition=Ready node/${worker.name} --timeout=120s`);
}

export async function nodeOutage(): Promise<Measurement[]> {
  benchLab.upstream.publish(await defaultReleases(OLDER));
  await benchLab.upstream.stop();
  await benchLab.upstream.start(await images({ olderVersions: [OLDER] }));
  await benchLab.removeNodes();
  const controlPlane = benchLab.node({ name: "cp1", number: 11 });
  const ours = workersFrom(1);
  const byHand = workersFrom(11);
  await Promise.all([controlPlane, ...ours, ...byHand].map((host) => host.powerOn()));
  const nodes = [controlPlane, ...ours].map(({ name, address }) => ({
    name,
    address,
    ...(name === controlPlane.name ? { role: "both" } : { role: "worker", taints: [KEEP_EMPTY] }),
  }));
  const settingsAt = (version: string): Tree =>
    merge(devSettings(), { kubernetes: { version, allowApiDowntime: true }, hosts: { nodes } });

  console.log(`Measuring node-outage, from ${OLDER}`);
  const stack = await BenchStack.open("node-outage");
  await stack.write(settingsAt(OLDER)).up();
  const script = plainScriptFor(settingsAt(OLDER), controlPlane);
  for (const worker of byHand) await script.addWorker(worker);
  for (const { name } of byHand) await controlPlane.shell(`${KUBECTL} taint node ${name} empty:NoSchedule`);
  await Promise.all([...ours, ...byHand].map(slowDown));
  await watchCordons(controlPlane);

  await stack.write(settingsAt(KUBERNETES_VERSION)).up();
  const releases = valueAt(devSettings(), ["sources", "kubernetes"]) as string;
  for (const worker of byHand) await upgradeByHand(controlPlane, worker, releases);
  await sleep(1000);
  const log = await controlPlane.shell(`cat ${WATCH_LOG}`);
  const outageOf = (workers: LabNode[]): number => median(workers.map((worker) => secondsCordoned(log, worker)));
  return [ratioOf("node-outage", 0.5, { work: outageOf(ours), baseline: outageOf(byHand) })];
}
