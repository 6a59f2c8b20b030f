// What an adopted node has beyond the stack file. The file's settings go on top, so an edit changes only the keys that it names.
import { stringify } from "smol-toml";
import { addressesOf } from "../addresses";
import { OWN_KUBELET_FLAGS } from "../config/tuning";
import { UserError } from "../errors";
import { HOST_PATHS } from "../host-paths";
import type { HostSettings } from "../host-settings";
import type { KubeadmSettings } from "../node-settings";
import { isTree, mapValues, merge, shortDigest, type Tree, valueAt } from "../objects";
import { IMAGES_TABLE, needsLoginsInConfig, OLD_TABLE, registryLogins, RUNTIME_TABLE } from "../render/containerd";
import type { JoiningNode } from "../render/kubeadm";
import { toYaml } from "../render/yaml";
import { isOlderRelease } from "../versions";
import { type EtcdService, type Flags, type KeptFile, type NodeSurvey, tomlIn, treeIn } from "./survey";
import { isSame, withoutNamed } from "./trees";

const VERSION = 1;

export interface Inheritance {
  version: number;
  /** The node that it was read from. */
  of: { name: string; address: string };
  /** Set at the node's first change. From then on its files are made from this, and it is not read from them again. */
  isFixed?: boolean;
  /** kubestead has made this node like another. */
  isCopy?: boolean;
  kubelet: Tree;
  kubeletFlags: Flags;
  containerd: Tree;
  /** Its config.toml as it was, which stays as long as nothing in it changes. */
  containerdText: string;
  /** The releases that it ran, by program. Those of the system's own packages are left out. */
  releases: Record<string, string | undefined>;
  /** The stack file's mirrors that it was set up for in its own way: a digest of the URL, by registry. */
  ownMirrors: Record<string, string>;
  /** The cluster's, which the host itself may have been set to ask. */
  dnsServers: string[];
  etcdService?: EtcdService;
  files: Record<string, KeptFile>;
}

export function parseInheritance(text: string): Inheritance {
  const inheritance = JSON.parse(text) as Inheritance;
  if (inheritance.version > VERSION)
    throw new UserError("A newer kubestead has adopted this cluster. Upgrade kubestead.");
  return inheritance;
}

/** All that the stack file says of one node's KubeletConfiguration. `hostSettings` are that node's. */
export function namedKubelet({ spec, hostSettings }: KubeadmSettings): Tree {
  const patches = Object.entries(spec.kubeadm.patches ?? {})
    .filter(([name]) => name.startsWith("kubeletconfiguration"))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, patch]) => (isTree(patch) ? patch : treeIn(String(patch), name)));
  return [spec.kubelet, ...patches, hostSettings.ownKubelet].reduce<Tree>((whole, part) => merge(whole, part), {});
}

const registryTable = (config: Tree): string[] => [
  "plugins",
  Number(config.version) >= 3 ? IMAGES_TABLE : OLD_TABLE,
  "registry",
];

function readsMirrors(config: Tree, version: string): boolean {
  const folders = valueAt(config, [...registryTable(config), "config_path"]);
  if (typeof folders === "string" && folders !== "") return folders.split(":").includes(HOST_PATHS.registryHosts);
  return !isOlderRelease(version, "2.1.0") && valueAt(config, [...registryTable(config), "mirrors"]) === undefined;
}

