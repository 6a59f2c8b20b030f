// For each setting of the schema that the simulation can run, at least one edit of it.
import { SimulatedHost } from "../../lab/simulation/host";
import type { FixedCost } from "../../model/plan/costs";
import { type Distribution, nodesOf, NODES } from "./simulated-clusters";

/** Values by their paths. In a path, `*` is the last item of a list, or else the pool `worker` or the node `w2`. */
export type Values = Record<string, unknown>;

export interface SettingEdit {
  setting: string;
  /** What the edit sets. */
  sets: Values;
  /** What the stack file has before, so that the edit makes sense. */
  given: Values;
  /** Which of the setting's costs it has, if not the first. */
  cost?: FixedCost;
  /** The kinds of cluster on which it has that cost, if not all. */
  only?: (Distribution | "libvirt")[];
  /** The stack file does not say which containerd an adopted kubeadm cluster has, so its preview warns of a restart. */
  dependsOnRuntime?: boolean;
}

/** Any text that has this in it is encrypted, in a stack file that has secrets. */
export const HUSH = "hush";

const PEM = "-----BEGIN CERTIFICATE-----\nQUE=\n-----END CERTIFICATE-----";
const PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5";
const SHA256 = "ab".repeat(32);

const edits: SettingEdit[] = [];

/** An edit for each key, in each of the sections. `given` is relative to the section, unless it starts with a slash. */
function edit(sections: string, values: Values, given: Values = {}, cost?: FixedCost) {
  for (const section of sections.split(" ")) {
    const pathOf = (key: string) => (key.startsWith("/") ? key.slice(1) : `${section}.${key}`);
    const absolute = Object.fromEntries(Object.entries(given).map(([key, value]) => [pathOf(key), value]));
    for (const [key, value] of Object.entries(values))
      edits.push({ setting: pathOf(key), sets: { [pathOf(key)]: value }, given: absolute, cost });
  }
}

/** For an edit that takes more than its own setting. */
const editWith = (setting: string, sets: Values, given: Values = {}, cost?: FixedCost) =>
  edits.push({ setting, sets, given, cost });

edits.push(
  { setting: "name", sets: { name: "other" }, given: {}, cost: "refused", only: ["kubeadm", "libvirt"] },
  { setting: "name", sets: { name: "other" }, given: {}, cost: "free", only: ["k3s", "microk8s"] },
);

edit("kubernetes k3s microk8s existing", {
  maxUnavailable: 2,
  "roll.byLabel": "zone",
  "roll.canaries": ["w2"],
  "roll.pauseSeconds": 5,
  allowApiDowntime: true,
  timeoutSeconds: 500,
  "drain.timeoutSeconds": 500,
  "drain.storageTimeoutSeconds": 500,
  "drain.deleteEmptyDirData": true,
  "drain.deleteUnmanagedPods": true,
  "drain.disposableNamespaces": ["cache"],
  "drain.disposableLabels": { tier: "cache" },
  "drain.discardLocalVolumes": true,
});

edit("kubernetes k3s microk8s", { skipUpgradeChecks: ["apis"] });
edit("kubernetes k3s microk8s", { apiFrom: ["192.0.2.0/24"] });

