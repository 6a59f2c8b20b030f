import { z } from "zod";
import { pullSecretProblem } from "../openshift/pull-secret";
import { cloudInitSchema } from "./cloud-init";
import { address, cidr, domainName, encryptable, filePath, passedThrough, shaped, size, ipv4Only } from "./fields";
import { publicKey } from "./hosts";
import { allowFrom, ANTI_AFFINITY, bastionServer, cloudName, guestOptions, ipv4NetworkSchema } from "./openstack";
import { certificate } from "./sources";

const repository = shaped(/^[\w.:-]+(\/[\w.-]+)*$/, "a registry or repository, without https://");

const machines = z.strictObject({
  count: z.int().min(0).default(3).describe("How many."),
  flavor: cloudName.describe("Their flavor."),
  zones: z.array(cloudName).default([]).describe("Availability zones to spread them over."),
  disk: size.optional().describe("Boots them from volumes of this size."),
  volumeType: cloudName.optional().describe("The type of those volumes."),
  antiAffinity: z.enum(ANTI_AFFINITY).exclude(["none"]).default("soft").describe("`hard` never puts two on one host."),
});
export type MachinePool = z.output<typeof machines>;

const mirror = z.strictObject({
  repositories: z.record(repository, z.array(repository).min(1)).describe("The mirrors of each repository."),
  caCertificate: certificate.optional().describe("The mirror's private CA."),
});

const keystone = z.strictObject({
  url: shaped(/^https:\/\/[^\s@]+$/i, "an https:// URL; OpenShift takes no other")
    .optional()
    .describe("Keystone's URL. By default, that of the credentials."),
  domain: cloudName.default("Default").describe("The domain whose users may log in."),
  caCertificate: certificate.optional().describe("Its CA or self-signed certificate. By default, the cloud's CA."),
});

const install = z.strictObject({
  program: filePath.default("openshift-install").describe("The installer."),
  folder: filePath.optional().describe("Where it keeps its files. `.kubestead/openshift/CLUSTER` by default."),
});

const pullSecret = z
  .string()
  .superRefine((text, context) => {
    const problem = pullSecretProblem(text);
    if (problem !== undefined) context.addIssue(problem);
  })
  .register(encryptable, { standIn: '{"auths":{"registry.invalid":{"auth":"x"}}}' });

export const openshiftFields = {
  baseDomain: domainName.describe("The cluster is `NAME.baseDomain`."),
  pullSecret: pullSecret.optional().describe("The pull secret, as JSON text."),
  pullSecretFile: filePath.optional().describe("A file that holds it, in place of `pullSecret`."),
  sshKeys: z.array(publicKey).default([]).describe("Public keys that may log in to the nodes and the bastion."),
  network: ipv4NetworkSchema.describe("The machines' network. `external` is required."),
  apiFloatingIp: ipv4Only(address).optional().describe("A floating IP that you have already. By default one is made."),
  ingressFloatingIp: ipv4Only(address).optional().describe("The same, for applications."),
  controlPlane: machines.describe("The control plane."),
  workers: machines.describe("The workers."),
  networkType: z
    .enum(["OVNKubernetes", "OpenShiftSDN"])
    .default("OVNKubernetes")
    .describe("From 4.15 on, only the first."),
  podCidr: ipv4Only(cidr).default("10.128.0.0/14").describe("Addresses for pods."),
  nodeCidrPrefix: z.int().min(16).max(28).default(23).describe("The size of each node's share of `podCidr`."),
  serviceCidr: ipv4Only(cidr).default("172.30.0.0/16").describe("Addresses for Services."),
  caCertificate: certificate.optional().describe("More CAs for the nodes to trust, besides the cloud's."),
  mirror: mirror.optional().describe("A mirror registry."),
  keystone: keystone.optional().describe("Lets Keystone's users log in. `{}` takes the defaults."),
  volumeType: cloudName.optional().describe("The volume type of the StorageClass `cinder`."),
  registry: z.enum(["swift", "cinder"]).default("swift").describe("Where the image registry keeps its data."),
  octavia: z.boolean().default(true).describe("Requires Octavia, which Services of type LoadBalancer need."),
  bastion: bastionServer.optional().describe("A jump host on the machines' network."),
  allowFrom,
  cloudInit: cloudInitSchema.prefault({}).describe("What the bastion is set up with."),
  ...guestOptions,
  installConfig: passedThrough("Merged into install-config.yaml."),
  install: install
    .optional()
    .describe("Runs the installer, and on destroy its `destroy cluster`. `{}` takes the defaults."),
};
export type OpenShiftSite = z.output<z.ZodObject<typeof openshiftFields>>;

export const openshiftSchema = z.strictObject({
  cloud: cloudName.describe("The entry in clouds.yaml. The installer reads no `OS_*` variables."),
  ...openshiftFields,
});
export type OpenShiftConfig = z.output<typeof openshiftSchema>;
