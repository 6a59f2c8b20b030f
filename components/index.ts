export type { NodeMarks, Taint } from "../model/config/fields";
export type {
  ClusterSettings,
  ExistingSettings,
  K3sSettings,
  KubernetesSettings,
  MicroK8sSettings,
  OfflineSettings,
  PatchingSettings,
  SourceSettings,
} from "../model/config/settings";
export type { Port } from "../model/firewall";
export type { Role, Route, SshAccess, SshLogin, Trust } from "../model/machine";
export { Addons, type AddonsArgs } from "./addons/addons";
export { PodNetwork, type PodNetworkArgs } from "./addons/pod-network";
export { Cluster, type ClusterArgs } from "./cluster";
export {
  type DistributionArgs,
  K3sCluster,
  type K3sClusterArgs,
  MicroK8sCluster,
  type MicroK8sClusterArgs,
} from "./kubernetes/distribution-cluster";
export { ExistingCluster, type ExistingClusterArgs } from "./kubernetes/existing-cluster";
export type { CloudFacilities, KubeadmClusterArgs } from "./kubernetes/kubeadm-args";
export { KubeadmCluster } from "./kubernetes/kubeadm-cluster";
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
export type { ClusterOutputs, OutputsOf } from "./stack/outputs";
export type { LateValue } from "./late-values";
export type { Listing, NodeSummary } from "./listing";
export type { KubernetesProvider } from "./addons/provider";
export type { PatchReport } from "./kubernetes/patching";
export type { HostedClusterArgs } from "./kubernetes/surveyed";
export type { PatchOutcome } from "../model/patching/updates";
export type { MachineArgs, SshArgs } from "./machine";
export type { MirrorAccess, OfflineSupply } from "./offline/air-gap";
export { RegistrySeed, type RegistrySeedArgs, type SeededImage } from "./offline/registry-seed";