edit("kubernetes", {
  version: "1.34.3",
  cni: "flannel",
  podCidr: "10.240.0.0/16",
  serviceCidr: "10.112.0.0/12",
  nodeCidrPrefix: 25,
  dnsDomain: "other.local",
  apiTimeoutSeconds: 300,
  renewBeforeDays: 60,
  "backup.schedule": "hourly",
  "backup.keep": 3,
  "backup.folder": "/srv/backups",
  "auditLog.policy": { rules: [{ level: "Metadata" }] },
  "auditLog.maxAgeDays": 7,
  swap: "disable",
  sysctls: { "vm.swappiness": "1" },
  cniPluginsVersion: "1.9.2",
  "containerd.version": "2.2.0",
  "containerd.runcVersion": "1.4.1",
  "containerd.config": { debug: { address: "/run/hush-debug.sock" } },
  "kubeadm.cluster": { apiServer: { extraArgs: [{ name: "oidc-client-id", value: "hush-client" }] } },
  "kubeadm.init": { skipPhases: ["addon/coredns"] },
  "kubeadm.join": { nodeRegistration: { imagePullPolicy: "Always" } },
  "kubeadm.patches": { "kube-scheduler.yaml": { metadata: { labels: { team: "hush-team" } } } },
  kubelet: { maxPods: 200 },
  kubeProxy: { mode: "nftables" },
});
edit("kubernetes", {
  version: "1.33.5",
  "kubeadm.cluster": { etcd: { local: { extraArgs: [{ name: "log-level", value: "warn" }] } } },
});
edit("kubernetes", { version: "1.37.3", resetOnDestroy: true });

const TUNING = { kubeletFlags: { v: "3" }, kernelModules: ["dummy"], packages: ["nfs-common"] };
const OWN_TUNING = {
  kubelet: { maxPods: 50 },
  sysctls: { "fs.file-max": "9" },
  "containerd.config": { oom_score: -9 },
};
const FILE_EDITS = { path: "/etc/other", content: "hush-content", mode: "0644", owner: "daemon" };
const POOLED = { "/hosts.nodes.*.pool": "worker", "/pools.*.labels": { disk: "ssd" } };
for (const section of ["kubernetes", "kubernetes.pools.*", "kubernetes.nodes.*"]) {
  const given = section.includes("pools") ? POOLED : {};
  edit(section, { ...TUNING, ...(section !== "kubernetes" && OWN_TUNING) }, given);
  edit(`${section}.files.*`, FILE_EDITS, { ...given, [`/${section}.files`]: [{ path: "/etc/one", content: "one" }] });
}
edit("kubernetes.endpoint", { "localProxy.port": 7446 }, { localProxy: {}, host: undefined }, "refused");
editWith("kubernetes.endpoint.localProxy.port", { "kubernetes.endpoint.localProxy": { port: 7445 } });
edit("kubernetes", { "kubeadm.cluster": { apiServer: { certSANs: ["api.example.org"] } } });
edit("kubernetes", { "kubeadm.cluster": { dns: { imageTag: "v1.12.9" } } });
edit("kubernetes", { "kubeadm.patches": { "corednsdeployment.yaml": { spec: { replicas: 3 } } } });
edit("kubernetes", { adopt: true }, { adopt: false, encryptSecrets: true });
edit("kubernetes", { encryptSecrets: true }, { encryptSecrets: false });
edit("kubernetes", { "rotation.encryptionKey": 1 }, { encryptSecrets: true });
edit("kubernetes", { "rotation.certificateAuthorities": 1 });
edit("kubernetes", { hardening: "cis" });
edit(
  "kubernetes.oidc",
  {
    issuerUrl: "https://other.example.test",
    clientId: "other",
    usernameClaim: "sub",
    groupsClaim: "roles",
    prefix: "sso:",
    caCertificate: PEM,
  },
  { "/kubernetes.oidc": { issuerUrl: "https://login.example.test", clientId: "cluster" } },
);
edit("kubernetes.admission", {
  "podSecurity.enforce": "restricted",
  "podSecurity.warn": "baseline",
  "podSecurity.exemptNamespaces": ["storage"],
  enable: ["AlwaysPullImages"],
  disable: ["DefaultStorageClass"],
  configuration: { EventRateLimit: { limits: [] } },
});
const BUCKET = { url: "https://s3.example.test/a", accessKeyId: "hush-id", secretAccessKey: "hush-key" };
edit(
  "kubernetes.backup",
  {
    passphrase: "hush-other",
    "s3.url": "https://s3.example.test/b",
    "s3.region": "eu",
    "s3.prefix": "p",
    "s3.accessKeyId": "hush-b",
    "s3.secretAccessKey": "hush-c",
  },
  { passphrase: "hush-phrase", s3: BUCKET },
);
editWith("protect", { protect: true });
edit("kubernetes", { kubelet: undefined }, { kubelet: { maxPods: 200 } });
editWith("kubernetes.auditLog.maxAgeDays", { "kubernetes.auditLog": undefined }, { "kubernetes.auditLog": {} });
edit(
  "kubernetes",
  {
    version: "1.32.9",
    swap: "keep",
    kubelet: { cgroupDriver: "cgroupfs" },
    kubeProxy: { clusterCIDR: "10.1.0.0/16" },
    "kubeadm.cluster": { imageRepository: "registry.example.test" },
  },
  {},
  "refused",
);
edit("kubernetes", { encryptSecrets: false }, { encryptSecrets: true }, "refused");
edit("kubernetes", { "containerd.version": "distribution" }, { "containerd.version": "2.2.0" }, "refused");
edit("kubernetes.calico", { version: "3.32.2", manifest: "calico.yaml" }, { "/kubernetes.cni": "calico" });
edit(
  "kubernetes.cilium",
  { version: "1.20.6", chart: "cilium.tgz", values: { debug: { enabled: true } } },
  { "/kubernetes.cni": "cilium" },
);
edit("kubernetes.endpoint", { host: "other.example.test", port: 8443 }, { host: "api.example.test" });
edit(
  "kubernetes.endpoint",
  { virtualIp: "192.168.1.9", routerId: 77 },
  { "/kubernetes.endpoint": { virtualIp: "192.168.1.10" } },
);

