// What the role etcd asks of the rest of a stack file.
import { familiesIn, familyOf } from "../addresses";
import type { Problem } from "../errors";
import { MIN_ETCD_HOSTS } from "../etcd-hosts";
import { isTree, valueAt } from "../objects";
import { ownEtcdFlags } from "../render/etcd-hosts";
import { extraArgsOf } from "../render/kubeadm";
import type { ClusterFacts, NodeFacts } from "./facts";

const ETCD = ["kubernetes", "kubeadm", "cluster", "etcd"];
const CONTRADICTS = "does not go with hosts that have the role etcd";

export const etcdHostsAmong = (machines: NodeFacts[] = []): NodeFacts[] =>
  machines.filter(({ role }) => role === "etcd");

function* settingProblems({ kubernetes }: ClusterFacts): Generator<Problem> {
  const { cluster, patches = {} } = kubernetes.kubeadm;
  for (const key of ["adopt", "moveEtcdToPods"] as const)
    if (kubernetes[key]) yield { path: ["kubernetes", key], message: CONTRADICTS };
  if (valueAt(cluster, ["etcd", "external"]) !== undefined) yield { path: [...ETCD, "external"], message: CONTRADICTS };
  const local = valueAt(cluster, ["etcd", "local"]);
  for (const key of Object.keys(isTree(local) ? local : {}).filter((each) => each !== "extraArgs"))
    yield { path: [...ETCD, "local", key], message: `${CONTRADICTS}, which take only extraArgs` };
  const own = ownEtcdFlags({ name: "", address: "" });
  for (const flag of Object.keys(extraArgsOf(cluster, "etcd", "local")))
    if (Object.hasOwn(own, flag) || /^(initial-cluster|force-new-cluster)/.test(flag))
      yield { path: [...ETCD, "local", "extraArgs"], message: `has ${flag}, which kubestead decides for an etcd host` };
  for (const name of Object.keys(patches).filter((each) => each.startsWith("etcd")))
    yield { path: ["kubernetes", "kubeadm", "patches", name], message: `${CONTRADICTS}, where etcd is no pod` };
}

export function* etcdHostProblems(cluster: ClusterFacts): Generator<Problem> {
  const hosts = etcdHostsAmong(cluster.others);
  if (hosts.length === 0) return;
  if (hosts.length < MIN_ETCD_HOSTS) {
    const cause = `the role etcd needs at least ${MIN_ETCD_HOSTS} hosts, so that one can be away, and has ${hosts.length}`;
    yield { path: cluster.nodesPath, message: `${cause}. Without that role, etcd runs on the control planes` };
  }
  const [family] = familiesIn(cluster.kubernetes.podCidr);
  for (const { address, path } of cluster.network === undefined ? hosts : [])
    if (address !== undefined && familyOf(address) !== family)
      yield { path: [...path, "address"], message: `${address} must be ${family}, the cluster's primary family` };
  yield* settingProblems(cluster);
}
