// What the scripts for a kubeadm cluster do to a simulated host.
import { bytesOf } from "../../model/addresses";
import { HOST_PATHS, PKI_FOLDER, STATE_FOLDER } from "../../model/host-paths";
import { canonical, isTree, merge, type Tree, valueAt } from "../../model/objects";
import { etcdStepsBetween } from "../../model/releases/path";
import { factsOf } from "../../model/releases/support";
import { isOlderRelease, minorOf } from "../../model/versions";
import type { SimulatedCluster } from "./cluster";
import { digest, type SimulatedHost } from "./host";
import { KUBELET_FILE, kubeletSettingsOf, OWN_KUBELET_FILE } from "./kubelet";
import { type Act, keyed, parsedYaml, type ScriptRun } from "./script";

export const KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy";
const ENCRYPTION_FILE = `${PKI_FOLDER}/encryption.yaml`;
const UNREAD = `${STATE_FOLDER}/encryption-is-unread`;
export const CONTAINERD_APPLIED = `${STATE_FOLDER}/containerd-applied`;
const CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps";

/** Where the cluster keeps each kind of kubeadm's settings. */
const RECORDS = {
  ClusterConfiguration: [`${CONFIG_MAPS}/kubeadm-config`, "ClusterConfiguration"],
  KubeletConfiguration: [`${CONFIG_MAPS}/kubelet-config`, "kubelet"],
  KubeProxyConfiguration: [`${CONFIG_MAPS}/kube-proxy`, "config.conf"],
} as const;
type Kind = keyof typeof RECORDS;

/** The parts of the ClusterConfiguration that end up in each static pod's manifest. */
const STATIC_PODS = {
  etcd: ["etcd"],
  "kube-apiserver": ["apiServer", "networking", "featureGates"],
  "kube-controller-manager": ["controllerManager", "networking", "clusterName"],
  "kube-scheduler": ["scheduler"],
};

const configured = (host: SimulatedHost, kind: Kind): Tree =>
  parsedYaml(host.read(HOST_PATHS.kubeadmConfig)).find((document) => document.kind === kind) ?? {};

function recorded({ api }: SimulatedCluster, kind: Kind): Tree {
  const [path, key] = RECORDS[kind];
  return parsedYaml((valueAt(api.objects.get(path), ["data", key]) ?? "") as string)[0] ?? {};
}

function record({ api }: SimulatedCluster, kind: Kind, settings: Tree): void {
  const [path, key] = RECORDS[kind];
  api.write(path, { data: { [key]: JSON.stringify(settings) } });
}

const patchesFor = (host: SimulatedHost, target: string): [string, string][] =>
  host.filesBelow(HOST_PATHS.patches).filter(([path]) => path.startsWith(`${HOST_PATHS.patches}/${target}`));

function takeFiles({ host, code, files }: ScriptRun): void {
  if (code.includes(`rm -rf ${HOST_PATHS.patches}`)) host.remove(HOST_PATHS.patches);
  host.write(files);
}

function setStage({ host, files }: ScriptRun, stage: string): void {
  host.write([[HOST_PATHS.membership, (files.get(HOST_PATHS.membership) ?? "").replace(/^v1 \w+/, `v1 ${stage}`)]]);
}