edit("k3s", {
  version: "v1.34.3+k3s1",
  endpoint: "api.example.test",
  server: { "kube-apiserver-arg": ["oidc-client-id=hush-client"] },
  virtualIp: "192.168.1.9",
  agent: { "kubelet-arg": ["max-pods=200"] },
  releases: "https://files.example.test/k3s",
  installer: "https://files.example.test/k3s.sh",
  preloadImages: true,
});
edit("k3s", { version: "v1.36.2+k3s1" });
edit("k3s", { routerId: 77 }, { virtualIp: "192.168.1.9" });
edit("k3s", { nodes: { w2: { "node-label": ["disk=ssd"] } } });
edit("k3s", { nodes: { w2: { "node-label": ["disk=hdd"] } } }, { nodes: { w2: { "node-label": ["disk=ssd"] } } });
edit(
  "k3s",
  { pools: { worker: { "kubelet-arg+": ["max-pods=50"] } } },
  { "/hosts.nodes.*.pool": "worker", "/pools.*.labels": { disk: "ssd" } },
);
edit("k3s", { server: undefined }, { server: { disable: ["traefik"] } });
edit("k3s", { version: "v1.32.1+k3s1" }, {}, "refused");
edit("microk8s", { channel: "1.34/stable" });
edit("microk8s", { channel: "1.36/stable" });
edit("microk8s", { channel: "1.32/stable" }, {}, "refused");
edit("existing", { kubeconfigFile: "other.yaml", context: "other" });
editWith("existing.kubeconfig", { "existing.kubeconfig": "hush-kubeconfig", "existing.kubeconfigFile": undefined });

edit("patching", { revision: "2" });
edit(
  "patching",
  {
    revision: "2",
    securityOnly: true,
    hold: ["linux-*"],
    reboot: "always",
    podSelector: "app=web",
    evictReplicas: "always",
    beforeDrain: ["true"],
    afterReboot: ["true"],
  },
  { revision: "1" },
);
edit(
  "patching.window",
  { days: ["mon", "tue"], start: "00:01", end: "23:58", timeZone: "Europe/Berlin" },
  { "/patching.revision": "1", "/patching.window": { start: "00:00", end: "23:59", timeZone: "UTC" } },
);

