import type * as pulumi from "@pulumi/pulumi";
import type { DnsRecord } from "../../model/openshift/install-config";
import type { PatchReport } from "../kubernetes/patching";
import type { Listing } from "../listing";
import type { NodeGroupSummary } from "../magnum";
import type { MirrorAccess } from "../offline/air-gap";

/** What a stack exports. Each optional one is there only for the stacks that it means something for. */
export interface ClusterOutputs extends Listing {
  /** The admin's credentials, as a secret. */
  kubeconfig?: pulumi.Output<string>;
  /** The API's URL. */
  endpoint?: pulumi.Output<string>;
  /** The key to log in to VMs with, as a secret. */
  sshPrivateKey?: pulumi.Output<string>;
  /** How to push to the offline mirror, as a secret. */
  mirror?: pulumi.Output<MirrorAccess>;
  /** What the last run of patching did to each node. */
  patching?: PatchReport;
  /** By their names in the stack file, as secrets. */
  passwords?: Record<string, pulumi.Output<string>>;
  /** On OpenStack. */
  network?: pulumi.Output<{ id: string; subnetId: string; mtu: number }>;
  /** On Magnum, by their names in the stack file. */
  nodeGroups?: pulumi.Output<Record<string, NodeGroupSummary>>;
  /** For OpenShift. `installConfig` and `kubeadminPassword` are secrets. */
  dnsRecords?: pulumi.Output<DnsRecord[]>;
  installConfig?: pulumi.Output<string>;
  manifests?: pulumi.Output<Record<string, string>>;
  bastion?: pulumi.Output<string>;
  kubeadminPassword?: pulumi.Output<string>;
}

type IfGiven<Given, Section extends string, Keys> = Section extends unknown
  ? Given extends Record<Section, unknown>
    ? Keys
    : never
  : never;

type Promised<Given> =
  | IfGiven<Given, "kubernetes" | "k3s" | "microk8s", "kubeconfig" | "endpoint">
  | IfGiven<Given, "libvirt" | "openstack", "sshPrivateKey">
  | IfGiven<Given, "openstack", "network">
  | IfGiven<Given, "magnum", "kubeconfig" | "nodeGroups">
  | IfGiven<Given, "openshift", "dnsRecords" | "installConfig" | "manifests">
  | IfGiven<Given, "patching", "patching">
  | IfGiven<Given, "passwords", "passwords">;

/** The outputs of a `Cluster` whose settings have the sections of `Given`. */
export type OutputsOf<Given> = ClusterOutputs & { [Key in Promised<Given>]: NonNullable<ClusterOutputs[Key]> };
