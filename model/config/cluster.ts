import { z } from "zod";
import { addonsSchema } from "./addons";
import { existingSchema, k3sSchema, microk8sSchema } from "./distributions";
import { shortName } from "./fields";
import { hooksSchema } from "./hooks";
import { hostsSchema } from "./hosts";
import { kubernetesSchema } from "./kubernetes";
import { libvirtSchema } from "./libvirt";
import { magnumSchema } from "./magnum";
import { offlineSchema } from "./offline";
import { openshiftSchema } from "./openshift";
import { openstackSchema } from "./openstack";
import { passwordSchema } from "./passwords";
import { patchingSchema } from "./patching";
import { poolSchema } from "./pools";
import { sourcesSchema } from "./sources";

export const CONFIG_KEY = "kubestead:cluster";

/** The one source of the types, defaults, validation, JSON Schema and reference of `kubestead:cluster`. */
export const clusterSchema = z.strictObject({
  name: shortName.describe("The cluster's name."),
  protect: z.boolean().default(false).describe("Makes `pulumi destroy` refuse, until an `up` has turned it off."),
  kubernetes: kubernetesSchema.optional().describe("A cluster that kubeadm builds."),
  k3s: k3sSchema.optional().describe("A k3s cluster, in place of `kubernetes`."),
  microk8s: microk8sSchema.optional().describe("A MicroK8s cluster on `hosts`, in place of `kubernetes`."),
  existing: existingSchema.optional().describe("Any cluster on `hosts` that is only to be patched."),
  patching: patchingSchema.optional().describe("Rolling updates of the nodes' packages."),
  sources: sourcesSchema.prefault({}).describe("Where the nodes get their software."),
  hosts: hostsSchema.optional().describe("Existing machines, reached by SSH."),
  libvirt: libvirtSchema.optional().describe("VMs to make on libvirt, in place of `hosts`."),
  openstack: openstackSchema.optional().describe("Servers to make on OpenStack, in place of `hosts`."),
  magnum: magnumSchema.optional().describe("A Magnum cluster and its node groups, in place of all else."),
  openshift: openshiftSchema.optional().describe("OpenStack prepared for OpenShift, in place of all else."),
  offline: offlineSchema.optional().describe("Build from a bundle, for a site without internet."),
  addons: addonsSchema.optional().describe("What runs on the cluster."),
  hooks: hooksSchema.optional().describe("Your own commands and playbooks."),
  passwords: z
    .record(shortName, passwordSchema)
    .optional()
    .describe("Passwords to generate, by name. They are in the output `passwords`."),
  pools: z.record(shortName, poolSchema).default({}).describe("Groups of like nodes, by name."),
});

/** As it is after validation, with defaults filled in. */
export type ClusterConfig = z.output<typeof clusterSchema>;
