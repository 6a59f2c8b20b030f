// The arguments of a KubeadmCluster, and their check.
import type * as pulumi from "@pulumi/pulumi";
import { type ClusterPlan, planCluster } from "../../model/cluster-plan";
import type {
  KubernetesSettings,
  OfflineSettings,
  PatchingSettings,
  SourceSettings,
} from "../../model/config/settings";
import type { Port } from "../../model/firewall";
import type { NodeFacts } from "../../model/layout/facts";
import type { MachineArgs } from "../machine";
import type { OfflineSupply } from "../offline/air-gap";
import { reportingMistakes } from "../user-errors";
import { factsOf, machineFacts, type NodeDescription } from "./nodes";

/** What the machines' cloud brings to a cluster. */
export interface CloudFacilities {
  /** The largest packet that the network carries between any two nodes. 1500 by default. */
  mtu?: pulumi.Input<number>;
  /** Where the API is reached from outside, such as a floating IP. It goes in the certificate and the kubeconfig. */
  publicAddress?: pulumi.Input<string>;
  /** The objects of a cloud controller. Each node waits for it to be initialized. */
  cloudController?: pulumi.Input<object[]>;
}

export interface KubeadmClusterArgs extends CloudFacilities {
  /** The cluster's name in Kubernetes. The resource's name by default. */
  clusterName?: string;
  /** As `kubernetes` in a stack file. */
  kubernetes: KubernetesSettings;
  /** As `sources` in a stack file. */
  sources?: SourceSettings;
  /** As `patching` in a stack file. */
  patching?: PatchingSettings;
  /** More packages for every node, such as those that Longhorn needs. */
  packages?: string[];
  /** More ports that the nodes open to each other in their own firewalls, such as `9100/tcp`. */
  ports?: Port[];
  /** Add one and it joins; leave one out and it is drained and removed. */
  nodes: NodeDescription[];
  /** Three or more machines, by name, that run etcd in the control planes' place. They are no nodes. */
  etcdHosts?: Record<string, MachineArgs>;
  /** By node name: the entry of `kubernetes.pools` whose settings it gets. */
  poolOf?: Record<string, string>;
  /** Machines that are no nodes, by name, such as a bastion. They are patched after the nodes, and `kubestead status` shows them. */
  otherMachines?: Record<string, MachineArgs>;
  /** Encrypts `sources` and the kubeadm, kubelet, kube-proxy and containerd settings in the state. */
  secretSettings?: boolean;
  /** As `offline` in a stack file. Its `mirror` names a node, or one of `otherMachines`. */
  offline?: OfflineSettings | OfflineSupply;
}

export function planFromArgs(name: string, args: KubeadmClusterArgs): ClusterPlan {
  const { clusterName = name, kubernetes, sources, mtu, nodes, etcdHosts = {}, poolOf } = args;
  const ofEtcd = Object.entries(etcdHosts).map(([key, machine]): NodeFacts => ({
    name: key,
    role: "etcd",
    path: ["etcdHosts", key],
    ...machineFacts(machine),
  }));
  const facts = [...factsOf(nodes), ...ofEtcd].map((node) => ({ ...node, pool: poolOf?.[node.name] }));
  return reportingMistakes([name], () =>
    planCluster({ clusterName, kubernetes, sources, mtu: typeof mtu === "number" ? mtu : undefined }, facts),
  );
}

/** What each part of a KubeadmCluster is declared from. */
export interface KubeadmContext {
  name: string;
  args: KubeadmClusterArgs;
  plan: ClusterPlan;
  owner: string;
  offline: OfflineSupply | undefined;
  /** The largest packet between two nodes. */
  mtu: pulumi.Output<number>;
  parent: pulumi.Resource;
}
