import { z } from "zod";
import { address, addressRun, passedThrough, shaped, shortName } from "./fields";

const release = shaped(/^v?\d+\.\d+\.\d+$/, "a full version, such as 1.2.3").overwrite((text) =>
  text.replace(/^v/, ""),
);
const place = shaped(/^[^\r\n]+$/, "a path or URL");

export const calicoSchema = z.strictObject({
  version: release.optional().describe("Its release. By default, the recorded one."),
  manifest: place.optional().describe("Its calico.yaml, as a path or URL. By default, that of the release."),
});

export const ciliumSchema = z.strictObject({
  version: release.optional().describe("Its release. By default, the recorded one."),
  chart: place.optional().describe("Its Helm chart, as a path or URL. By default, that of the release."),
  values: passedThrough("Merged into the chart's values."),
});

const metricsServer = z.strictObject({
  version: release.optional().describe("Its release. By default, the recorded one."),
  kubeletInsecureTls: z
    .boolean()
    .default(false)
    .describe("Does not verify kubelets. Otherwise they get certificates from the cluster's CA."),
});

const dashboard = z.strictObject({
  version: release.optional().describe("The release of Headlamp. By default, the recorded one."),
});

const localPath = z.strictObject({
  version: release.optional().describe("The release of local-path-provisioner. By default, the recorded one."),
  folder: shaped(/^(\/[\w.@-]+)+$/, "an absolute path")
    .default("/opt/local-path")
    .describe("Where on each node the volumes are."),
  isDefault: z.boolean().default(false).describe("Makes it the default StorageClass."),
});

const nodeLocalDns = z.strictObject({
  version: release.optional().describe("The release of k8s-dns-node-cache. By default, the recorded one."),
  address: address.default("169.254.20.10").describe("Its address on each node, which nothing else may have."),
});

const longhorn = z.strictObject({
  version: release.describe("Its release. Longhorn is upgraded one minor version at a time."),
  manifest: place.optional().describe("Its longhorn.yaml, as a path or URL. By default, that of the release."),
});

const metalLb = z.strictObject({
  version: release.describe("Its release."),
  addresses: z.array(addressRun).min(1).describe("Free ranges on the nodes' network, such as 10.0.0.200-10.0.0.220."),
  manifest: place.optional().describe("Its metallb-native.yaml, as a path or URL. By default, that of the release."),
});

const chart = z.strictObject({
  chart: place.describe("Its name in `repository`, or a path, a URL or an `oci://` reference."),
  repository: place.optional().describe("The URL of a chart repository."),
  version: z.string().optional().describe("Its version. A chart from a repository or registry needs one."),
  namespace: shortName.default("default").describe("A namespace that exists, or that `manifests` makes."),
  values: passedThrough("The chart's values."),
  asRelease: z
    .boolean()
    .optional()
    .describe(
      "Installs it as Helm does, hooks included. By default, unless the stack is offline or has its objects already.",
    ),
});

export const addonsSchema = z.strictObject({
  metricsServer: metricsServer.optional().describe("For `kubectl top` and autoscaling."),
  dashboard: dashboard.optional().describe("Headlamp, reached by port forwarding. `{}` takes the defaults."),
  localPath: localPath.optional().describe("Volumes in a folder on the node. `{}` takes the defaults."),
  nodeLocalDns: nodeLocalDns
    .optional()
    .describe("A DNS cache on each node of a kubeadm cluster. `{}` takes the defaults."),
  longhorn: longhorn.optional().describe("Replicated volumes, and the host packages that they need."),
  metalLb: metalLb.optional().describe("Addresses for LoadBalancer Services."),
  manifests: z.record(shortName, place).default({}).describe("Your own manifests by name: each a path or URL."),
  charts: z.record(shortName, chart).default({}).describe("Your own Helm charts, by release name."),
  after: z
    .record(shortName, z.array(shortName))
    .optional()
    .describe("For a manifest or chart: the others that it waits for."),
});
export type AddonsConfig = z.output<typeof addonsSchema>;
export type AddonSettings = z.input<typeof addonsSchema>;
