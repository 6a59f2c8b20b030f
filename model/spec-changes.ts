// The edits that a running kubeadm cluster cannot take.
import type { ClusterSpec } from "./cluster-spec";
import { etcdHostsOf, hasExternalEtcd } from "./etcd";
import { canonical, merge, valueAt } from "./objects";

/** Below `kubernetes`. The spec has them under the same names. */
const FIXED_SETTINGS = [
  "cni",
  "podCidr",
  "serviceCidr",
  "nodeCidrPrefix",
  "nodeCidrPrefixV6",
  "dnsDomain",
  "endpoint",
  "kubeadm.init",
  "kubelet.cgroupDriver",
  "kubelet.clusterDomain",
  "kubeProxy.clusterCIDR",
  "kubeadm.cluster.imageRepository",
  "kubeadm.cluster.certificatesDir",
  "kubeadm.cluster.encryptionAlgorithm",
  "kubeadm.cluster.caCertificateValidityPeriod",
  "kubeadm.cluster.etcd.external",
  "kubeadm.cluster.etcd.local.dataDir",
  "kubeadm.cluster.etcd.local.serverCertSANs",
  "kubeadm.cluster.etcd.local.peerCertSANs",
  "kubeadm.cluster.dns.disabled",
  "kubeadm.cluster.proxy.disabled",
];

/** Fields that a running cluster keeps, with the setting that each comes from. */
const FIXED: Record<string, string> = {
  name: "name",
  mtu: "the network's mtu",
  publicAddress: "the API's floating IP",
  hasCloudController: "whether there is a cloud controller",
  hasEtcdHosts: "whether any host has the role etcd",
  keepSwap: "kubernetes.swap, to or from keep,",
  ...Object.fromEntries(FIXED_SETTINGS.map((field) => [field, `kubernetes.${field}`])),
};

const KUBELET_FLAGS = ["kubeadm", "init", "nodeRegistration", "kubeletExtraArgs"];

/** A kubelet's flag may be taken out, since a later Kubernetes may drop it. The nodes lose it when theirs does. */
function withRemovedFlags(before: ClusterSpec, after: ClusterSpec): ClusterSpec {
  const flagsOf = (spec: ClusterSpec): string[] => [valueAt(spec, KUBELET_FLAGS) ?? []].flat().map(canonical);
  const isRemoval =
    flagsOf(after).length < flagsOf(before).length && flagsOf(after).every((flag) => flagsOf(before).includes(flag));
  if (!isRemoval) return after;
  const init = merge(after.kubeadm.init ?? {}, {
    nodeRegistration: { kubeletExtraArgs: valueAt(before, KUBELET_FLAGS) },
  });
  return { ...after, kubeadm: { ...after.kubeadm, init } };
}

/** A cluster's settings, with its control planes' addresses by name. */
export interface SpecOnHosts {
  spec: ClusterSpec;
  controlPlanes: Record<string, string>;
}

/** Until every node has moved, some still use the old name, so it must stay in the certificate. */
function movesToLocalProxy(
  { spec: { endpoint: old }, controlPlanes }: SpecOnHosts,
  { endpoint }: ClusterSpec,
): boolean {
  if (old.routerId !== undefined || old.localProxy !== undefined || endpoint.localProxy === undefined) return false;
  return endpoint.localProxy.outside?.host === old.host || Object.values(controlPlanes).includes(old.host);
}

function* memberRefusals(before: SpecOnHosts, after: SpecOnHosts): Generator<string> {
  const others = (one: SpecOnHosts, other: SpecOnHosts): [string, string][] =>
    Object.entries(one.controlPlanes).filter(([name]) => !Object.hasOwn(other.controlPlanes, name));
  const arriving = others(after, before);
  const leaving = others(before, after);
  const { endpoint } = after.spec;
  for (const [name] of leaving.filter(([, address]) => address === endpoint.host))
    yield `${name} cannot leave, since every node reaches the API at its address. Set kubernetes.endpoint to localProxy: {} first.`;
  const hasService = etcdHostsOf(after.spec).some((host) => Object.values(before.controlPlanes).includes(host));
  for (const [name] of hasService ? arriving : [])
    yield `${name} would get no member of etcd, which runs as a service on the control planes. Set kubernetes.moveEtcdToPods, in this edit or an earlier one.`;
}

/** Why the edit cannot be made to a running cluster. Values stay out of it, since some may be secret. */
export function refusedSpecChanges(before: SpecOnHosts, after: SpecOnHosts): string[] {
  const read = (spec: ClusterSpec, field: string): string => canonical(valueAt(spec, field.split(".")));
  const edited = withRemovedFlags(before.spec, after.spec);
  // Whether a move can still be taken back is for the roll to say.
  const moves = (from: ClusterSpec, to: ClusterSpec): boolean => hasExternalEtcd(from) && to.movesEtcd === true;
  const isExcused = (field: string): boolean =>
    (field.startsWith("kubeadm.cluster.etcd.") && before.spec.hasEtcdHosts !== after.spec.hasEtcdHosts) ||
    (field === "endpoint" && movesToLocalProxy(before, after.spec)) ||
    (field.startsWith("kubeadm.cluster.etcd.") && (moves(before.spec, after.spec) || moves(after.spec, before.spec)));
  const changed = Object.entries(FIXED).filter(
    ([field]) => read(before.spec, field) !== read(edited, field) && !isExcused(field),
  );
  return [
    ...changed.map(
      ([, setting]) =>
        `${setting} cannot be changed on a running cluster. Put the old value back. To use the new one, ` +
        "build a second cluster in another stack and move the workloads to it.",
    ),
    ...memberRefusals(before, after),
  ];
}
