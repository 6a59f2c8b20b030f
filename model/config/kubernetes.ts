import { z } from "zod";
import { show } from "../errors";
import { CNIS } from "../mtu";
import { OLDEST_MINOR } from "../releases/support";
import { PACKAGED } from "../releases/table";
import { minorOf } from "../versions";
import { accessFields } from "./api-access";
import { calicoSchema, ciliumSchema } from "./addons";
import { dayTwoFields } from "./day-two";
import {
  cidr,
  cidrs,
  domainName,
  hostAddress,
  labelKey,
  nameOrAddress,
  nodeName,
  passedThrough,
  port,
  shaped,
  shortName,
} from "./fields";
import { containerdConfig, groupFields, tuningFields } from "./tuning";

function versionTypeError(input: unknown): string | undefined {
  if (typeof input !== "number") return undefined;
  const dropped = /^1\.\d$/.test(`${input}`);
  const cause = dropped ? `YAML reads an unquoted ${input}0 as the number ${input}` : `YAML read the number ${input}`;
  return `${cause}. Write the full version with its patch number, such as 1.37.3; it must be 1.${OLDEST_MINOR} or later`;
}

const version = z
  .string({ error: ({ input }) => versionTypeError(input) })
  .overwrite((text) => text.replace(/^v/i, ""))
  .regex(/^v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$/, {
    error: ({ input }) => `${show(input)} is not a full version: give the patch number too, such as 1.37.3`,
    abort: true,
  })
  .refine((text) => text.startsWith("1.") && minorOf(text) >= OLDEST_MINOR, {
    error: ({ input }) => `${String(input)} is not supported: use Kubernetes 1.${OLDEST_MINOR} or a later 1.x`,
  });

const toolVersion = shaped(/^v?\d+\.\d+\.\d+$/, "a full version, such as 2.1.4").overwrite((text) =>
  text.replace(/^v/, ""),
);

const runtimeVersion = shaped(
  new RegExp(`^(v?\\d+\\.\\d+\\.\\d+|${PACKAGED})$`),
  `a full version, such as 2.3.9, or the word ${PACKAGED}`,
).overwrite((text) => text.replace(/^v/, ""));

export const LOCAL_PROXY_PORT = 7445;

const localProxy = z.strictObject({
  port: port.default(LOCAL_PROXY_PORT).describe("Its port on each node's loopback address."),
});

const endpoint = z
  .strictObject({
    virtualIp: hostAddress.optional().describe("A free address on the control planes' network. keepalived holds it."),
    routerId: z.int().min(1).max(255).optional().describe("The VRRP id. By default, the last byte of `virtualIp`."),
    host: nameOrAddress.optional().describe("Your own load balancer or DNS name, in place of `virtualIp`."),
    port: port.optional().describe("The port of `host`. 6443 by default."),
    localProxy: localProxy
      .optional()
      .describe("A proxy on each node, which needs no free address. `host` is then only for clients outside."),
  })
  .superRefine(({ virtualIp, routerId, host, port, localProxy }, context) => {
    if (localProxy !== undefined && (virtualIp ?? routerId) !== undefined)
      context.addIssue("give virtualIp or localProxy, not both");
    if (host !== undefined && (virtualIp ?? routerId) !== undefined)
      context.addIssue("give virtualIp or host, not both");
    if (host === undefined && port !== undefined)
      context.addIssue("port goes with host; a virtual IP has the API server's own port");
  });

export const drainSchema = z.strictObject({
  timeoutSeconds: z.int().min(1).default(600).describe("How long a drain may wait for its pods to leave."),
  storageTimeoutSeconds: z
    .int()
    .min(1)
    .optional()
    .describe("How long Longhorn may take to move or rebuild replicas. 3600 by default."),
  deleteEmptyDirData: z.boolean().default(false).describe("Evict pods with emptyDir volumes, whose data is then lost."),
  disposableNamespaces: z.array(shortName).optional().describe("Namespaces whose pods may lose their emptyDir data."),
  disposableLabels: z
    .record(z.string().min(1), z.string())
    .optional()
    .describe("A pod with any of these labels may lose its emptyDir data."),
  deleteUnmanagedPods: z.boolean().default(false).describe("Evict pods that no controller will make again."),
  discardLocalVolumes: z
    .boolean()
    .optional()
    .describe("Lets a node be removed or rebuilt although persistent volumes are stored on it."),
});
export type DrainPolicy = z.output<typeof drainSchema>;

const rollSchema = z.strictObject({
  byLabel: labelKey
    .optional()
    .describe(
      "A node label, such as `topology.kubernetes.io/zone`. Workers with different values are never out together.",
    ),
  canaries: z.array(nodeName).optional().describe("Workers that go before the others."),
  pauseSeconds: z
    .int()
    .min(0)
    .max(86_400)
    .optional()
    .describe("How long the canaries must stay healthy before the roll goes on. 60 by default."),
});
export type RollRules = z.output<typeof rollSchema>;