/** `named` are the settings that the node runs with. Undefined while its kubelet or containerd is stopped. */
export function inheritanceOf(
  survey: NodeSurvey,
  of: Inheritance["of"],
  named: KubeadmSettings,
): Inheritance | undefined {
  const { kubelet, containerd, runc, files, etcdService } = survey;
  if (kubelet?.config === undefined || containerd === undefined) return undefined;
  const { sources, kubeletFlags, cniPluginsVersion, crictlVersion } = named.hostSettings;
  const ownMirrors = Object.entries(sources.registries).filter(
    ([registry]) =>
      `${HOST_PATHS.registryHosts}/${registry}/hosts.toml` in files ||
      !readsMirrors(containerd.config, containerd.version),
  );
  const { config, "config-dir": folder, ...flags } = kubelet.flags;
  return {
    version: VERSION,
    of: { name: of.name, address: of.address },
    kubelet: withoutNamed(kubelet.config, namedKubelet(named)),
    kubeletFlags: withoutNamed(flags, kubeletFlags) as Flags,
    containerd: withoutNamed(containerd.config, named.hostSettings.containerd.config),
    containerdText: containerd.text,
    releases: {
      kubernetes: kubelet.version,
      containerd: containerd.isPackaged ? undefined : containerd.version,
      runc: runc?.isPackaged === false ? runc.version : undefined,
      "cni-plugins": cniPluginsVersion,
      crictl: crictlVersion,
    },
    ownMirrors: mapValues(Object.fromEntries(ownMirrors), shortDigest),
    dnsServers: [kubelet.config.clusterDNS].flat().filter((server) => typeof server === "string"),
    etcdService,
    files,
  };
}

/** These say which machine it is. */
const PER_NODE_SETTINGS = { providerID: true, tlsCertFile: true, tlsPrivateKeyFile: true };
const PER_NODE_FLAGS = {
  "provider-id": true,
  "register-with-taints": true,
  "tls-cert-file": true,
  "tls-private-key-file": true,
};
const CONTROL_PLANE_FILES = /^\/etc\/(kubernetes|ssl)\/|^\/(opt|srv)\//;

/** For a new node that is to be like the one that `pattern` is of. */
export function copyFor(pattern: Inheritance, node: JoiningNode, joinFlags: Flags, isSameRole: boolean): Inheritance {
  const own = (_key: string, value: unknown): unknown => (value === pattern.of.address ? node.address : value);
  const moved = <Part>(part: Part): Part => JSON.parse(JSON.stringify(part), own) as Part;
  const taints = node.taints.map(({ key, value = "", effect }) => `${key}=${value}:${effect}`).join();
  const { etcdService, ...copied } = pattern;
  return {
    ...copied,
    isFixed: true,
    isCopy: true,
    kubelet: moved(withoutNamed(pattern.kubelet, PER_NODE_SETTINGS)),
    kubeletFlags: {
      ...moved(withoutNamed(pattern.kubeletFlags, PER_NODE_FLAGS) as Flags),
      "hostname-override": node.name,
      "node-ip": addressesOf(node).join(),
      ...(taints !== "" && { "register-with-taints": taints }),
      ...joinFlags,
    },
    files: Object.fromEntries(
      Object.entries(pattern.files).filter(([path]) => isSameRole || !CONTROL_PLANE_FILES.test(path)),
    ),
  };
}

/** A new node gets its pattern's containerd, and no node has its own mirrors overwritten by those that it was adopted with. */
export function withInheritance(settings: HostSettings, { releases, ownMirrors }: Inheritance): HostSettings {
  const { containerd, sources } = settings;
  const registries = Object.entries(sources.registries).filter(
    ([registry, url]) => ownMirrors[registry] !== shortDigest(url),
  );
  return {
    ...settings,
    containerd: {
      ...containerd,
      version: containerd.version ?? releases.containerd,
      runcVersion: containerd.runcVersion ?? releases.runc,
    },
    sources: { ...sources, registries: Object.fromEntries(registries) },
  };
}

/** The keys of the KubeletConfiguration whose flag is not simply their name with hyphens. */
const FLAGS_OF_KEYS: Record<string, string> = {
  clusterDNS: "cluster-dns",
  staticPodPath: "pod-manifest-path",
  podPidsLimit: "pod-max-pids",
  eventRecordQPS: "event-qps",
  registryPullQPS: "registry-qps",
  serverTLSBootstrap: "rotate-server-certificates",
  imageGCHighThresholdPercent: "image-gc-high-threshold",
  imageGCLowThresholdPercent: "image-gc-low-threshold",
  imageMinimumGCAge: "minimum-image-ttl-duration",
  kubeAPIQPS: "kube-api-qps",
  kubeAPIBurst: "kube-api-burst",
  tlsPrivateKeyFile: "tls-private-key-file",
};

