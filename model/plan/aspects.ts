// The settings that are rolled out to running nodes, and what each costs. A setting that is not here costs no node anything.
import type { ClusterSpec } from "../cluster-spec";
import type { DistributionSpec } from "../distributions/spec";
import { formatPath } from "../errors";
import type { HostSettings } from "../host-settings";
import { isTree, shortDigest, type Tree } from "../objects";
import { withoutKubernetesPins } from "../releases/downloads";
import { needsLoginsInConfig, registryLogins } from "../render/containerd";
import { isKnown, UNKNOWN } from "../unknown";
import type { Loss, PlannedNode } from "./plan";

export interface KubeadmSettings {
  spec: ClusterSpec;
  hostSettings: HostSettings;
  /** `calico` or `cilium`, whichever the cluster runs. */
  podNetwork?: Tree;
}

/** For k3s and MicroK8s, which come as one package. */
export interface PackagedSettings {
  spec: DistributionSpec;
}

/** All that a cluster's nodes are made from. */
export type NodeSettings = KubeadmSettings | PackagedSettings;

export type DistributionKind = "kubeadm" | DistributionSpec["distribution"];

export const isKubeadm = (settings: NodeSettings): settings is KubeadmSettings => !("distribution" in settings.spec);

/** The settings for a stop on the way to their own version. */
export function atVersion<Settings extends NodeSettings>(settings: Settings, version: string): Settings {
  if (version === settings.spec.version) return settings;
  const moved = { ...settings, spec: { ...settings.spec, version } };
  if (!isKubeadm(settings)) return moved;
  const sources = withoutKubernetesPins(settings.hostSettings.sources);
  return { ...moved, hostSettings: { ...settings.hostSettings, version, sources } };
}

export type AspectName =
  | "version"
  | "runtime"
  | "kubelet"
  | "controlPlane"
  | "agent"
  | "runtimeEnvironment"
  | "host"
  | "kubeProxy"
  | "podNetwork"
  | "ownFlags"
  | `ownFlags/${string}`;

/** Settings that are applied in the same way. The names are stored, on Nodes and in the state. */
export interface Aspect {
  name: AspectName;
  /** As in a stack file, with all that is below them. A setting belongs to the aspect that names it most closely. */
  settings: string[];
  /** With "each", every node has settings of its own, and `aspectsOf` gives an aspect for each. */
  on: "all" | "controlPlanes" | "workers" | "each" | { node: string };
  loss: Loss;
  effect: string;
  /** Those of its settings that may well be in no pod's manifest, and then restart nothing. */
  mayRestartNothing?: RegExp;
  /** It restarts the API server of a control plane. */
  restartsApi?: boolean;
  /** It rewrites the host's programs and files, and so replaces those of an adopted node. */
  rewritesHost?: boolean;
  /** Kubernetes itself replaces the pods of a DaemonSet. */
  isDaemonSet?: boolean;
}

const upgrade = (setting: string): Aspect => ({
  name: "version",
  settings: [setting],
  on: "all",
  loss: "pods",
  effect: "Kubernetes is upgraded",
  restartsApi: true,
  rewritesHost: true,
});

