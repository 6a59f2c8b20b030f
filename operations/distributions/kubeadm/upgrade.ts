// Brings a running kubeadm cluster to a new version or new settings.
import { setTimeout as sleep } from "node:timers/promises";
import { step } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { ignoredByContainerd, type Inheritance, withInheritance } from "../../../model/adoption/inheritance";
import { credentialsIn } from "../../../model/config/sources";
import { endpointUrl } from "../../../model/endpoint";
import { bulleted, UserError } from "../../../model/errors";
import { hasExternalEtcd } from "../../../model/etcd";
import { keyedLines } from "../../../model/host-facts";
import { isReady } from "../../../model/kubernetes-objects";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { type AspectName, kindOfAspect } from "../../../model/plan/aspects";
import { snapshotOf } from "../../../model/plan/snapshot";
import { encrypts, ETCD_MOVE_BEGUN } from "../../../model/plan/rollout";
import { initConfig, kubeadmFiles } from "../../../model/render/kubeadm";
import { useEndpointScript } from "../../../model/scripts/local-proxy";
import type { Script } from "../../../model/scripts/shell";
import {
  apiCertificateScript,
  restartKubeletScript,
  stageProgramsScript,
  stageScript,
  upgradeNodeScript,
} from "../../../model/scripts/upgrade";
import { whyNoUpgrade } from "../../../model/versions";
import { awaitDaemonSet } from "../../cluster/daemon-set";
import { DOWNLOADS_AT_ONCE, forAll } from "../../concurrency";
import { whyEtcdIsUnhealthy } from "../../datastore/etcd-members";
import type { ExpectedStatus } from "../../disruption/disruption";
import { upgradeEtcdHosts } from "../../etcd-hosts/upgrade";
import type { ManagedCluster, NodeChange, Roll } from "../distribution";
import { finishRotation } from "./authorities";
import { beginEncryption, finishEncryption, refuseLossOfKey, rotateKey, writesEverywhere } from "./encryption";
import { hasMoveBegun, moveEtcdToPods, whyEtcdCannotMove } from "./etcd-move";
import { takeEtcdSteps, whyNotOwnEtcd } from "./etcd-steps";
import { inherit, isAdoptedCluster, ofNode, recordPatterns, storedInheritance } from "./inheritance";
import { restartKubeProxy } from "./kube-proxy";
import { adjust, prepareAs, updateLocalProxy } from "./prepare";
import { liveVersion } from "./record";
import { previousOf, storeEndpoint, storeKubeProxy, storeSettings } from "./stored-settings";
import { refuseNewUnknownFlags } from "./upgrade-checks";

type Cluster = ManagedCluster<KubeadmSettings>;

/** Until its kubelet has looked at the containers again, a node shows the health that it had before. */
const NOTICE_MS = 5000;
const API_SERVER_NAMES = "kubernetes.kubeadm.cluster.apiServer.certSANs";

const isEdited = ({ edits }: Roll, name: AspectName): boolean => edits.some(({ aspect }) => aspect.name === name);
const has = ({ aspects }: NodeChange, ...kinds: AspectName[]): boolean =>
  aspects.some((name) => kinds.includes(kindOfAspect(name)));
const upgrades = (change: NodeChange): boolean => has(change, "version");
/** An adopted node's kubelet does not run on what kubeadm writes. */
const needsKubeadm = (change: NodeChange): boolean =>
  has(change, "version", "controlPlane") || (has(change, "kubelet") && !change.presence.isAdopted);
const rewritesRuntime = (change: NodeChange): boolean => change.loss === "pods" || has(change, "runtimeEnvironment");
const movesEtcd = ({ settings }: Cluster, roll: Roll): boolean =>
  isEdited(roll, "etcd") && !hasExternalEtcd(settings.spec);

/** A stack that has taken back a cluster whose state was lost may want what its hosts do not have yet. */
const startsEncrypting = async ({ settings }: Cluster, roll: Roll): Promise<boolean> =>
  settings.spec.encryptSecrets === true &&
  isEdited(roll, "controlPlane") &&
  (!encrypts(roll.baseline.snapshot) || !(await writesEverywhere(roll)));

function runOn({ settings }: Cluster, machine: KnownMachine, doing: string, script: Script): Promise<string> {
  return Host.of(machine).run(doing, script, { seconds: 3600, secrets: credentialsIn(settings.hostSettings.sources) });
}

