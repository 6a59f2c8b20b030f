import { addonProblems } from "../addons/needs";
import type { ClusterConfig } from "../config/cluster";
import type { RollRules } from "../config/kubernetes";
import { didYouMean } from "../config/tidy";
import { formatPath, type Problem } from "../errors";
import { k3sProblems, microk8sProblems } from "./distributions";
import type { NodeNetwork } from "./facts";
import type { PlannedNode } from "./planned-node";
import { controlPlaneProblems } from "./rules";

const KINDS = ["kubernetes", "k3s", "microk8s", "existing"] as const;

/** Which of the keys that describe the cluster itself a stack has. */
const kindsOf = (config: ClusterConfig): (typeof KINDS)[number][] => KINDS.filter((key) => config[key] !== undefined);

function* etcdRoleProblems({ kubernetes }: ClusterConfig, nodes: PlannedNode[]): Generator<Problem> {
  const hosts = nodes.filter(({ role }) => role === "etcd");
  // A pool's VMs all have its place in the file.
  for (const { path, labels, taints } of new Map(hosts.map((host) => [formatPath(host.path), host])).values()) {
    if (kubernetes === undefined) yield { path, message: "has the role etcd, which is for `kubernetes` alone" };
    if (Object.keys(labels).length + taints.length > 0)
      yield { path, message: "has labels or taints, but a host with the role etcd is no node" };
  }
}

function* canaryProblems(kind: string, { canaries = [] }: RollRules, nodes: PlannedNode[]): Generator<Problem> {
  const workers = nodes.filter(({ role }) => role === "worker").map(({ name }) => name);
  for (const [index, name] of canaries.entries()) {
    if (workers.includes(name)) continue;
    const advice = didYouMean(name, workers);
    const isListed = nodes.some((node) => node.name === name);
    const message = isListed ? `${name} does not have the role worker` : `there is no node "${name}"${advice}`;
    yield { path: [kind, "roll", "canaries", index], message };
  }
}

/** What is wrong with the choice of cluster, and with the settings that depend on it. */
export function* kindProblems(
  config: ClusterConfig,
  { nodes, network }: { nodes: PlannedNode[]; network?: NodeNetwork },
): Generator<Problem> {
  const [kind, second] = kindsOf(config);
  const { hosts, offline, patching, sources } = config;
  if (second !== undefined) yield { path: [second], message: `give only one of ${KINDS.join(", ")}` };
  if (kind === undefined && hosts !== undefined)
    yield { path: ["kubernetes"], message: "is required with hosts, unless you give k3s, microk8s or existing" };
  else if (kind === undefined && patching !== undefined)
    yield { path: ["patching"], message: "needs a cluster on hosts or pools" };
  if (config.addons && (kind ?? "existing") === "existing" && config.magnum === undefined)
    yield { path: ["addons"], message: "needs kubernetes, k3s, microk8s or magnum" };
  if (config.addons?.longhorn && config.magnum)
    yield { path: ["addons", "longhorn"], message: "needs packages on the nodes, which Magnum manages" };
  if (nodes.length === 0 && Object.keys(config.hooks?.afterMachines ?? {}).length > 0)
    yield { path: ["hooks", "afterMachines"], message: "needs machines: use afterCluster" };
  yield* addonProblems(config);
  yield* etcdRoleProblems(config, nodes);
  if (kind !== undefined) yield* canaryProblems(kind, config[kind]?.roll ?? {}, nodes);
  if (kind === undefined || kind === "kubernetes") return;

  const hasVms = (config.libvirt ?? config.openstack) !== undefined;
  if (hosts === undefined && !(kind === "k3s" && hasVms))
    yield { path: [kind], message: `works on ${kind === "k3s" ? "hosts, libvirt and openstack" : "hosts only"}` };
  if (offline !== undefined && kind !== "k3s")
    yield { path: ["offline"], message: `bundles are for kubeadm and k3s. With ${kind}, point sources at your mirror` };
  for (const key of (["ntp", "dns"] as const).filter((each) => sources[each].length > 0))
    yield { path: ["sources", key], message: `does not apply to ${kind}` };
  if (config.k3s) yield* k3sProblems(config.k3s, nodes, Object.keys(config.pools), network);
  if (config.microk8s) yield* microk8sProblems(nodes);
  if (kind !== "existing") return yield* controlPlaneProblems(nodes, hasVms ? ["pools"] : ["hosts", "nodes"]);
  for (const { path, labels, taints } of nodes)
    if (Object.keys(labels).length + taints.length > 0)
      yield { path, message: "has labels or taints, but an existing cluster is only patched" };
}
