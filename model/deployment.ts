// What a stack's exported state says of its clusters.
import type { Contents } from "./bundle/delivery";
import type { Item } from "./bundle/fields";
import { type MirrorCredentials, type MirrorSpec, siteOf } from "./bundle/mirror";
import type { ClusterSpec } from "./cluster-spec";
import { BACKUP_FOLDER, type BackupConfig } from "./config/day-two";
import type { NodeMarks } from "./config/fields";
import { DEFAULT_RULES, type DisruptionRules } from "./config/kubernetes";
import type { Service } from "./config/offline";
import { type Sources, sourcesSchema } from "./config/sources";
import { outsideHostOf } from "./distributions/k3s";
import type { K3sSpec } from "./distributions/spec";
import { endpointUrl, k3sApiPort, outsideOf } from "./endpoint";
import { show, UserError } from "./errors";
import type { EtcdHosts } from "./etcd-hosts";
import type { HostSettings } from "./host-settings";
import type { ClusterAccess, KnownMachine, Machine, OtherMachine, SeenKeys, Trust } from "./machine";
import type { Listed } from "./members";
import { marksFor } from "./node-marks";
import { settingsOfNode } from "./node-tuning";
import { isTree, type Tree, valueAt } from "./objects";
import type { SeededImage, SeedTarget } from "./oci/seeded";
import type { CloudSelector } from "./openstack/credentials";
import type { PatchSource } from "./os/family";
import { UNFINISHED, unpacked } from "./stored-state";

export const SIGNATURE = "4dabf18193072939515e22adb298388d";

export interface Deployment {
  /** The cluster's. */
  name: string;
  /** As the stack file of the last good `up` had it. Absent for a cluster that is only patched. */
  version?: string;
  cluster: ClusterAccess;
  /** The API's URL for clients outside. Absent if they must go to a control plane itself. */
  endpoint?: string;
  /** PROJECT/STACK/NAME. */
  owner: string;
  machines: KnownMachine[];
  others: OtherMachine[];
  patchSource: PatchSource;
  rules: DisruptionRules;
  kubeadm?: KubeadmDeployment;
  airGap?: DeployedAirGap;
}

export interface DeployedMagnum {
  /** The component's. */
  name: string;
  cloud: CloudSelector;
  clusterId: string;
}

export interface DeployedAirGap {
  bundleId: string;
  /** Absent until this release's first `up` with the bundle at hand. */
  inventory?: Item[];
  mirror?: { machine: OtherMachine; bundleId: string; site: string; services: Service[] };
  /** The registry that has the bundle's images: the mirror's, or the site's own. */
  registry?: SeedTarget & { keys?: SeenKeys; images: SeededImage[] };
}

export interface KubeadmDeployment {
  spec: ClusterSpec;
  nodes: KubeadmNode[];
  rules: DisruptionRules;
  backupFolder: string;
  backup?: BackupConfig;
  etcd?: EtcdHosts;
}

export interface KubeadmNode {
  machine: KnownMachine;
  controlPlane: boolean;
  settings: HostSettings;
  marks: NodeMarks;
}

interface Resource {
  urn?: string;
  dependencies?: string[];
  type: string;
  id?: string;
  parent?: string;
  inputs?: Tree;
  outputs?: Tree;
}

/** The outputs of a cluster's Preflight or HostSurvey. */
interface Survey {
  owner: string;
  hosts: Record<string, Machine & { controlPlane?: boolean; isEtcd?: true }>;
  trust: Record<string, Trust>;
}

interface StoredMirror {
  machine: Machine;
  keys: SeenKeys;
  bundleId: string;
  spec: MirrorSpec;
  credentials: MirrorCredentials;
}

/** The kind of one of kubestead's own resources, from its type or URN. */
export const kindOf = (typeOrUrn: string): string | undefined =>
  /dynamic\/kubestead:(\w+)(?:::|$)/.exec(typeOrUrn)?.[1];

const reveal = (_key: string, value: unknown): unknown =>
  isTree(value) && SIGNATURE in value && typeof value.plaintext === "string"
    ? JSON.parse(value.plaintext, reveal)
    : value;

const ofKind = (resources: Resource[], ...kinds: string[]): Resource[] =>
  resources.filter(({ type }) => kinds.includes(kindOf(type) ?? ""));

/**
 * What the last good `up` gave a resource. Its outputs are stale after an edit that needed no update,
 * and its inputs can be ahead after an update that failed.
 */
function settingsOf({ inputs, outputs = {} }: Resource): Tree {
  return unpacked(inputs === undefined || outputs.drift === UNFINISHED ? outputs : inputs);
}

