import { z } from "zod";
import { cloudInitSchema } from "./cloud-init";
import { address, addressRun, cidr, ipv4Only, mtu, port, secret, shaped, size } from "./fields";

/** Of anything in the cloud. */
export const cloudName = shaped(/^[^\p{Cc}]{1,255}$/u, "a name on one line");

export const cloudSelector = {
  cloud: cloudName
    .optional()
    .describe("The entry in clouds.yaml. By default `OS_CLOUD`, or else the `OS_*` variables."),
  region: cloudName.optional().describe("The region. By default, that of the credentials."),
};

export const ANTI_AFFINITY = ["soft", "hard", "none"] as const;

const networkFields = {
  cidr: cidr.describe("The subnet's addresses. With `existing`, it picks the subnet."),
  mtu: mtu.optional().describe("Set before any port exists. By default the cloud's own, which is then read."),
  dns: z.array(address).max(5).default([]).describe("The subnet's DNS servers."),
  existing: cloudName.optional().describe("The name or id of a network to use as it is, with its own router."),
  external: cloudName.optional().describe("The external network, for the router's gateway and for floating IPs."),
  allocationPool: addressRun
    .optional()
    .describe("Where Neutron itself takes addresses from, such as for load balancers."),
};

function refuseOwnSettingsOfExisting(
  { existing, mtu, dns, allocationPool }: z.output<z.ZodObject<typeof networkFields>>,
  context: z.RefinementCtx,
): void {
  const given = Object.entries({ mtu, dns: dns[0], allocationPool }).filter(([, value]) => value !== undefined);
  for (const [key] of existing === undefined ? [] : given)
    context.addIssue({ code: "custom", path: [key], message: "is read from an existing network; leave it out" });
}

export const ipv4NetworkSchema = z
  .strictObject({ ...networkFields, cidr: ipv4Only(cidr).describe(networkFields.cidr.description ?? "") })
  .superRefine(refuseOwnSettingsOfExisting);

export const networkSchema = z
  .strictObject({
    ...networkFields,
    secondCidr: cidr.optional().describe("For a dual stack, a subnet of the other family."),
  })
  .superRefine(refuseOwnSettingsOfExisting);
export type NetworkConfig = z.output<typeof networkSchema>;

export const allowFrom = z
  .array(cidr)
  .default([])
  .describe("The networks that may reach SSH and the API from outside, such as your office's.");

export const guestOptions = {
  hostKeys: z
    .enum(["console", "first-use"])
    .default("console")
    .describe("`first-use` is for a cloud that does not show a server's console log."),
  bootTimeoutSeconds: z.int().min(1).default(900).describe("How long a server may take to come up."),
};

export const bastionServer = z.strictObject({
  flavor: cloudName.describe("Its flavor."),
  image: cloudName.optional().describe("Its image. By default, the nodes'; for OpenShift it is required."),
  disk: size.optional().describe("Boots it from a volume of this size."),
  rebuild: z.int().min(0).default(0).describe("Raise it to give it a new system disk."),
});
export type BastionConfig = z.output<typeof bastionServer>;

const openPort = z.strictObject({
  port: port.describe("The port, or the first of a range."),
  lastPort: port.optional().describe("The last port of a range."),
  protocol: z.enum(["tcp", "udp"]).default("tcp").describe("Its protocol."),
  from: cidr.describe("Who may connect."),
});

const cloudController = z.strictObject({
  cinder: z.boolean().default(true).describe("Installs Cinder CSI too, with a default StorageClass."),
  volumeType: cloudName.optional().describe("The StorageClass's volume type."),
  loadBalancers: z
    .boolean()
    .optional()
    .describe("Serves Services of type LoadBalancer. By default it does if the cloud has Octavia."),
  clients: z
    .array(cidr)
    .optional()
    .describe("With the `ovn` provider: the networks that may reach those Services. By default, `allowFrom`."),
  version: shaped(/^1\.\d+\.\d+$/, "a full version, such as 1.37.1")
    .optional()
    .describe("The release of cloud-provider-openstack. By default the first for the cluster's minor version."),
  credentialId: cloudName.optional().describe("An application credential for it. By default one is made."),
  credentialSecret: secret("That credential's secret.").optional(),
});
export type CloudControllerConfig = z.output<typeof cloudController>;

export const openstackSchema = z.strictObject({
  ...cloudSelector,
  image: cloudName.describe("The name or id of a cloud image in Glance."),
  flavor: cloudName.optional().describe("The flavor's name, for pools that give none."),
  network: networkSchema.describe("The network that the servers join."),
  allowFrom,
  openPorts: z.array(openPort).default([]).describe("More ports to open on every node."),
  bastion: bastionServer.optional().describe("A jump host, so that no node needs a floating IP."),
  endpoint: z
    .enum(["octavia", "virtual-ip"])
    .optional()
    .describe("What holds the API's address. `octavia`, unless `kubernetes.endpoint` is given."),
  loadBalancerProvider: cloudName.optional().describe("Octavia's provider, such as `ovn`. By default, the cloud's."),
  volumeZone: cloudName
    .optional()
    .describe("Cinder's zone for new volumes and claims. By default the server's, if Cinder has one of that name."),
  cloudController: cloudController.optional().describe("Installs the cloud controller. `{}` takes the defaults."),
  cloudInit: cloudInitSchema.prefault({}).describe("What a new server is set up with."),
  ...guestOptions,
});
export type OpenStackConfig = z.output<typeof openstackSchema>;
