import { z } from "zod";
import { address, cidr, ipv4Only, mtu, shaped, shortName, size } from "./fields";
import { drainSchema } from "./kubernetes";
import { cloudName, cloudSelector } from "./openstack";

/** The group of workers that Magnum makes with a cluster. It shares the control plane's Heat stack. */
export const DEFAULT_WORKERS = "default-worker";

const labels = z.record(shaped(/^[\w./-]{1,255}$/, "a Magnum label"), z.string()).default({});

const template = z.strictObject({
  image: cloudName.describe("The nodes' image. A new one upgrades the cluster."),
  externalNetwork: cloudName.describe("The external network."),
  flavor: cloudName.describe("The default workers' flavor."),
  controlPlaneFlavor: cloudName.describe("The control planes' flavor."),
  dockerVolume: size
    .optional()
    .describe("A volume for each node's containers. A group can have one only if this is set."),
  networkDriver: cloudName.optional().describe("The pod network. `calico` for a new cluster."),
  volumeDriver: cloudName.optional().describe("Such as `cinder`."),
  dns: address.optional().describe("The nodes' DNS server. By default, Magnum's."),
  floatingIps: z.boolean().default(true).describe("Gives each node a floating IP."),
  loadBalancer: z.boolean().default(false).describe("Puts the API behind Octavia. Several control planes need it."),
  labels: labels.describe("Magnum's labels, such as `kube_tag`. New ones upgrade the cluster."),
});

const network = z.strictObject({
  cidr: ipv4Only(cidr).describe("The subnet's addresses."),
  mtu: mtu.optional().describe("Set before any port exists."),
  dns: z.array(address).default([]).describe("The subnet's DNS servers."),
  external: cloudName.describe("The external network, for the router."),
});

export const nodeGroupSchema = z
  .strictObject({
    role: shortName.optional().describe("Its role. `worker` by default."),
    flavor: cloudName.optional().describe("By default, the cluster's."),
    image: cloudName.optional().describe("By default, the cluster's."),
    dockerVolume: size.optional().describe("By default, the cluster's."),
    labels: labels.describe("Magnum's labels, not Kubernetes'."),
    mergeLabels: z.boolean().default(true).describe("Without it, `labels` replace all of the cluster's."),
    count: z.int().min(0).max(5000).default(1).describe("How many nodes."),
    min: z.int().min(0).optional().describe("The fewest nodes. 0 by default."),
    max: z.int().min(1).optional().describe("The most nodes. No limit by default."),
    autoscaled: z.boolean().default(false).describe("`count` is then only the size that it starts with."),
    remove: z.array(cloudName).default([]).describe("Servers to remove, by name or id. `count` counts the others."),
    suspended: z.boolean().default(false).describe("Drains its nodes and suspends its Heat stack."),
    deleteWhenSuspended: z
      .boolean()
      .optional()
      .describe(
        "A suspension deletes its servers, and new ones come when it ends. Without Heat there is no other kind.",
      ),
    rebuild: z.int().min(0).default(0).describe("Raise it to make a new group in its place, and then delete the old."),
    adopt: z.boolean().default(false).describe("Takes over a group of this name that is there already."),
  })
  .superRefine(({ role, count, min = 0, max = Infinity, autoscaled, deleteWhenSuspended }, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    if (role === "master") refuse("role", "Magnum makes no further groups of control planes");
    if (autoscaled && deleteWhenSuspended) refuse("deleteWhenSuspended", "an autoscaler would make servers again");
    if (min > max) refuse("min", `${min} is above max (${max})`);
    else if (count < min) refuse("count", `${count} is below min (${min})`);
    else if (count > max) refuse("count", `${count} is above max (${max})`);
  });
export type NodeGroupConfig = z.output<typeof nodeGroupSchema>;
export type NodeGroupSettings = z.input<typeof nodeGroupSchema>;

export function defaultWorkerProblems(group: NodeGroupConfig): [key: string, message: string][] {
  const { role, flavor, image, dockerVolume, labels, rebuild, suspended, deleteWhenSuspended } = group;
  const fixed = { role, flavor, image, dockerVolume, labels: Object.keys(labels)[0], rebuild: rebuild || undefined };
  const given = Object.entries(fixed).filter(([, value]) => value !== undefined);
  const problems = given.map(([key]): [string, string] => [
    key,
    `${DEFAULT_WORKERS} has that of its cluster; leave it out`,
  ]);
  if (suspended && !deleteWhenSuspended)
    problems.push([
      "suspended",
      `${DEFAULT_WORKERS} shares its Heat stack with the control plane. Set deleteWhenSuspended`,
    ]);
  return problems;
}

export const magnumClusterFields = {
  existing: cloudName.optional().describe("The name or id of a cluster to use. It is never deleted."),
  template: template.optional().describe("A cluster template to make, and a cluster from it."),
  existingTemplate: cloudName
    .optional()
    .describe("The name or id of a template to make a cluster from, or to upgrade it to."),
  controlPlanes: z.int().min(1).optional().describe("For a new cluster. 1 by default."),
  keyPair: cloudName.optional().describe("For a new cluster: a Nova key pair that may log in to its nodes."),
  labels: labels.describe("For a new cluster. They are merged with the template's."),
  network: network.optional().describe("For a new cluster: a network to make for it. By default Magnum makes one."),
  drain: drainSchema.prefault({}).describe("How a node is emptied before it is removed or suspended."),
  allowUndrained: z
    .boolean()
    .default(false)
    .describe("Lets servers be removed or suspended with no drain when the cluster's API does not answer."),
  timeoutSeconds: z.int().min(1).default(3600).describe("How long one operation may take."),
};
export type MagnumClusterConfig = z.output<z.ZodObject<typeof magnumClusterFields>>;

export function refuseUnclearCluster(cluster: MagnumClusterConfig, context: z.RefinementCtx): void {
  const { existing, template, existingTemplate, controlPlanes, keyPair, labels, network } = cluster;
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if ((template === undefined) === ((existing ?? existingTemplate) === undefined))
    context.addIssue("give exactly one of existing, template and existingTemplate, or existing with existingTemplate");
  for (const [key, value] of Object.entries({ controlPlanes, keyPair, network, labels: Object.keys(labels)[0] }))
    if (existing !== undefined && value !== undefined) refuse(key, "applies to a new cluster only");
  if ((controlPlanes ?? 1) > 1 && template?.loadBalancer === false)
    refuse("controlPlanes", "more than one needs template.loadBalancer");
}

export const magnumSchema = z
  .strictObject({
    ...cloudSelector,
    ...magnumClusterFields,
    nodeGroups: z
      .record(shortName, nodeGroupSchema)
      .default({})
      .describe(`Node groups by name. \`${DEFAULT_WORKERS}\` is the cluster's own.`),
  })
  .superRefine(refuseUnclearCluster)
  .superRefine(({ nodeGroups }, context) => {
    const refuse = (path: string[], message: string): void =>
      context.addIssue({ code: "custom", path: ["nodeGroups", ...path], message });
    const workers = nodeGroups[DEFAULT_WORKERS];
    for (const [key, message] of workers ? defaultWorkerProblems(workers) : []) refuse([DEFAULT_WORKERS, key], message);
    if ("default-master" in nodeGroups) refuse(["default-master"], "Magnum cannot resize the control plane");
  });
export type MagnumConfig = z.output<typeof magnumSchema>;