function machinesOf({ hosts, trust }: Survey, ofEtcd = false): KnownMachine[] {
  return Object.values(hosts)
    .filter(({ isEtcd = false }) => isEtcd === ofEtcd)
    .map(({ name, address, secondAddress, ssh }) => ({
      name,
      address,
      secondAddress,
      ssh,
      trust: trust[name] as Trust,
    }));
}

/** `own` are the resources of the cluster's component, and `ofNodes` the settings of a kind of its nodes' resources. */
function kubeadmOf(
  survey: Survey,
  settings: Tree,
  own: Resource[],
  ofNodes: (kind: string) => Tree[],
): KubeadmDeployment {
  // The first release kept them only with each host.
  const hostSettings = (settings.hostSettings ??
    ofNodes("HostPreparation").find(({ controlPlane }) => controlPlane)?.settings) as HostSettings;
  const listed = (ofKind(own, "Members").map(settingsOf)[0]?.nodes ?? {}) as Record<string, Listed>;
  // A state from before there were ledgers has a resource for each node.
  const marks = new Map([
    ...ofNodes("Member").map((each) => [valueAt(each, ["machine", "name"]), each.marks as NodeMarks] as const),
    ...Object.entries(listed).map(([name, node]) => [name, node.marks] as const),
  ]);
  const nodes = machinesOf(survey).map((machine): KubeadmNode => {
    const controlPlane = survey.hosts[machine.name]?.controlPlane ?? false;
    const role = controlPlane ? "control-plane" : "worker";
    return {
      machine,
      controlPlane,
      settings: settingsOfNode(hostSettings, { name: machine.name, controlPlane }),
      marks: marks.get(machine.name) ?? marksFor(role, { labels: {}, taints: [] }),
    };
  });
  const [schedule] = ofKind(own, "BackupSchedule").map(settingsOf);
  const folder = valueAt(schedule, ["backup", "folder"]) ?? settings.backupFolder ?? BACKUP_FOLDER;
  const [etcd] = ofKind(own, "Etcd").map(settingsOf) as Partial<EtcdHosts>[];
  const etcdHosts = Object.fromEntries(machinesOf(survey, true).map((machine) => [machine.name, machine]));
  return {
    etcd: etcd && ({ ...etcd, hosts: etcdHosts } as EtcdHosts),
    spec: settings.spec as ClusterSpec,
    nodes,
    rules: { ...DEFAULT_RULES, ...(settings.rules as DisruptionRules | undefined) },
    backupFolder: folder as string,
    backup: schedule?.backup as BackupConfig | undefined,
  };
}

/** The hosts are checked after their bundle. */
function airGapOf(checked: Resource, all: Resource[]): DeployedAirGap | undefined {
  const check = ofKind(all, "BundleCheck").find(({ urn = "" }) => checked.dependencies?.includes(urn));
  if (check === undefined) return undefined;
  const own = all.filter(({ parent }) => parent === check.parent);
  const { contents, inventory } = settingsOf(check) as { contents: Contents; inventory?: string };
  // While the mirror moves, the new one comes first.
  const [mirror] = ofKind(own, "Mirror").map(({ outputs }) => outputs as unknown as StoredMirror);
  const [seed] = ofKind(all, "RegistrySeed").filter(({ parent }) => own.some(({ urn }) => urn === parent));
  return {
    bundleId: contents.id,
    inventory: inventory ? (JSON.parse(inventory) as Item[]) : undefined,
    mirror: mirror && {
      machine: { ...mirror.machine, keys: mirror.keys },
      bundleId: mirror.bundleId,
      site: siteOf(mirror.credentials),
      services: mirror.spec.services,
    },
    registry: seed?.outputs as DeployedAirGap["registry"],
  };
}

function othersOf(own: Resource[]): OtherMachine[] {
  const outputs = ofKind(own, "OtherMachines")[0]?.outputs ?? {};
  const { machines = {}, keys = {} } = outputs as {
    machines?: Record<string, Machine>;
    keys?: Record<string, SeenKeys>;
  };
  return Object.values(machines).map((machine) => ({ ...machine, keys: keys[machine.name] }));
}

function kubeadmEndpoint({ endpoint, publicAddress }: ClusterSpec): string | undefined {
  const outside = outsideOf(endpoint);
  return outside && endpointUrl({ ...outside, host: publicAddress ?? outside.host });
}

function k3sEndpoint(k3s: K3sSpec): string | undefined {
  const host = outsideHostOf(k3s);
  return host && endpointUrl({ host, port: k3sApiPort(k3s) });
}