/** The same for every kind of cluster. */
export const disruptionFields = {
  maxUnavailable: z
    .union([z.int().min(1), z.string().regex(/^([1-9]\d?|100) ?%$/, { abort: true })], {
      error: "must be a number of workers from 1, or a percentage from 1% to 100%",
    })
    .default(1)
    .describe("Workers that may be out at once, or a percentage of them such as `10%`. Control planes go singly."),
  roll: rollSchema.optional().describe("The order in which workers are upgraded, changed and patched."),
  allowApiDowntime: z
    .boolean()
    .default(false)
    .describe("Lets one of fewer than three control planes restart, although the API stops meanwhile."),
  timeoutSeconds: z.int().min(1).default(600).describe("How long to wait for nodes, DNS and the pod network."),
  drain: drainSchema.prefault({}).describe("How a node is emptied before it leaves or restarts."),
};
export type DisruptionRules = z.output<z.ZodObject<typeof disruptionFields>>;

export const DEFAULT_RULES: DisruptionRules = z.object(disruptionFields).parse({});

export const rulesOf = ({
  maxUnavailable,
  roll,
  allowApiDowntime,
  timeoutSeconds,
  drain,
}: DisruptionRules): DisruptionRules => ({
  maxUnavailable,
  roll,
  allowApiDowntime,
  timeoutSeconds,
  drain,
});

/** An upgrade goes on although these would have stopped it. */
export const skipUpgradeChecks = z
  .array(z.enum(["apis", "flags", "etcd", "containerd"]))
  .optional()
  .describe("The checks before an upgrade that you knowingly leave out.");
export type UpgradeCheck = NonNullable<z.output<typeof skipUpgradeChecks>>[number];

export const apiFrom = z
  .array(cidr)
  .optional()
  .describe(
    "Networks that a host's own firewall lets reach the API, besides the nodes. By default, the address that SSH first came from.",
  );

const patchName = shaped(
  /^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kubeletconfiguration|corednsdeployment|kubeproxydaemonset)[\w-]*(\+(strategic|merge|json))?\.(yaml|json)$/,
  "the name of a kubeadm patch, such as kube-apiserver+strategic.yaml",
);

const kubeadm = z.strictObject({
  cluster: passedThrough("Merged into kubeadm's v1beta4 ClusterConfiguration."),
  init: passedThrough("Merged into the InitConfiguration."),
  join: passedThrough("Merged into the JoinConfiguration of nodes that join from now on."),
  patches: z.record(patchName, z.unknown()).optional().describe("kubeadm patches, by file name."),
});

const containerd = z.strictObject({
  version: runtimeVersion
    .optional()
    .describe("An upstream release, or `distribution` for the hosts' own package. By default, the recorded one."),
  runcVersion: runtimeVersion.optional().describe("The same for runc. By default, it follows containerd."),
  config: containerdConfig,
});

export const kubernetesSchema = z.strictObject({
  version: version.describe(
    `The full Kubernetes version, 1.${OLDEST_MINOR} or later. Raise it to upgrade, by several minors too.`,
  ),
  cni: z.enum(CNIS).default("flannel").describe("The pod network. `none` leaves it to you."),
  calico: calicoSchema.prefault({}).describe("For `cni: calico`."),
  cilium: ciliumSchema.prefault({}).describe("For `cni: cilium`."),
  podCidr: cidrs
    .default("10.244.0.0/16")
    .describe("Addresses for pods. For a dual stack, `IPV4,IPV6`, with the primary family first."),
  serviceCidr: cidrs.default("10.96.0.0/12").describe("Addresses for Services, in the families of `podCidr`."),
  nodeCidrPrefix: z.int().min(16).max(28).default(24).describe("The size of each node's share of `podCidr` in IPv4."),
  nodeCidrPrefixV6: z.int().min(48).max(124).optional().describe("The same in IPv6. 64 by default."),
  dnsDomain: domainName.default("cluster.local").describe("The cluster's DNS domain."),
  endpoint: endpoint.optional().describe("How nodes reach the API. On `hosts`, by default through `localProxy`."),
  ...disruptionFields,
  apiTimeoutSeconds: z
    .int()
    .min(1)
    .optional()
    .describe("How long the API and etcd may be away before a run stops. 120 by default; raise it on slow machines."),
  apiFrom,
  skipUpgradeChecks,
  ...dayTwoFields,
  ...accessFields,
  swap: z.enum(["refuse", "disable", "keep"]).default("refuse").describe("What to do about a host with swap on."),
  cniPluginsVersion: toolVersion
    .optional()
    .describe("The release of the standard CNI plugins. By default, the recorded one."),
  containerd: containerd.prefault({}).describe("The container runtime."),
  kubeadm: kubeadm.prefault({}).describe("Any kubeadm setting."),
  kubeProxy: passedThrough("Merged into the KubeProxyConfiguration."),
  ...tuningFields,
  ...groupFields,
});

export type KubernetesConfig = z.output<typeof kubernetesSchema>;