edit("sources", {
  kubernetes: "https://me:hush-files@files.example.test/kubernetes",
  cniPlugins: "https://files.example.test/cni",
  containerd: "https://files.example.test/containerd",
  runc: "https://files.example.test/runc",
  crictl: "https://files.example.test/crictl",
  registries: { "docker.io": "https://mirror.example.test" },
  "proxy.url": "http://me:hush-proxy@proxy.example.test:3128",
  ntp: ["ntp.example.test"],
  dns: ["192.168.1.1"],
  caCertificate: PEM,
  checksums: { "kubectl-arm64": SHA256 },
});
const MIRROR_LOGIN = { "sources.registries": { "docker.io": "https://me:hush-mirror@mirror.example.test" } };
edits.push(
  {
    setting: "sources.registries",
    sets: MIRROR_LOGIN,
    given: {},
    only: ["kubeadm", "k3s", "libvirt"],
    dependsOnRuntime: true,
  },
  // There a login restarts containerd, as a proxy does.
  {
    setting: "sources.proxy.url",
    sets: { ...MIRROR_LOGIN, "sources.proxy.url": "http://proxy.example.test:3128" },
    given: {},
    only: ["microk8s"],
  },
);
edit("sources", { "proxy.noProxy": ["example.test"] }, { "proxy.url": "http://proxy.example.test:3128" });
edit("sources", { caCertificate: PEM }, { registries: { "docker.io": "https://mirror.example.test" } });
edit(
  "sources.apt.*",
  {
    url: "https://me:hush-apt@apt.example.test/other",
    suite: "stable",
    components: ["main", "contrib"],
    key: "-----BEGIN PGP PUBLIC KEY BLOCK-----\nQUE=",
    trusted: true,
  },
  { "/sources.apt": [{ url: "https://apt.example.test/debian" }] },
);
edit(
  "sources.rpm.*",
  {
    url: "https://me:hush-rpm@rpm.example.test/other",
    key: "-----BEGIN PGP PUBLIC KEY BLOCK-----\nQUE=",
    trusted: true,
  },
  { "/sources.rpm": [{ url: "https://rpm.example.test/$releasever" }] },
);

const LOGIN = {
  port: 2222,
  user: "operator",
  privateKeyFile: "~/.ssh/other",
  privateKey: "hush-private-key",
  passphrase: "hush-passphrase",
  password: "hush-new-password",
  configFile: "ssh_config",
  agentSocket: "/run/agent.sock",
};
edits.push(
  { setting: "hosts.mtu", sets: { "hosts.mtu": 1400 }, given: {}, cost: "refused", only: ["kubeadm"] },
  { setting: "hosts.mtu", sets: { "hosts.mtu": 1400 }, given: {}, cost: "notNodes", only: ["k3s", "microk8s"] },
);
edit("hosts.ssh hosts.nodes.*.ssh", { ...LOGIN, sudoPassword: "hush-sudo", "bastion.host": "jump.example.test" });
edit("hosts.ssh.bastion hosts.nodes.*.ssh.bastion", { ...LOGIN, hostKey: PUBLIC_KEY }, { host: "jump.example.test" });
edit("hosts.nodes.*", {
  "ssh.host": "w2.example.test",
  "ssh.hostKey": new SimulatedHost("w2", "").hostKey,
  labels: { disk: "ssd" },
});
edit("hosts.nodes.*", { name: "w9", address: "192.168.1.29", role: "control-plane" }, {}, "refused");
editWith("hosts.nodes.*.role", { "hosts.nodes.0.role": "both" });
editWith("hosts.nodes.*.pool", { "hosts.nodes.*.pool": "worker" }, { "pools.*.labels": { disk: "ssd" } });
for (const names of [[...NODES, "w3"], ["cp4", ...NODES], NODES.slice(1), NODES.filter((name) => name !== "w1")])
  editWith("hosts.nodes.*.name", { "hosts.nodes": nodesOf(names) }, {}, "members");

