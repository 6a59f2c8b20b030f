// Brings a running kubeadm cluster to a new version or new settings.
import { setTimeout as sleep } from "node:timers/promises";
import { step } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { hostSettingsFor } from "../../../model/cluster-plan";
import { credentialsIn } from "../../../model/config/sources";
import { bulleted, UserError } from "../../../model/errors";
import { keyedLines } from "../../../model/host-facts";
import { isReady } from "../../../model/kubernetes-objects";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import type { AspectName } from "../../../model/plan/aspects";
import { snapshotOf } from "../../../model/plan/snapshot";
import { encrypts } from "../../../model/plan/rollout";
import { initConfig, kubeadmFiles } from "../../../model/render/kubeadm";
import type { Script } from "../../../model/scripts/shell";
import { phasesScript, RESTART_KUBELET, stageScript, upgradeNodeScript } from "../../../model/scripts/upgrade";
import { whyNoUpgrade } from "../../../model/versions";
import { awaitDaemonSet } from "../../cluster/daemon-set";
import { forAll } from "../../concurrency";
import { whyEtcdAils } from "../../datastore/etcd-members";
import type { Sign } from "../../disruption/disruption";
import type { ManagedCluster, NodeChange, Roll } from "../distribution";
import { beginEncryption, finishEncryption, refuseLossOfKey } from "./encryption";
import { takeEtcdSteps, whyNotOwnEtcd } from "./etcd-steps";
import { restartKubeProxy } from "./kube-proxy";
import { adjust, prepare } from "./prepare";
import { liveVersion } from "./record";

type Cluster = ManagedCluster<KubeadmSettings>;

const DOWNLOADS_AT_ONCE = 8;
/** Until its kubelet has looked at the containers again, a node shows the health that it had before. */
const NOTICE_MS = 5000;
const API_SERVER_NAMES = "kubernetes.kubeadm.cluster.apiServer.certSANs";

const isEdited = ({ edits }: Roll, name: AspectName): boolean => edits.some(({ aspect }) => aspect.name === name);
const upgrades = ({ aspects }: NodeChange): boolean => aspects.includes("version");
const needsKubeadm = ({ aspects }: NodeChange): boolean =>
  aspects.some((aspect) => ["version", "kubelet", "controlPlane"].includes(aspect));
const startsEncrypting = ({ settings }: Cluster, roll: Roll): boolean =>
  settings.spec.encryptSecrets === true && !encrypts(roll.baseline.snapshot) && isEdited(roll, "controlPlane");

function runOn({ settings }: Cluster, machine: KnownMachine, doing: string, script: Script): Promise<string> {
  return Host.of(machine).run(doing, script, { seconds: 3600, secrets: credentialsIn(settings.hostSettings.sources) });
}

/** Only `kubeadm upgrade apply` may move the version that the cluster has stored. */
async function runPhases(cluster: Cluster, phases: string[][]): Promise<void> {
  const { spec } = cluster.settings;
  const { machine } = await cluster.link.server();
  const files = kubeadmFiles({ ...spec, version: await liveVersion(cluster.link) }, machine);
  await runOn(cluster, machine, "storing the new settings", phasesScript(spec.version, files, phases));
}

export async function checkRoll(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, disruptor, settings } = cluster;
  if (isEdited(roll, "controlPlane") && !settings.spec.encryptSecrets) await refuseLossOfKey(roll);
  const due = roll.changes.filter(needsKubeadm);
  if (due.length === 0 && !isEdited(roll, "version")) return;

  const leftOut = await disruptor.leftOut();
  const down = due.filter(({ node }) => !isReady(node.object) && !leftOut.includes(node.name));
  const problems = [
    whyNoUpgrade(await liveVersion(link), settings.spec.version),
    leftOut.length > 0 || due.length === 0 ? undefined : await whyEtcdAils(link),
    leftOut.length === 0 && isEdited(roll, "controlPlane") ? await whyNotOwnEtcd(cluster, roll) : undefined,
    ...down.map(({ node }) => `${node.name} is not Ready. Repair or remove it first.`),
  ].filter((problem) => problem !== undefined);
  if (problems.length > 0)
    throw new UserError(`The cluster is not fit for the change, and none was made:\n${bulleted(problems)}`);
}

