// Keeps what the nodes of an adopted cluster have beyond the stack file, and hands it on to new ones.
import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { Host } from "../../../clients/ssh/host";
import { withRecordedName } from "../../../model/adoption/agreement";
import { copyFor, type Inheritance, inheritanceOf, parseInheritance } from "../../../model/adoption/inheritance";
import { withoutNamed } from "../../../model/adoption/trees";
import { type ClusterSpec, nodePrefixOf } from "../../../model/cluster-spec";
import { UserError } from "../../../model/errors";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { poolOf, settingsOfNode } from "../../../model/node-tuning";
import { merge, type Tree, valueAt } from "../../../model/objects";
import { extraArgsOf, maskSizeFlags } from "../../../model/render/kubeadm";
import { copyScript, inheritScript, READ_INHERITANCE } from "../../../model/scripts/inheritance";
import { surveyNode } from "../../adoption/survey";
import type { Entrant } from "../distribution";
import { nodeState } from "./node-state";
import { liveConfiguration, recorded } from "./record";

const SYSTEM = "/api/v1/namespaces/kube-system";
const RECORDS = "kubestead-adopted-settings";

interface NodeHost {
  machine: KnownMachine;
  controlPlane: boolean;
}

/** With one node's own `hostSettings`. */
export const ofNode = (settings: KubeadmSettings, { machine: { name }, controlPlane }: NodeHost): KubeadmSettings => ({
  spec: settings.spec,
  hostSettings: settingsOfNode(settings.hostSettings, { name, controlPlane }),
});

export const isAdoptedCluster = async (link: ClusterLink): Promise<boolean> =>
  link.access.isAdopted ?? (await nodeState((await link.server()).machine)).isAdopted === true;

/** Undefined on a node that kubestead has laid out in its own way. */
export async function storedInheritance(machine: KnownMachine): Promise<Inheritance | undefined> {
  const text = await Host.of(machine).run("reading what it was adopted with", READ_INHERITANCE);
  return text === "" ? undefined : parseInheritance(text);
}

/**
 * Reads an adopted node, and stores on it what it has beyond `running`, the settings that it runs with. Until `fixes`,
 * others may still edit its files, so it is read again each time. Undefined if it is stopped and was never read.
 */
export async function inherit(
  machine: KnownMachine,
  running: KubeadmSettings,
  fixes: boolean,
): Promise<Inheritance | undefined> {
  const stored = await storedInheritance(machine);
  if (stored?.isFixed) return stored;
  const survey = await surveyNode(machine);
  const found = inheritanceOf(survey, machine, running) ?? stored;
  if (found === undefined) return undefined;
  const inheritance = { ...found, isFixed: fixes || undefined };
  await Host.of(machine).run(
    "noting what it has",
    inheritScript(inheritance, running.hostSettings, survey.containerd?.version ?? ""),
  );
  return inheritance;
}

const patternName = (pool?: string): string => ["kubestead-pattern", pool].filter(Boolean).join(".");

/** The first worker of each pool is what later ones are made like, even once it has gone. It can hold a registry's login. */
export async function recordPatterns(
  { api }: ClusterLink,
  { hostSettings }: KubeadmSettings,
  workers: Inheritance[],
): Promise<void> {
  const poolOfWorker = ({ of }: Inheritance): string | undefined => poolOf(hostSettings.groups, of.name);
  const plainFirst = workers.toSorted(
    (a, b) => Number(poolOfWorker(a) !== undefined) - Number(poolOfWorker(b) !== undefined),
  );
  const patterns = new Map(
    plainFirst
      .toReversed()
      .flatMap((worker) => [patternName(), patternName(poolOfWorker(worker))].map((name) => [name, worker] as const)),
  );
  for (const [name, pattern] of patterns) {
    if ((await api.find(`${SYSTEM}/secrets/${name}`)) !== undefined) continue;
    const data = { pattern: Buffer.from(JSON.stringify(pattern)).toString("base64") };
    await api.apply({ apiVersion: "v1", kind: "Secret", metadata: { name, namespace: "kube-system" }, data });
  }
}

async function recordedPattern({ api }: ClusterLink, pool?: string): Promise<Inheritance | undefined> {
  const base64 = valueAt(await api.find(`${SYSTEM}/secrets/${patternName(pool)}`), ["data", "pattern"]);
  return typeof base64 === "string" ? parseInheritance(Buffer.from(base64, "base64").toString()) : undefined;
}