export const flagOfKey = (key: string): string =>
  FLAGS_OF_KEYS[key] ?? key.replace(/[A-Z]+/g, (capitals) => `-${capitals.toLowerCase()}`);

/** The files that take the place of an adopted node's own. */
export interface InheritedFiles {
  kubeletConfig: string;
  kubeletFlags: Flags;
  /** Of those, the ones that the stack file does not name. A later kubelet may no longer know them. */
  inheritedFlags: string[];
  containerdConfig: string;
  /** The paths at which that file expects runc. */
  runcPaths: string[];
  /** For a host that is no node yet. */
  files: Record<string, KeptFile>;
}

function containerdConfigOf({ containerd: base, releases }: Inheritance, { containerd, sources }: HostSettings): Tree {
  const named = merge(base, containerd.config);
  const logins = needsLoginsInConfig(containerd.version ?? releases.containerd)
    ? registryLogins(sources.registries)
    : {};
  const [plugins = "", table = "", registry = ""] = registryTable(named);
  const config =
    Object.keys(logins).length === 0
      ? named
      : merge(named, { [plugins]: { [table]: { [registry]: { configs: logins } } } });
  return config.version === undefined && containerd.config?.plugins !== undefined ? { version: 2, ...config } : config;
}

/** `settings` are the node's own, and have been through `withInheritance`. */
export function inheritedFiles(inheritance: Inheritance, settings: KubeadmSettings): InheritedFiles {
  const named = namedKubelet(settings);
  // A flag would win over the key that the stack file names.
  const shadowing = Object.keys(named)
    .filter((key) => key !== "featureGates")
    .map(flagOfKey);
  const kept = Object.entries(inheritance.kubeletFlags).filter(([flag]) => !shadowing.includes(flag));
  const { kubeletFlags = {} } = settings.hostSettings;
  const config = containerdConfigOf(inheritance, settings.hostSettings);
  const isAsItWas = isSame(config, tomlIn(inheritance.containerdText));
  const containerdConfig = isAsItWas ? inheritance.containerdText : `${stringify(config).trimEnd()}\n`;
  return {
    kubeletConfig: toYaml(merge(inheritance.kubelet, named)),
    kubeletFlags: { ...Object.fromEntries(kept), ...kubeletFlags },
    inheritedFlags: kept
      .map(([flag]) => flag)
      .filter((flag) => !(flag in kubeletFlags) && !OWN_KUBELET_FLAGS.includes(flag)),
    containerdConfig,
    runcPaths: [...containerdConfig.matchAll(/BinaryName *= *["'](\/[^"']*\/runc)["']/g)].map(([, path = ""]) => path),
    files: inheritance.files,
  };
}

/** What in the stack file this node's containerd would silently pass over. */
export function* ignoredByContainerd(inheritance: Inheritance, settings: HostSettings): Generator<string> {
  const config = containerdConfigOf(inheritance, settings);
  const isNewFormat = Number(config.version) >= 3;
  const [ignored, used] = isNewFormat
    ? [[OLD_TABLE], `${RUNTIME_TABLE} and ${IMAGES_TABLE}`]
    : [[RUNTIME_TABLE, IMAGES_TABLE], OLD_TABLE];
  for (const table of ignored.filter((each) => valueAt(settings.containerd.config, ["plugins", each]) !== undefined))
    yield `its config.toml has version ${String(config.version)}, in which containerd passes over ${table}. Use ${used}`;
  const version = settings.containerd.version ?? inheritance.releases.containerd ?? "1.0.0";
  if (Object.keys(settings.sources.registries).length > 0 && !readsMirrors(config, version))
    yield `its containerd would not read sources.registries. Set ${registryTable(config).join(" > ")} > config_path to ${HOST_PATHS.registryHosts} in kubernetes.containerd.config`;
}