export async function checkRoll(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, disruptor, settings } = cluster;
  if (isEdited(roll, "controlPlane") && !settings.spec.encryptSecrets) await refuseLossOfKey(roll);
  if (isEdited(roll, "etcd") && hasExternalEtcd(settings.spec) && (await hasMoveBegun(roll)))
    throw new UserError(ETCD_MOVE_BEGUN);
  const due = roll.changes.filter((change) => needsKubeadm(change) || has(change, "kubelet"));
  if (due.length === 0 && !isEdited(roll, "version")) return;

  const leftOut = await disruptor.leftOut();
  const down = due.filter(({ node }) => !isReady(node.object) && !leftOut.includes(node.name));
  const problems = [
    whyNoUpgrade(await liveVersion(link), settings.spec.version),
    leftOut.length > 0 || due.length === 0 ? undefined : await whyEtcdIsUnhealthy(link),
    leftOut.length === 0 && isEdited(roll, "controlPlane") ? await whyNotOwnEtcd(cluster, roll) : undefined,
    ...(movesEtcd(cluster, roll) ? await whyEtcdCannotMove(cluster, roll) : []),
    ...down.map(({ node }) => `${node.name} is not Ready. Repair or remove it first.`),
  ].filter((problem) => problem !== undefined);
  if (problems.length > 0)
    throw new UserError(`The cluster is not fit for the change, and none was made:\n${bulleted(problems)}`);
}

/** Reads what the adopted nodes have, before anything rewrites it. */
async function readInheritances(
  { link, settings }: Cluster,
  roll: Roll,
): Promise<Map<string, Inheritance | undefined>> {
  const changes = new Map(roll.changes.map((change) => [change.node.name, change]));
  const found = await forAll(roll.adopted, async (node) => {
    const change = changes.get(node.name);
    const inheritance = await inherit(
      node.machine,
      ofNode(previousOf(roll), node),
      change !== undefined && rewritesRuntime(change),
    );
    const own = inheritance && withInheritance(ofNode(settings, node).hostSettings, inheritance);
    const problems = own
      ? [...ignoredByContainerd(inheritance, own)]
      : ["its kubelet or containerd is stopped. Start them"];
    return { node, inheritance, problems: change ? problems.map((problem) => `${node.name}: ${problem}.`) : [] };
  });
  const problems = found.flatMap((each) => each.problems);
  if (problems.length > 0)
    throw new UserError(`The change cannot reach every node, and none was made:\n${bulleted(problems)}`);
  const workers = found.flatMap(({ node, inheritance }) =>
    inheritance && !inheritance.isCopy && !node.controlPlane ? [inheritance] : [],
  );
  await recordPatterns(link, settings, workers);
  return new Map(found.map(({ node, inheritance }) => [node.name, inheritance]));
}

/** To every node that is to be drained, before the first is. So a download that fails costs no drain. */
async function fetchAhead(
  cluster: Cluster,
  { changes }: Roll,
  inheritances: Map<string, Inheritance | undefined>,
): Promise<void> {
  const { spec } = cluster.settings;
  const fetchTo = (change: NodeChange): Promise<string> => {
    const { name, machine, controlPlane } = change.node;
    const { hostSettings } = ofNode(cluster.settings, change.node);
    const inheritance = inheritances.get(name);
    const own = inheritance ? withInheritance(hostSettings, inheritance) : hostSettings;
    if (!has(change, "version", "controlPlane"))
      return runOn(cluster, machine, "fetching its programs", stageProgramsScript(own));
    const config = initConfig(spec, { ...machine, controlPlane: true, taints: [] });
    return runOn(cluster, machine, "fetching the new version", stageScript(own, controlPlane, config));
  };
  const due = changes.filter(({ loss }) => loss === "pods");
  const doing = `fetching ${due.some(upgrades) ? spec.version : "what the change needs"} to every node`;
  if (due.length > 0) await step(spec.name, doing, () => forAll(due, fetchTo, DOWNLOADS_AT_ONCE));
}

export async function beginRoll(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, settings } = cluster;
  const { spec } = settings;
  const inheritances = await readInheritances(cluster, roll);
  const rotation = roll.edits.find(({ aspect }) => aspect.name === "authorities");
  if (rotation !== undefined) await finishRotation(cluster, roll, rotation.isChanged);
  if (!roll.skippedChecks.includes("flags")) await refuseNewUnknownFlags(link, settings, previousOf(roll));
  await fetchAhead(cluster, roll, inheritances);
  const upgrading = roll.changes.filter(upgrades);
  if (movesEtcd(cluster, roll)) await moveEtcdToPods(cluster, roll);
  if (!roll.hasBegun && upgrading.some(({ node }) => node.controlPlane)) await takeEtcdSteps(cluster, roll);
  if (spec.hasEtcdHosts && isEdited(roll, "version") && upgrading.some(({ node }) => node.controlPlane))
    await upgradeEtcdHosts(cluster, roll);
  if (await startsEncrypting(cluster, roll)) await beginEncryption(roll.controlPlanes, spec);
  if (isEdited(roll, "endpoint")) await openToLocalProxies(cluster, roll);
  if (roll.edits.length > 0 && (isEdited(roll, "endpoint") || (await isAdoptedCluster(link))))
    await storeEndpoint(cluster);

  const phases = [
    ...(isEdited(roll, "controlPlane") || isEdited(roll, "endpoint") ? [["upload-config", "kubeadm"]] : []),
    ...(isEdited(roll, "kubelet") ? [["upload-config", "kubelet"]] : []),
  ];
  if (phases.length > 0) await storeSettings(cluster, roll, phases);
}

