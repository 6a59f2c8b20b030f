export type { ClusterSettings } from "../model/config/cluster";
export type { Taint } from "../model/config/fields";
export type { KubernetesSettings } from "../model/config/kubernetes";
export type { OfflineSettings } from "../model/config/offline";
export type { PatchingSettings } from "../model/config/patching";
export type { SourceSettings } from "../model/config/sources";
export type { Port } from "../model/firewall";
export type { Role } from "../model/machine";
export { Addons, type AddonsArgs } from "./addons/addons";
export { PodNetwork, type PodNetworkArgs } from "./addons/pod-network";
export { Cluster, type ClusterArgs } from "./cluster";
export {
  K3sCluster,
  type K3sClusterArgs,
  MicroK8sCluster,
  type MicroK8sClusterArgs,
} from "./kubernetes/distribution-cluster";
export { ExistingCluster, type ExistingClusterArgs } from "./kubernetes/existing-cluster";
export { KubeadmCluster, type KubeadmClusterArgs } from "./kubernetes/kubeadm-cluster";
export {
  ClusterNode,
  ControlPlaneNode,
  type ControlPlaneNodeArgs,
  type NodeDescription,
  WorkerNode,
  type WorkerNodeArgs,
} from "./kubernetes/nodes";
export * as libvirt from "./libvirt";
export * as magnum from "./magnum";
export * as openshift from "./openshift";
export * as openstack from "./openstack";
export type { ClusterOutputs } from "./stack/outputs";
export type { NodeSummary } from "./listing";
export type { MachineArgs, SshArgs } from "./machine";
export type { MirrorAccess, OfflineSupply } from "./offline/air-gap";
export { RegistrySeed, type RegistrySeedArgs, type SeededImage } from "./offline/registry-seed";