const taint = (effect: string) => ({ taints: [{ key: "team", value: "a", effect }] });
edit("hosts.nodes.* pools.*", { "taints.*.key": "group", "taints.*.value": "b" }, taint("NoExecute"));
edit("hosts.nodes.* pools.*", { "taints.*.effect": "NoExecute" }, taint("NoSchedule"));

edit("libvirt", {
  uri: "qemu+tcp://localhost/system",
  jumpHost: "me@jump.example.test",
  image: "/images/newer.qcow2",
  imageChecksum: SHA256,
  emulation: true,
  arch: "arm64",
  firmware: "uefi",
  cpuMode: "host-model",
  diskCache: "none",
  guestAgent: false,
  vnc: true,
  vncAddress: "127.0.0.2",
  autostart: false,
  bootTimeoutSeconds: 600,
  "storagePool.existing": "default",
  "storagePool.path": "/srv/images",
});
edit("libvirt.network", {
  cidr: "10.10.20.0/24",
  mtu: 1400,
  mode: "routed",
  existing: "default",
  bridge: "br0",
  domain: "example.test",
  dns: ["10.10.10.2"],
});
const DUAL_STACK = {
  "/kubernetes.podCidr": "10.244.0.0/16,fd00:244::/56",
  "/kubernetes.serviceCidr": "10.96.0.0/16,fd00:96::/112",
};
const DUAL_STACK_VMS = { ...DUAL_STACK, "/libvirt.network.secondCidr": "fd10::/64" };
edit("libvirt.network", { secondCidr: "fd20::/64" }, DUAL_STACK_VMS);
edit("libvirt.network", { secondGateway: "fe80::1" }, { ...DUAL_STACK_VMS, bridge: "br0" });
const DUAL_STACK_HOSTS = {
  ...DUAL_STACK,
  "/hosts.nodes": nodesOf(NODES).map((node, index) => ({ ...node, secondAddress: `fd10::${index + 1}` })),
};
edit("hosts.nodes.*", { secondAddress: "fd10::99" }, DUAL_STACK_HOSTS, "refused");
edit("kubernetes", { nodeCidrPrefixV6: 68 }, DUAL_STACK_HOSTS, "refused");
edit("libvirt.network", { gateway: "10.10.10.2" }, { bridge: "br0" });
const HYPERVISORS = {
  "/libvirt.hypervisors": [{ name: "one", uri: "qemu:///system" }],
  "/libvirt.network.bridge": "br0",
};
edit("libvirt.hypervisors.*", { name: "two", uri: "qemu+tcp://localhost/system" }, HYPERVISORS);
edit("libvirt.cloudInit", {
  user: "other",
  authorizedKeys: [PUBLIC_KEY],
  password: "hush-console",
  ntp: ["ntp.example.test"],
  packages: ["vim"],
  userData: { runcmd: ["echo hush-command"] },
});
edit(
  "libvirt.cloudInit.users.*",
  { name: "bea", authorizedKeys: [PUBLIC_KEY], password: "hush-user", sudo: true },
  { "/libvirt.cloudInit.users": [{ name: "ann" }] },
);