/** A control plane's files can hold keys, so they come straight from a peer, and as they are now. */
async function patternFromPeer(link: ClusterLink, settings: KubeadmSettings): Promise<Inheritance | undefined> {
  const { machine } = await link.server();
  if (!(await nodeState(machine)).isAdopted) return undefined;
  const pattern = await inherit(machine, ofNode(settings, { machine, controlPlane: true }), false);
  if (pattern === undefined)
    throw new UserError(`${machine.name}: its kubelet or containerd is stopped, so no node can be made like it.`);
  return { ...pattern, files: (await surveyNode(machine)).files };
}

/** Makes `pattern` what a host that is no node yet has inherited. */
export async function copyInheritance(
  pattern: Inheritance,
  spec: ClusterSpec,
  entrant: Omit<Entrant, "isReplacement">,
  isSameRole: boolean,
): Promise<Inheritance> {
  const { machine, controlPlane, taints } = entrant;
  const joinFlags = extraArgsOf({ extraArgs: valueAt(spec.kubeadm.join, ["nodeRegistration", "kubeletExtraArgs"]) });
  const copy = copyFor(pattern, { ...machine, controlPlane, taints }, joinFlags, isSameRole);
  await Host.of(machine).run("making it like its pool", copyScript(copy));
  return copy;
}

/** That of its pool, or else that of the workers with no pool. */
async function workerPattern(
  link: ClusterLink,
  settings: KubeadmSettings,
  name: string,
): Promise<Inheritance | undefined> {
  const pool = poolOf(settings.hostSettings.groups, name);
  const ofPool = pool === undefined ? undefined : await recordedPattern(link, pool);
  return ofPool ?? recordedPattern(link);
}

/** For a host that is about to join. Undefined in a cluster that kubestead has built. */
export async function inheritanceToJoinWith(
  link: ClusterLink,
  settings: KubeadmSettings,
  entrant: Entrant,
  wasNode: boolean,
): Promise<Inheritance | undefined> {
  const { machine, controlPlane } = entrant;
  const own = wasNode ? await inherit(machine, ofNode(settings, entrant), true) : undefined;
  if (own !== undefined) return own;
  const ofWorkers = controlPlane ? undefined : await workerPattern(link, settings, machine.name);
  const pattern = ofWorkers ?? (await patternFromPeer(link, settings));
  return pattern && copyInheritance(pattern, settings.spec, entrant, controlPlane || ofWorkers !== undefined);
}

/** What the cluster's records of the kubelet and kube-proxy had beyond the stack file, before the first edit of either. */
async function inheritedRecords(
  link: ClusterLink,
  running: ClusterSpec,
): Promise<Record<"kubelet" | "kubeProxy", Tree>> {
  const stored = valueAt(await link.api.find(`${SYSTEM}/configmaps/${RECORDS}`), ["data", "v1"]);
  if (typeof stored === "string") return JSON.parse(stored) as Record<"kubelet" | "kubeProxy", Tree>;
  const records = {
    kubelet: withoutNamed((await recorded(link, "kubelet")) ?? {}, running.kubelet),
    kubeProxy: withoutNamed((await recorded(link, "kubeProxy")) ?? {}, running.kubeProxy),
  };
  const metadata = { name: RECORDS, namespace: "kube-system" };
  await link.api.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { v1: JSON.stringify(records) } });
  return records;
}

/** `spec` on top of what an adopted cluster's records have had all along. */
export async function withInheritedRecords(
  link: ClusterLink,
  spec: ClusterSpec,
  running: ClusterSpec,
): Promise<ClusterSpec> {
  const live = await liveConfiguration(link);
  const { kubelet, kubeProxy } = await inheritedRecords(link, running);
  const flags = extraArgsOf(live, "controllerManager");
  const hasDefaultMasks = spec.nodeCidrPrefix === 24 && nodePrefixOf(spec, "IPv6") === 64;
  return {
    ...withRecordedName(spec, live),
    kubelet: merge(kubelet, spec.kubelet),
    kubeProxy: merge(kubeProxy, spec.kubeProxy),
    stopsAtOnce: !("shutdown-delay-duration" in extraArgsOf(live, "apiServer")),
    keepsMaskSize: hasDefaultMasks && !maskSizeFlags(spec.podCidr).some(({ name }) => name in flags),
  };
}