export const ASPECTS: Record<DistributionKind, Aspect[]> = {
  kubeadm: [
    upgrade("kubernetes.version"),
    {
      name: "runtime",
      settings: ["kubernetes.containerd"],
      on: "all",
      loss: "pods",
      effect: "containerd and the kubelet restart",
      rewritesHost: true,
    },
    {
      name: "kubelet",
      settings: ["kubernetes.kubelet", "kubernetes.kubeadm.patches.kubeletconfiguration*"],
      on: "all",
      loss: "pods",
      effect: "the kubelet restarts",
      rewritesHost: true,
    },
    {
      name: "controlPlane",
      settings: [
        "kubernetes.kubeadm.cluster",
        "kubernetes.kubeadm.patches",
        "kubernetes.encryptSecrets",
        "kubernetes.auditLog",
      ],
      on: "controlPlanes",
      loss: "services",
      effect: "the control plane's pods restart",
      mayRestartNothing: /\.cluster\.(dns\b|certificateValidityPeriod|apiServer\.certSANs)|corednsdeployment/,
      restartsApi: true,
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.proxy", "sources.caCertificate"],
      on: "all",
      loss: "services",
      effect: "containerd restarts",
      rewritesHost: true,
    },
    {
      name: "host",
      settings: [
        "kubernetes.sysctls",
        "kubernetes.swap",
        "kubernetes.cniPluginsVersion",
        "sources.registries",
        "sources.ntp",
        "sources.dns",
        "sources.checksums",
      ],
      on: "all",
      loss: "nothing",
      effect: "the host's files are rewritten",
      rewritesHost: true,
    },
    {
      name: "kubeProxy",
      settings: ["kubernetes.kubeProxy", "kubernetes.kubeadm.patches.kubeproxydaemonset*"],
      on: "all",
      loss: "services",
      effect: "kube-proxy restarts",
      isDaemonSet: true,
    },
    {
      name: "podNetwork",
      settings: ["kubernetes.calico", "kubernetes.cilium"],
      on: "all",
      loss: "services",
      effect: "the pod network's agent restarts",
      isDaemonSet: true,
    },
  ],
  k3s: [
    upgrade("k3s.version"),
    {
      name: "controlPlane",
      settings: ["k3s.server", "k3s.endpoint", "k3s.virtualIp", "k3s.routerId"],
      on: "controlPlanes",
      loss: "services",
      effect: "k3s restarts",
      restartsApi: true,
    },
    { name: "agent", settings: ["k3s.agent"], on: "workers", loss: "services", effect: "k3s restarts" },
    {
      name: "ownFlags",
      settings: ["k3s.pools", "k3s.nodes"],
      on: "each",
      loss: "services",
      effect: "k3s restarts",
      restartsApi: true,
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.registries", "sources.caCertificate", "sources.proxy"],
      on: "all",
      loss: "services",
      effect: "k3s restarts",
      restartsApi: true,
    },
  ],
  microk8s: [
    upgrade("microk8s.channel"),
    {
      name: "host",
      settings: ["sources.registries", "sources.caCertificate"],
      on: "all",
      loss: "nothing",
      effect: "the host's files are rewritten",
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.proxy"],
      on: "all",
      loss: "services",
      effect: "containerd restarts",
    },
  ],
};

export const aspectsOf = (distribution: DistributionKind, nodes: string[]): Aspect[] =>
  ASPECTS[distribution].flatMap((aspect) =>
    aspect.on === "each"
      ? nodes.map((node): Aspect => ({ ...aspect, name: `ownFlags/${node}`, on: { node } }))
      : aspect,
  );

export function appliesTo({ on }: Aspect, { node, controlPlane }: PlannedNode): boolean {
  if (typeof on === "object") return on.node === node;
  return on === "all" || controlPlane === (on === "controlPlanes");
}

/** What a plan needs of a cluster's settings. It holds no value but the version. */
export interface Snapshot {
  distribution: DistributionKind;
  version: string;
  /** For each aspect, the digests of its settings by their paths. One that is not known yet is `UNKNOWN`. */
  aspects: Partial<Record<AspectName, Record<string, string>>>;
}

function asInStackFile(settings: NodeSettings): Tree {
  if (!isKubeadm(settings)) {
    const { version, k3s, sources } = settings.spec;
    const { pools, nodes, poolOf, ...shared } = k3s ?? {};
    return settings.spec.distribution === "k3s"
      ? { k3s: { ...shared, version }, sources }
      : { microk8s: { channel: version }, sources };
  }
  const { version, kubeadm, kubelet, kubeProxy, encryptSecrets, auditLog } = settings.spec;
  const { swap, sysctls, cniPluginsVersion, containerd, sources } = settings.hostSettings;
  const ofCluster = { version, kubeadm, kubelet, kubeProxy, encryptSecrets, auditLog };
  const ofHosts = { swap, sysctls, cniPluginsVersion, containerd };
  return { kubernetes: { ...ofCluster, ...ofHosts, ...settings.podNetwork }, sources };
}

