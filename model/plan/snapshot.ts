// A cluster's settings as digests, by the aspect that rolls them out.
import type { DistributionSpec } from "../distributions/spec";
import { formatPath } from "../errors";
import { hasExternalEtcd } from "../etcd";
import type { Groups } from "../host-settings";
import { type DistributionKind, isKubeadm, type NodeSettings } from "../node-settings";
import { tuningsOf } from "../node-tuning";
import { isTree, shortDigest, type Tree } from "../objects";
import { needsLoginsInConfig, registryLogins } from "../render/containerd";
import { isKnown, UNKNOWN } from "../unknown";
import { type AspectName, aspectOf, ASPECTS, covers, type OwnAspectName } from "./aspects";

/** What a plan needs of a cluster's settings. It holds no value but the version and the revision of the CAs. */
export interface Snapshot {
  distribution: DistributionKind;
  version: string;
  authorityRevision?: number;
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
  const { version, kubeadm, kubelet, kubeProxy, encryptSecrets, auditLog, oidc, admission, keyRevision } =
    settings.spec;
  const { swap, sysctls, cniPluginsVersion, containerd, sources } = settings.hostSettings;
  const { kubeletFlags, kernelModules, packages, files } = settings.hostSettings;
  // Of these two, only the state of the cluster counts, and not how the file says it.
  const moveEtcdToPods = hasExternalEtcd(settings.spec) ? false : undefined;
  const endpoint = { localProxy: settings.spec.endpoint.localProxy && true };
  const ofCluster = { version, kubeadm, kubelet, kubeProxy, encryptSecrets, auditLog, moveEtcdToPods, endpoint };
  const ofHosts = { swap, sysctls, cniPluginsVersion, containerd, kubeletFlags, kernelModules, packages, files };
  const rotation = { encryptionKey: keyRevision, certificateAuthorities: settings.spec.authorityRevision };
  const ofAccess = { oidc, admission, rotation };
  return { kubernetes: { ...ofCluster, ...ofAccess, ...ofHosts, ...settings.podNetwork }, sources };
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

/** The settings that single nodes of a kubeadm cluster have, each with its aspect and its path in the stack file. */
function* tuningOf(groups: Groups | undefined): Generator<[aspect: AspectName, path: string[], value: unknown]> {
  for (const node of Object.keys({ ...groups?.poolOf, ...groups?.nodes }))
    for (const { path, tuning } of tuningsOf(groups, node))
      for (const [keys, value] of leavesOf(tuning, [])) {
        const { name } = aspectOf("kubeadm", `kubernetes.nodes.*.${keys.join(".")}`) ?? {};
        yield [`${name as OwnAspectName}/${node}`, ["kubernetes", ...path, ...keys], value];
      }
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
  if (isKubeadm(settings)) {
    const { groups, localProxy } = settings.hostSettings;
    for (const [aspect, path, value] of tuningOf(groups)) record(aspect, formatPath(path), value);
    if (localProxy !== undefined) record("localProxy", "hosts.nodes", localProxy.controlPlanes);
  } else if (distribution === "k3s") {
    for (const [node, path, value] of ownFlagsOf(settings.spec)) record(`ownFlags/${node}`, formatPath(path), value);
    // Every node must reach every server without the proxy. No node opens a connection to an agent.
    if (settings.spec.peers) record("runtimeEnvironment", "hosts.nodes", settings.spec.peers.controlPlanes);
  }
  const authorityRevision = isKubeadm(settings) ? settings.spec.authorityRevision : undefined;
  return { distribution, version: settings.spec.version, authorityRevision, aspects };
}