/** Undefined until the cluster that these hosts were checked for has been made. */
function deploymentOf(checked: Resource, all: Resource[]): Deployment | undefined {
  const own = all.filter(({ parent }) => parent === checked.parent);
  const [whole] = ofKind(own, "ClusterInit", "DistributionCluster", "ExistingCluster");
  if (whole === undefined) return undefined;
  const [rollout = whole] = ofKind(own, "Rollout");
  const settings = settingsOf(rollout);
  const survey = unpacked(checked.outputs ?? {}) as unknown as Survey;
  const cluster = {
    ...(settingsOf(whole).cluster as ClusterAccess),
    authority: unpacked(whole.outputs ?? {}).authority as string | undefined,
  };

  // A node's resources are children of its machine, wherever the program has put that.
  const ofNodes = (kind: string): Tree[] =>
    ofKind(all, kind)
      .map(settingsOf)
      .filter((each) => valueAt(each, ["cluster", "id"]) === cluster.id);
  const kubeadm = kindOf(whole.type) === "ClusterInit" ? kubeadmOf(survey, settings, own, ofNodes) : undefined;
  if (kubeadm !== undefined) {
    // Preflight has the newest logins and host keys, even when the rest of its run failed.
    const controlPlanes = kubeadm.nodes.filter(({ controlPlane }) => controlPlane);
    cluster.controlPlanes = Object.fromEntries(controlPlanes.map(({ machine }) => [machine.name, machine]));
  }

  const [patched] = ofKind(own, "Patching").map(settingsOf);
  const sources = kubeadm?.nodes[0]?.settings.sources ?? valueAt(settings, ["spec", "sources"]) ?? patched?.sources;
  const airGap = airGapOf(checked, all);
  const k3s = valueAt(settings, ["spec", "k3s"]) as K3sSpec | undefined;
  return {
    owner: survey.owner,
    name: survey.owner.split("/").slice(2).join("/"),
    version: valueAt(settings, ["spec", "version"]) as string | undefined,
    cluster,
    endpoint: kubeadm ? kubeadmEndpoint(kubeadm.spec) : k3s && k3sEndpoint(k3s),
    kubeadm,
    airGap,
    machines: machinesOf(survey),
    others: othersOf(own),
    rules: { ...DEFAULT_RULES, ...((settings.rules ?? patched?.rules) as DisruptionRules | undefined) },
    patchSource: {
      sources: (sources as Sources | undefined) ?? sourcesSchema.parse({}),
      // What is pending does not depend on what patching is told to leave.
      hold: [],
      securityOnly: false,
      ownsRuntime: kubeadm !== undefined,
      bundleId: airGap?.mirror?.services.includes("apt") ? airGap.mirror.bundleId : undefined,
    },
  };
}

const resourcesIn = (exported: string): Resource[] =>
  (valueAt(JSON.parse(exported, reveal), ["deployment", "resources"]) ?? []) as Resource[];

/** Reads `pulumi stack export --show-secrets`. A program can have several clusters. */
export function readDeployments(exported: string): Deployment[] {
  const resources = resourcesIn(exported);
  return ofKind(resources, "Preflight", "HostSurvey").flatMap((checked) => deploymentOf(checked, resources) ?? []);
}

export const readMagnumClusters = (exported: string): DeployedMagnum[] =>
  ofKind(resourcesIn(exported), "MagnumAccess").map(({ urn = "", outputs = {} }) => ({
    name: urn.replace(/.*::/, ""),
    cloud: outputs.cloud as CloudSelector,
    clusterId: outputs.clusterId as string,
  }));

/** Its nodes and its etcd hosts. */
export const clusterHostsOf = ({ machines, kubeadm }: Deployment): KnownMachine[] => [
  ...machines,
  ...Object.values(kubeadm?.etcd?.hosts ?? {}),
];

/** The cluster of that name, or else the only one. */
export function chooseDeployment<Found extends { name: string }>(deployments: Found[], name?: string): Found {
  if (deployments.length === 0)
    throw new UserError("This stack has no cluster whose nodes kubestead logs in to. Has `pulumi up` run?");
  const [chosen, ...others] = deployments.filter((each) => name === undefined || each.name === name);
  if (chosen !== undefined && others.length === 0) return chosen;
  const problem = chosen === undefined ? `no cluster ${show(name)}` : "several clusters";
  const names = deployments.map((each) => each.name).join(", ");
  throw new UserError(`This stack has ${problem}. Give --cluster with one of: ${names}.`);
}
