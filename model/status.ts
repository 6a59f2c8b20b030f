import type { EtcdMember, EtcdSpace } from "./etcd";
import type { Node } from "./kubernetes-objects";
import type { Layout } from "./layout/layout";
import { isNodeRole } from "./machine";
import type { Coverage, PackageChange } from "./patching/updates";
import { whyContainerdIsTooOld, whyUnsupported } from "./releases/support";

export interface NodeStatus {
  name: string;
  address: string;
  state: "Ready" | "NotReady" | "absent" | "unknown" | "no node";
  cordoned: boolean;
  version?: string;
  /** Absent when the host could not be asked. */
  updates?: PackageChange[];
  /** Those of them that have a security fix. */
  securityFixes?: string[];
  /** Offline, a host knows only of the updates that its bundle has. */
  coverage?: Coverage;
  rebootDue?: string;
  /** When its first certificate expires. */
  certificatesExpire?: string;
}

export interface Status {
  nodes: NodeStatus[];
  /** The datastore's members. Absent if it has no quorum to keep, or could not be asked. */
  etcd?: (Pick<EtcdMember, "name" | "healthy"> & Partial<Omit<EtcdSpace, "id">>)[];
  /** When the last good scheduled backup was made. Null if there has been none yet. */
  lastBackup?: string | null;
  /** Who has asked for a certificate that nobody has approved. */
  pendingCertificates: string[];
  /** What is unhealthy, and what to do about it. */
  faults: string[];
  /** What is worth doing, although nothing is broken. */
  advice: string[];
  /** Where the cluster differs from the stack file. */
  drift: string[];
  /** Releases on the nodes that upstream no longer supports, or that kubestead does not know. */
  warnings: string[];
  /** What could not be asked. */
  problems: string[];
}

export function releaseWarnings(nodes: Node[], today: Date): string[] {
  const warnings = nodes.flatMap(({ status }) => {
    const { kubeletVersion: version, containerRuntimeVersion: runtime = "" } = status?.nodeInfo ?? {};
    if (version === undefined) return [];
    const tooOld = runtime.startsWith("containerd:") ? whyContainerdIsTooOld(runtime, version) : undefined;
    return [whyUnsupported(version, today), tooOld && `${tooOld}, and a node has ${runtime.replace(/.*\//, "")}`];
  });
  return [...new Set(warnings.filter((warning) => warning !== undefined))];
}

/** `matched` has the Node of each host that the stack knows, by the host's name. */
export function driftOf(
  { config, nodes: planned }: Layout,
  matched: Map<string, Node | undefined>,
  nodes: Node[],
): string[] {
  const wanted = planned.filter(({ role }) => isNodeRole(role));
  const version = config.k3s?.version ?? (config.kubernetes && `v${config.kubernetes.version}`);
  const ofWanted = wanted.flatMap(({ name, labels, taints }) => {
    const node = matched.get(name) ?? nodes.find(({ metadata }) => metadata.name === name);
    if (node === undefined) return `${name} is in the file, but not in the cluster`;
    const running = node.status?.nodeInfo?.kubeletVersion;
    const lacks = ({ key, effect }: (typeof taints)[number]): boolean =>
      !node.spec.taints?.some((each) => each.key === key && each.effect === effect);
    return [
      ...(version === undefined || version === running
        ? []
        : [`${name} runs ${running ?? "no kubelet"}, and the file says ${version}`]),
      ...Object.entries(labels)
        .filter(([key, value]) => node.metadata.labels?.[key] !== value)
        .map(([key, value]) => `${name} lacks the label ${key}=${value}`),
      ...taints.filter(lacks).map(({ key }) => `${name} lacks the taint ${key}`),
    ];
  });
  const known = new Set(wanted.map(({ name }) => matched.get(name)?.metadata.name ?? name));
  const strangers = nodes.filter(({ metadata }) => !known.has(metadata.name));
  return [...ofWanted, ...strangers.map(({ metadata }) => `${metadata.name} is in the cluster, but not in the file`)];
}