/** An API server reads the file of keys only as it starts. */
function readEncryptionKeys(cluster: SimulatedCluster, host: SimulatedHost): void {
  const { running } = host.system;
  const keys = running["kube-apiserver"]?.includes("encryption-provider-config") ? host.read(ENCRYPTION_FILE) : "";
  running.encryption = keys.replaceAll(/"secret":"[^"]+"/g, "");
  if (/"providers":\[\{"secretbox/.test(keys)) cluster.hasEncryptedSecrets = true;
  if (cluster.hasEncryptedSecrets && keys === "") cluster.breakPromise(`${host.name} cannot read encrypted Secrets`);
}

function moveEtcd(cluster: SimulatedCluster, host: SimulatedHost, tag: string): void {
  const isNew = host.system.etcdVersion === undefined;
  for (const name of isNew ? [] : cluster.etcd) {
    const version = cluster.hosts.get(name)?.system.etcdVersion ?? tag;
    if (etcdStepsBetween(version, tag).length > 0)
      cluster.breakPromise(`etcd went to ${tag} while ${name} had ${version}`);
  }
  host.system.etcdVersion = tag.replace(/-.*/, "");
}

function changeEtcdImage({ cluster, host, groups, failsHalfWay }: ScriptRun): void {
  if (failsHalfWay) return;
  moveEtcd(cluster, host, groups[0] ?? "");
  cluster.restart(host, "etcd", { etcd: true });
}

function answerQuestions({ cluster, code }: ScriptRun): string {
  const minor = minorOf(/^stage kubeadm (\S+)/m.exec(code)?.[1] ?? "");
  const answers = [...code.matchAll(/^answer .* --([\w-]+)=/gm)].map(([, flag = ""]) =>
    minor >= (cluster.droppedFlags[flag] ?? Infinity) ? `Error: unknown flag: --${flag}` : `Kubernetes v1.${minor}.0`,
  );
  return answers.map((answer) => `answer ${answer}\n`).join("");
}

/** As kubeadm does, from the cluster's record and the host's patches. A pod restarts only if its manifest differs. */
function renderNode(cluster: SimulatedCluster, host: SimulatedHost, controlPlane: boolean, keepsKubelet = false): void {
  const patches = patchesFor(host, "kubelet").flatMap(([, text]) => parsedYaml(text));
  const kubelet = patches.reduce((whole, patch) => merge(whole, patch), recorded(cluster, "KubeletConfiguration"));
  if (!keepsKubelet) host.write([[KUBELET_FILE, canonical(kubelet)]]);
  if (!controlPlane) return;
  const settings = recorded(cluster, "ClusterConfiguration");
  const etcd = valueAt(settings, ["etcd", "local", "imageTag"]) ?? factsOf(String(settings.kubernetesVersion)).etcd;
  if (isOlderRelease(host.system.etcdVersion ?? "", etcd as string)) moveEtcd(cluster, host, etcd as string);
  // These are in its certificate, which it reads again by itself.
  if (isTree(settings.apiServer)) settings.apiServer = { ...settings.apiServer, certSANs: undefined };
  for (const [pod, parts] of Object.entries(STATIC_PODS)) {
    const manifest = canonical([
      ["kubernetesVersion", ...parts].map((part) => settings[part] ?? {}),
      patchesFor(host, pod),
    ]);
    const reach = { api: pod === "kube-apiserver", etcd: pod === "etcd" };
    if (cluster.reload(host, pod, manifest, reach) && reach.api) readEncryptionKeys(cluster, host);
  }
}

function enter(run: ScriptRun): void {
  const { cluster, host, files, groups, failsHalfWay } = run;
  if (host.system.role !== undefined) throw new Error("it is a node already");
  const isInit = groups[0] === "init";
  const controlPlane = isInit || (files.get(HOST_PATHS.kubeadmConfig) ?? "").includes("controlPlane:");
  for (const [token] of files.get(HOST_PATHS.discovery)?.matchAll(/(?<=token: )\S{23}/g) ?? [])
    cluster.tokens.add(token);
  if (isInit && cluster.etcd.size > 0) cluster.breakPromise("a second cluster was founded");
  takeFiles(run);
  setStage(run, failsHalfWay ? "joining" : "joined");
  if (failsHalfWay) return;

  if (isInit) {
    for (const kind of Object.keys(RECORDS) as Kind[]) record(cluster, kind, configured(host, kind));
    cluster.api.write("/api/v1/namespaces/kube-system/services/kube-dns", {
      metadata: { labels: { "k8s-app": "kube-dns" } },
      spec: { clusterIP: "10.96.0.10" },
    });
    cluster.api.write(KUBE_PROXY, {
      metadata: { generation: 1 },
      spec: { template: {} },
      status: { observedGeneration: 1 },
    });
  }
  const { kubernetesVersion } = recorded(cluster, "ClusterConfiguration");
  const version = typeof kubernetesVersion === "string" ? kubernetesVersion.slice(1) : undefined;
  if (version && (host.system.installedVersion ?? "").localeCompare(version, "en", { numeric: true }) > 0)
    cluster.breakPromise(`${host.name} joined with a newer kubelet than the control plane`);
  renderNode(cluster, host, controlPlane);
  host.system.running.kubelet = kubeletSettingsOf(host);
  cluster.admit(host, "kubeadm", controlPlane ? "control-plane" : "worker");
}

function install({ host, code, groups }: ScriptRun): string {
  const { system } = host;
  const [version = ""] = groups;
  system.installedVersion = version;
  const fetched = [...code.matchAll(/^fetch (containerd|runc|crictl) (\S+)/gm)];
  system.releases = {
    ...system.releases,
    ...Object.fromEntries(fetched.map(([, name = "", release = ""]) => [name, release])),
  };
  system.containerdVersion = system.releases.containerd ?? "1.7.28";
  return keyed({ containerd: system.containerdVersion, sandbox: `pause:3.${version.split(".")[1]}`, device: "eth0" });
}

/** The digest that a script takes of what containerd runs with. */
export function containerdDigest({ cluster, host, code, files }: ScriptRun): string {
  const [, paths = "", words] = /\$\(\{ cat ([^;]+); echo ([^]*?); \} \| sha256sum/.exec(code) ?? [];
  if (words === undefined) cluster.breakPromise("the simulation cannot tell when this script restarts containerd");
  const textOf = (path: string): string =>
    path === HOST_PATHS.containerdConfig ? host.read(path) : (files.get(path) ?? "");
  return digest(canonical([paths.split(" ").map(textOf), words]));
}

/** containerd restarts when that differs from the one that was taken last. */
function configure(run: ScriptRun): void {
  const { cluster, host, code, files, failsHalfWay } = run;
  const wanted = containerdDigest(run);
  for (const path of [HOST_PATHS.kubeletCommand, OWN_KUBELET_FILE]) if (!files.has(path)) host.remove(path);
  const hasJoined = host.membership?.stage.startsWith("join");
  if (!code.includes(`put ${HOST_PATHS.registryHosts}`)) host.remove(HOST_PATHS.registryHosts);
  host.write([...files].filter(([path]) => ![HOST_PATHS.membership, HOST_PATHS.preparedWith].includes(path)));
  if (failsHalfWay) return;

  if (host.read(CONTAINERD_APPLIED) !== wanted) {
    cluster.restart(host, "containerd");
    if (cluster.isMember(host) && host.containerdOutageMs > 0) host.downUntil = cluster.now + host.containerdOutageMs;
    host.system.running.containerd = wanted;
    host.write([
      [CONTAINERD_APPLIED, wanted],
      [HOST_PATHS.containerdConfig, files.get(`${HOST_PATHS.containerdConfig}.next`) ?? ""],
    ]);
  }
  host.write([...files].filter(([path]) => path !== HOST_PATHS.membership || !hasJoined));
}

function runPhases(run: ScriptRun): void {
  const { cluster, host, code, failsHalfWay } = run;
  takeFiles(run);
  const phases: Record<string, Kind> = {
    "upload-config kubeadm": "ClusterConfiguration",
    "upload-config kubelet": "KubeletConfiguration",
    "addon kube-proxy": "KubeProxyConfiguration",
  };
  for (const [phase, kind] of Object.entries(phases).filter(([each]) => code.includes(`init phase ${each}`))) {
    record(cluster, kind, configured(host, kind));
    if (failsHalfWay) throw new Error(`${phase} was cut short`);
  }
}

function upgrade(run: ScriptRun): void {
  const { cluster, host, groups, failsHalfWay } = run;
  const [kubernetesVersion] = groups;
  takeFiles(run);
  if (failsHalfWay) return;
  if (kubernetesVersion !== undefined) {
    const settings = recorded(cluster, "ClusterConfiguration");
    const minor = minorOf(kubernetesVersion);
    const kubelets = [...cluster.hosts.values()].filter((each) => cluster.isMember(each));
    if (minor - minorOf(String(settings.kubernetesVersion)) > 1)
      cluster.breakPromise("the control plane skipped a minor");
    for (const { name, system } of kubelets) {
      const skew = system.role === "control-plane" ? 1 : 3;
      if (minor - minorOf(system.runningVersion ?? "") > skew) cluster.breakPromise(`${name} was left too far behind`);
    }
    record(cluster, "ClusterConfiguration", { ...settings, kubernetesVersion });
  }
  renderNode(cluster, host, host.system.role === "control-plane", /--skip-phases \S*kubelet-config/.test(run.code));
}

function restartKubelet(cluster: SimulatedCluster, host: SimulatedHost): void {
  cluster.restart(host, "kubelet");
  host.system.runningVersion = host.system.installedVersion;
  host.system.running.kubelet = kubeletSettingsOf(host);
}

function restartContainers(run: ScriptRun): void {
  const { cluster, host, groups, failsHalfWay } = run;
  takeFiles(run);
  if (run.code.includes(UNREAD)) host.write([[UNREAD, ""]]);
  if (failsHalfWay) return;
  host.remove(UNREAD);
  for (const pod of groups[0]?.split(" ") ?? []) cluster.restart(host, pod, { api: pod === "kube-apiserver" });
  readEncryptionKeys(cluster, host);
}

function reset(run: ScriptRun): void {
  const { cluster, host, failsHalfWay } = run;
  cluster.expel(host, "was reset");
  host.system.running = { containerd: host.system.running.containerd ?? "" };
  host.system.etcdVersion = undefined;
  host.remove(HOST_PATHS.inService);
  host.remove(PKI_FOLDER);
  setStage(run, failsHalfWay ? "joining" : "prepared");
}

function uninstall({ cluster, host, failsHalfWay }: ScriptRun): void {
  if (failsHalfWay) return;
  cluster.restart(host, "containerd");
  host.remove(STATE_FOLDER);
  host.system.installedVersion = undefined;
  host.system.releases = undefined;
  host.system.distribution = undefined;
}

function adopt({ cluster, host, code, files }: ScriptRun): void {
  host.write(files);
  if (!code.includes("systemctl restart kubelet")) return;
  restartKubelet(cluster, host);
  cluster.admit(host, "kubeadm", host.system.role ?? "worker");
}

function hostFacts({ cluster, host }: ScriptRun): string {
  const isNode = cluster.isMember(host);
  return keyed({
    os: "debian 13",
    arch: "amd64",
    systemd: true,
    cgroup2: true,
    "memory-cgroup": true,
    cpus: 4,
    "memory-kib": 8_000_000,
    "free-kib": 9_000_000,
    "machine-id": host.machineId,
    address: host.address,
    address6: host.secondAddress && Buffer.from(bytesOf(host.secondAddress)).toString("hex"),
    membership: host.read(HOST_PATHS.membership),
    "cluster-file": isNode && "/etc/kubernetes/kubelet.conf",
    ca: isNode && digest(cluster.authority),
    time: Math.round(cluster.now / 1000),
  });
}

const nodeState = ({ host }: ScriptRun): string =>
  keyed({
    membership: host.read(HOST_PATHS.membership),
    version: host.system.installedVersion ?? "",
    "prepared-with": host.has(HOST_PATHS.preparedWith) && host.read(HOST_PATHS.preparedWith),
    kubelet: host.system.role !== undefined,
    adopted: host.has(HOST_PATHS.adopted) && `yes ${host.read(HOST_PATHS.adopted)}`,
    "api-server": host.system.role === "control-plane",
  });

function adminAccess({ cluster, host }: ScriptRun): string {
  if (host.system.role !== "control-plane") return "";
  return `${host.read(HOST_PATHS.membership)}\n6443\n${cluster.kubeconfigOf(host)}`;
}

function etcdMembers({ cluster }: ScriptRun): string {
  const urls = (name: string, port: number): string[] => [`https://${cluster.hosts.get(name)?.address}:${port}`];
  const members = [...cluster.etcd].map((name) => ({
    ID: name,
    name,
    peerURLs: urls(name, 2380),
    clientURLs: urls(name, 2379),
  }));
  return `layout stacked\n${JSON.stringify({ members })}`;
}

function removeEtcdMember({ cluster, groups }: ScriptRun): string {
  if (!cluster.hasQuorum()) return "no quorum";
  cluster.etcd.delete(groups[0] ?? "");
  if (!cluster.hasQuorum()) cluster.breakPromise("etcd lost its quorum");
  return "";
}

export const KUBEADM_ACTS: Act[] = [
  [/^answer\(\)/m, answerQuestions],
  // These move no pod and restart nothing.
  [/--signal=HUP|^rm -f \S+Z-scheduled\.tar\.gz$|kubestead-approver\.timer(?![^]*rm -rf \/etc\/kubestead)/m, () => ""],
  [/echo unread/, ({ host }) => `${host.has(UNREAD) ? "unread\n" : ""}${host.read(ENCRYPTION_FILE)}`],
  [/\/version"; else echo external/, ({ host }) => JSON.stringify({ etcdserver: host.system.etcdVersion })],
  [/^image=\S+:(\S+)\n.*etcd\.yaml\.new/m, changeEtcdImage],
  [/echo cniPlugins/, ({ host }) => keyed(host.system.releases ?? {})],
  // These only fetch images or hurry a join.
  [/try-restart kubelet|ImageService|config images pull|images pull --hosts-dir/, () => ""],
  [/^stage kubelet (?![^]*^fetch )/m, () => ""],
  [/echo "os /, hostFacts],
  [/"api-server yes"/, nodeState],
  [/secure-port/, adminAccess],
  [/"sandbox .*--kubernetes-version (\S+)/, install],
  [/rm -rf \/etc\/kubestead \/var/, uninstall],
  [/containerd-applied/, configure],
  [/modprobe overlay/, ({ host, files }) => host.write(files)],
  [/kubeadm (init|join) --config/, enter],
  [/kubeadm upgrade (?:apply (\S+)|node)/, upgrade],
  [/kubeadm init phase/, runPhases],
  [/super-admin,kubelet\}\.conf; do/, ({ cluster, host }) => cluster.restart(host, "kubelet")],
  [/put \S+api-proxy\.cfg/, ({ host, files }) => host.write(files)],
  [/kubeadm reset/, reset],
  [/enable --quiet --now containerd kubelet/, adopt],
  [/touch \S+\/adopted/, ({ host, files }) => host.write([...files, [HOST_PATHS.adopted, ""]])],
  [
    /^systemctl stop kubelet/m,
    ({ cluster, host }) => cluster.disruptDrained(host, "had its kubelet stopped", () => restartKubelet(cluster, host)),
  ],
  [/for name in (kube-[\w -]+); do/, restartContainers],
  [/\}\nput \S+membership\s*$/, ({ host, files }) => host.write(files)],
  [/member\/list/, etcdMembers],
  [/\/health >/, ({ cluster }) => [...cluster.etcd].filter((name) => cluster.isVoting(name)).join("\n")],
  [/"ID":"([^"]+)"/, removeEtcdMember],
  [/^(?![^]*k3s)[^]*(kubestead-backup\.timer|keepalived)/, ({ host, files }) => host.write(files)],
];