edit("pools.*", {
  labels: { disk: "ssd" },
  count: 3,
  cpus: 4,
  memory: "4Gi",
  disk: "30Gi",
  addresses: "10.10.10.200-10.10.10.209",
  remove: ["prod-worker-1"],
  image: "/images/newer.qcow2",
  discardDisks: ["old"],
});
edit("pools.*", { count: 1 });
edit("pools.*", { imageChecksum: SHA256 }, { image: "/images/own.qcow2" });
edit("pools.*", { rebuild: 1 }, {}, "rebuildsVm");
editWith("pools.*.rebuild", { "pools.control.rebuild": 1 }, {}, "rebuildsVm");
edit("pools.*", { rebuild: 0 }, { rebuild: 1 }, "refused");
editWith("pools.*.cpus", { "pools.control.cpus": 4 });
editWith("pools.*.role", { "pools.control.role": "both" });
edit("pools.*", { role: "control-plane", disk: "10Gi" }, {}, "refused");
edit("pools.*", { dataDisks: { data: "2Gi" } }, { dataDisks: { data: "1Gi" } });
edit("pools.*", { dataDisks: { more: "1Gi" } }, { dataDisks: {} }, "restartsVm");
edit("pools.*", { dataDisks: undefined }, { dataDisks: { data: "1Gi" } }, "refused");
edit("pools.*", { "nics.*.bridge": "br2", "nics.*.mtu": 9000 }, { nics: [{ bridge: "br1" }] });
edit(
  "pools.*",
  { "nics.*.cidr": "10.20.0.0/16", "nics.*.addresses": "10.20.0.21-10.20.0.30" },
  { nics: [{ bridge: "br1", cidr: "10.20.0.0/24", addresses: "10.20.0.11-10.20.0.20" }] },
);
edit("pools.*", { pciDevices: { 1: ["0000:3b:00.0"] } });
edit("pools.*", { "nics.*.network": "default" }, { nics: [{ network: "storage" }] });
edit(
  "pools.*",
  { hypervisors: ["two"] },
  {
    ...HYPERVISORS,
    "/libvirt.hypervisors": ["one", "two"].map((name) => ({ name, uri: `qemu+tcp://${name}.example.test/system` })),
    hypervisors: ["one"],
  },
);

edit("addons", {
  "metricsServer.kubeletInsecureTls": true,
  "dashboard.version": "0.39.0",
  "localPath.version": "0.0.33",
  "localPath.folder": "/srv/volumes",
  "localPath.isDefault": true,
  "longhorn.version": "1.10.1",
  "nodeLocalDns.version": "1.26.7",
  "nodeLocalDns.address": "169.254.25.10",
  manifests: { app: "app.yaml" },
});
edit(
  "addons.metalLb",
  { version: "0.16.3", addresses: ["172.30.0.1-172.30.0.5"], manifest: "metallb.yaml" },
  { "/addons.metalLb": { version: "0.16.2", addresses: ["172.30.0.1-172.30.0.2"] } },
);
edit("addons", { after: { app: ["base"] } }, { manifests: { app: "app.yaml", base: "base.yaml" } });
edit("addons", { "metricsServer.version": "0.8.2" }, { "metricsServer.kubeletInsecureTls": true });
edit("addons.longhorn", { manifest: "longhorn.yaml" }, { version: "1.10.0" });
edit(
  "addons.charts.*",
  {
    chart: "other",
    repository: "https://charts.example.test",
    version: "2.0.0",
    namespace: "apps",
    asRelease: false,
    values: { licence: "hush-licence" },
  },
  { chart: "app", version: "1.0.0" },
);
edit("hooks.afterMachines.* hooks.afterCluster.*", { run: "false", revision: "2" }, { run: "true" });
edit("hooks.afterMachines.* hooks.afterCluster.*", { playbook: "other.yaml" }, { playbook: "site.yaml" });

export const SETTING_EDITS: readonly SettingEdit[] = edits;

export function withValues(file: object, values: Values) {
  const copy = JSON.parse(JSON.stringify(file));
  for (const [path, value] of Object.entries(values)) {
    const keys = path.split(".");
    const entry = path.startsWith("kubernetes.nodes") ? "w2" : "worker";
    const keyIn = (parent, key: string) => (key !== "*" ? key : Array.isArray(parent) ? parent.length - 1 : entry);
    const parent = keys.slice(0, -1).reduce((outer, key) => (outer[keyIn(outer, key)] ??= {}), copy);
    parent[keyIn(parent, keys.at(-1))] = value && JSON.parse(JSON.stringify(value));
  }
  return JSON.parse(JSON.stringify(copy));
}