export async function beginRoll(cluster: Cluster, roll: Roll): Promise<void> {
  const { spec, hostSettings } = cluster.settings;
  const stage = ({ node: { machine, controlPlane } }: NodeChange): Promise<string> => {
    const config = initConfig(spec, { ...machine, controlPlane: true, taints: [] });
    return runOn(cluster, machine, "fetching the new version", stageScript(hostSettings, controlPlane, config));
  };
  const upgrading = roll.changes.filter(upgrades);
  if (upgrading.length > 0)
    await step(spec.name, `fetching ${spec.version} to every node`, () => forAll(upgrading, stage, DOWNLOADS_AT_ONCE));
  if (!roll.hasBegun && upgrading.some(({ node }) => node.controlPlane)) await takeEtcdSteps(cluster, roll);
  if (startsEncrypting(cluster, roll)) await beginEncryption(roll.controlPlanes);

  // kubeadm renders each node's files from what is stored in the cluster.
  const phases = [
    ...(isEdited(roll, "controlPlane") ? [["upload-config", "kubeadm"]] : []),
    ...(isEdited(roll, "kubelet") ? [["upload-config", "kubelet"]] : []),
  ];
  if (phases.length > 0) await runPhases(cluster, phases);
}

async function runKubeadmUpgrade(cluster: Cluster, change: NodeChange, { baseline }: Roll): Promise<void> {
  const { spec } = cluster.settings;
  const { name, machine, controlPlane } = change.node;
  const oldNames = baseline.snapshot.aspects.controlPlane?.[API_SERVER_NAMES];
  const newNames = snapshotOf(cluster.settings).aspects.controlPlane?.[API_SERVER_NAMES];
  const script = upgradeNodeScript({
    ...kubeadmFiles(spec, machine),
    spec,
    isFirst: controlPlane && (await liveVersion(cluster.link)) !== spec.version,
    renamesApiServer: controlPlane && oldNames !== newNames,
    keepsKubeProxy: !upgrades(change),
  });
  const doing = upgrades(change) ? `upgrading to ${spec.version}` : "applying the new settings";
  await cluster.disruptor.awaitSpareVote(change.node);
  await step(name, doing, () => runOn(cluster, machine, "kubeadm upgrade", script));
}

export async function applyChange(cluster: Cluster, change: NodeChange, roll: Roll): Promise<Sign> {
  const { link, settings } = cluster;
  const { machine, controlPlane } = change.node;
  const hostSettings = hostSettingsFor(settings, controlPlane ? "both" : "worker");
  if (needsKubeadm(change)) await runKubeadmUpgrade(cluster, change, roll);

  if (change.loss === "pods") {
    await prepare(machine, link.access.id, hostSettings);
    const found = keyedLines(await runOn(cluster, machine, "restarting kubelet", RESTART_KUBELET));
    return { kubeletVersion: `v${settings.spec.version}.`, reportedAfter: found("stopped")[0] };
  }
  if (change.aspects.includes("runtimeEnvironment")) {
    await prepare(machine, link.access.id, hostSettings);
    await sleep(NOTICE_MS);
  } else if (change.aspects.includes("host")) await adjust(machine, hostSettings);
  return {};
}

export async function endRoll(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, settings, rules } = cluster;
  if (startsEncrypting(cluster, roll)) await finishEncryption(cluster, roll);
  const proxyEdit = roll.edits.find(({ aspect }) => aspect.name === "kubeProxy");
  if (proxyEdit !== undefined)
    await restartKubeProxy(link.api, settings.spec, proxyEdit, () => runPhases(cluster, [["addon", "kube-proxy"]]));
  if (proxyEdit !== undefined || isEdited(roll, "version"))
    await awaitDaemonSet(link.api, "kube-proxy", rules.timeoutSeconds);
}