const isEmpty = (value: unknown): boolean => typeof value === "object" && Object.keys(value ?? {}).length === 0;

/** An empty section of kubestead's own is the same as none. Inside one that is passed through, it can mean something. */
const isOwnSection = (path: string[]): boolean =>
  path.length <= (["kubeadm", "containerd", "calico", "cilium", "proxy"].includes(path[1] ?? "") ? 3 : 2);

function* leavesOf(value: unknown, path: string[]): Generator<[string[], unknown]> {
  if (value === undefined || (isEmpty(value) && isOwnSection(path))) return;
  if (!isTree(value) || isEmpty(value)) yield [path, value];
  else for (const [key, item] of Object.entries(value)) yield* leavesOf(item, [...path, key]);
}

const covers = (setting: string, path: string): boolean =>
  setting.endsWith("*") ? path.startsWith(setting.slice(0, -1)) : `${path}.`.startsWith(`${setting}.`);

/** The aspect that a setting belongs to. `path` has a dot between its keys. */
export function aspectOf(distribution: DistributionKind, path: string): Aspect | undefined {
  const matches = ASPECTS[distribution].flatMap((aspect) =>
    aspect.settings.filter((setting) => covers(setting, path)).map(({ length }) => ({ aspect, length })),
  );
  return matches.sort((a, b) => b.length - a.length)[0]?.aspect;
}

/** The mirrors' logins, where they go into containerd's own settings, which it reads only as it starts. */
function loginsInConfig(settings: NodeSettings): Tree {
  const { registries } = isKubeadm(settings) ? settings.hostSettings.sources : settings.spec.sources;
  const applies = isKubeadm(settings)
    ? needsLoginsInConfig(settings.hostSettings.containerd.version)
    : settings.spec.distribution === "microk8s";
  return applies && isTree(registries) && isKnown(registries) ? registryLogins(registries) : {};
}

/** The settings of k3s that single nodes have, each with its node and its path in the stack file. */
function* ownFlagsOf({ k3s }: DistributionSpec): Generator<[node: string, path: string[], value: unknown]> {
  const { pools = {}, nodes = {}, poolOf = {} } = k3s ?? {};
  for (const [node, pool] of Object.entries(poolOf))
    for (const [flag, value] of Object.entries(pools[pool] ?? {})) yield [node, ["k3s", "pools", pool, flag], value];
  for (const [node, flags] of Object.entries(nodes))
    for (const [flag, value] of Object.entries(flags)) yield [node, ["k3s", "nodes", node, flag], value];
}

export function snapshotOf(settings: NodeSettings): Snapshot {
  const distribution = isKubeadm(settings) ? "kubeadm" : settings.spec.distribution;
  const aspects: Snapshot["aspects"] = {};
  const record = (name: AspectName, setting: string, value: unknown): void => {
    (aspects[name] ??= {})[setting] = isKnown(value) ? shortDigest(value) : UNKNOWN;
  };
  for (const [keys, value] of leavesOf(asInStackFile(settings), [])) {
    const path = keys.join(".");
    const owner = aspectOf(distribution, path);
    if (owner !== undefined) record(owner.name, formatPath(keys), value);
    else if (value === UNKNOWN) {
      for (const aspect of ASPECTS[distribution])
        for (const setting of aspect.settings.filter((each) => covers(path, each)))
          record(aspect.name, setting, UNKNOWN);
    }
  }
  const logins = loginsInConfig(settings);
  if (!isEmpty(logins)) record("runtimeEnvironment", "sources.registries", logins);
  if (!isKubeadm(settings) && distribution === "k3s") {
    for (const [node, path, value] of ownFlagsOf(settings.spec)) record(`ownFlags/${node}`, formatPath(path), value);
    // Every node must reach every server without the proxy. No node opens a connection to an agent.
    if (settings.spec.peers) record("runtimeEnvironment", "hosts.nodes", settings.spec.peers.controlPlanes);
  }
  return { distribution, version: settings.spec.version, aspects };
}