/** Every node must have its proxy, and every API server its new name, before the first is used. Nothing restarts. */
async function openToLocalProxies(cluster: Cluster, { nodes, controlPlanes }: Roll): Promise<void> {
  const spec = { ...cluster.settings.spec, version: await liveVersion(cluster.link) };
  for (const { machine } of controlPlanes)
    await runOn(cluster, machine, "making its new certificate", apiCertificateScript(kubeadmFiles(spec, machine)));
  await forAll(
    nodes,
    (node) => updateLocalProxy(node.machine, ofNode(cluster.settings, node).hostSettings),
    DOWNLOADS_AT_ONCE,
  );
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
    keepsKubeletConfig: !upgrades(change) && change.presence.isAdopted === true,
  });
  const doing = upgrades(change) ? `upgrading to ${spec.version}` : "applying the new settings";
  await cluster.disruptor.awaitSpareVote(change.node);
  await step(name, doing, () => runOn(cluster, machine, "kubeadm upgrade", script));
}

export async function applyChange(cluster: Cluster, change: NodeChange, roll: Roll): Promise<ExpectedStatus> {
  const { link } = cluster;
  const { machine } = change.node;
  const settings = ofNode(cluster.settings, change.node);
  const { spec, hostSettings } = settings;
  const inheritance = change.presence.isAdopted ? await storedInheritance(machine) : undefined;
  if (has(change, "endpoint"))
    await runOn(
      cluster,
      machine,
      "moving to its proxy",
      useEndpointScript(endpointUrl(spec.endpoint), machine.address),
    );
  if (needsKubeadm(change)) await runKubeadmUpgrade(cluster, change, roll);

  if (rewritesRuntime(change)) await prepareAs(machine, link.access.id, settings, inheritance);
  else {
    if (has(change, "host", "ownHost"))
      await adjust(machine, inheritance ? withInheritance(hostSettings, inheritance) : hostSettings);
    if (has(change, "localProxy")) await updateLocalProxy(machine, hostSettings);
  }
  if (change.loss === "pods") {
    const reported = change.node.object.status?.nodeInfo?.kubeletVersion;
    const script = restartKubeletScript(reported !== undefined && reported !== `v${spec.version}`);
    const found = keyedLines(await runOn(cluster, machine, "restarting kubelet", script));
    return { kubeletVersion: `v${spec.version}.`, reportedAfter: found("stopped")[0] };
  }
  if (has(change, "runtimeEnvironment", "endpoint")) await sleep(NOTICE_MS);
  return {};
}

/** Programs are not put back, and nor is what the control planes have been given. */
export function takenBack(wanted: KubeadmSettings, previous: KubeadmSettings): KubeadmSettings {
  const patchesOf = ({ spec }: KubeadmSettings, ofKubelet: boolean): [string, unknown][] =>
    Object.entries(spec.kubeadm.patches ?? {}).filter(
      ([name]) => name.startsWith("kubeletconfiguration") === ofKubelet,
    );
  const patches = [...patchesOf(wanted, false), ...patchesOf(previous, true)];
  const { localProxy, containerd, crictlVersion } = wanted.hostSettings;
  return {
    spec: {
      ...wanted.spec,
      kubelet: previous.spec.kubelet,
      kubeadm: { ...wanted.spec.kubeadm, patches: patches.length > 0 ? Object.fromEntries(patches) : undefined },
    },
    hostSettings: {
      ...previous.hostSettings,
      localProxy,
      crictlVersion,
      containerd: { ...containerd, config: previous.hostSettings.containerd.config },
    },
  };
}

export async function endRoll(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, settings, rules } = cluster;
  if (await startsEncrypting(cluster, roll)) await finishEncryption(cluster, roll);
  if (isEdited(roll, "encryptionKey") && settings.spec.encryptSecrets) await rotateKey(cluster, roll);
  const proxyEdits = roll.edits.filter(({ aspect }) => aspect.name === "kubeProxy" || aspect.name === "endpoint");
  if (proxyEdits.length > 0) {
    const { kubeProxy, kubeadm } = previousOf(roll).spec;
    await restartKubeProxy(cluster, settings.spec, roll, {
      isChanged: proxyEdits.some(({ isChanged }) => isChanged),
      store: () => storeKubeProxy(cluster, roll, settings.spec),
      restore: () =>
        storeKubeProxy(cluster, roll, {
          ...settings.spec,
          kubeProxy,
          kubeadm: { ...settings.spec.kubeadm, patches: kubeadm.patches },
        }),
    });
  }
  if (proxyEdits.length > 0 || isEdited(roll, "version"))
    await awaitDaemonSet(link.api, "kube-proxy", rules.timeoutSeconds);
}
