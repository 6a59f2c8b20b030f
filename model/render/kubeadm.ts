import { type Addressed, addressesOf, familiesIn, type Family, hostAndPort } from "../addresses";
import { type ClusterSpec, nodePrefixOf } from "../cluster-spec";
import type { Taint } from "../config/fields";
import { apiServerPort, endpointUrl } from "../endpoint";
import { HOST_PATHS } from "../host-paths";
import { isTree, mapValues, merge, type Tree, valueAt } from "../objects";
import type { KubeadmFiles } from "../scripts/kubeadm";
import { apiServerSettings, apiServerFiles } from "./api-security";
import { toYaml } from "./yaml";

export interface JoiningNode extends Addressed {
  name: string;
  controlPlane: boolean;
  taints: Taint[];
}

const KUBEADM = "kubeadm.k8s.io/v1beta4";

/** A user's arguments are added to ours, and replace those of the same name. */
export function mergeLists(ours: unknown[], theirs: unknown[], key: string): unknown[] {
  const nameOf = (item: unknown): unknown => (isTree(item) ? item.name : undefined);
  if (["taints", "certSANs", "extraVolumes"].includes(key)) return [...ours, ...theirs];
  if (!/extraArgs$/i.test(key)) return theirs;
  return [...ours.filter((item) => !theirs.some((other) => nameOf(other) === nameOf(item))), ...theirs];
}

const document = (apiVersion: string, kind: string, ours: Tree, theirs?: Tree): string =>
  toYaml(merge({ apiVersion, kind, ...ours }, theirs, mergeLists));

function nodeSettings(spec: ClusterSpec, { name, taints, ...node }: JoiningNode): Tree {
  // Left to itself, kubelet takes the address of the default route, or the virtual IP.
  const kubeletExtraArgs = [{ name: "node-ip", value: addressesOf(node).join() }];
  if (spec.hasCloudController) kubeletExtraArgs.push({ name: "cloud-provider", value: "external" });
  return {
    nodeRegistration: { name, criSocket: HOST_PATHS.containerdSocket, kubeletExtraArgs, taints },
    ...(spec.kubeadm.patches && { patches: { directory: HOST_PATHS.patches } }),
  };
}

const localEndpoint = (spec: ClusterSpec, node: JoiningNode): Tree => ({
  localAPIEndpoint: { advertiseAddress: node.address, bindPort: apiServerPort(spec) },
});

const MASK_SIZE = "node-cidr-mask-size";

/** A component's `extraArgs` in a ClusterConfiguration, by name. */
export function extraArgsOf(cluster: Tree | undefined, ...component: string[]): Record<string, string> {
  const listed = [valueAt(cluster, [...component, "extraArgs"])].flat().filter(isTree);
  return Object.fromEntries(listed.map(({ name, value }) => [String(name), String(value)]));
}

/** A dual stack needs a flag for each family. */
export function maskSizeFlags(podCidr: string): { name: string; family: Family }[] {
  const families = familiesIn(podCidr);
  return families.map((family) => ({
    name: families.length === 1 ? MASK_SIZE : `${MASK_SIZE}-${family.toLowerCase()}`,
    family,
  }));
}

function maskSizeArgs(spec: ClusterSpec): Tree[] {
  const given = extraArgsOf(spec.kubeadm.cluster, "controllerManager");
  if (spec.keepsMaskSize === true || given["allocate-node-cidrs"] === "false") return [];
  // The controller manager refuses the plain flag beside one for a family.
  const hasOwn = (family: Family): boolean => `${MASK_SIZE}-${family.toLowerCase()}` in given;
  return maskSizeFlags(spec.podCidr)
    .filter(({ family }) => !hasOwn(family))
    .map(({ name, family }) => ({ name, value: `${nodePrefixOf(spec, family)}` }));
}

export function clusterConfiguration(spec: ClusterSpec): Tree {
  const extraArgs = maskSizeArgs(spec);
  const cluster = {
    apiVersion: KUBEADM,
    kind: "ClusterConfiguration",
    clusterName: spec.name,
    kubernetesVersion: `v${spec.version}`,
    controlPlaneEndpoint: hostAndPort(spec.endpoint.host, spec.endpoint.port),
    networking: { podSubnet: spec.podCidr, serviceSubnet: spec.serviceCidr, dnsDomain: spec.dnsDomain },
    apiServer: apiServerSettings(spec),
    ...(extraArgs.length > 0 && { controllerManager: { extraArgs } }),
  };
  return merge(cluster, spec.kubeadm.cluster, mergeLists);
}

export function initConfig(spec: ClusterSpec, node: JoiningNode): string {
  // kubeadm insists on a first token. Nothing uses it, so it expires at once.
  const init = { bootstrapTokens: [{ ttl: "1m0s" }], ...localEndpoint(spec, node), ...nodeSettings(spec, node) };
  const kubelet = { cgroupDriver: "systemd", ...(spec.keepSwap && { failSwapOn: false }) };
  return [
    document(KUBEADM, "InitConfiguration", init, spec.kubeadm.init),
    toYaml(clusterConfiguration(spec)),
    document("kubelet.config.k8s.io/v1beta1", "KubeletConfiguration", kubelet, spec.kubelet),
    document("kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration", {}, spec.kubeProxy),
  ].join("---\n");
}

/** For `kubeadm config images list`. With an address of its own, kubeadm does not look for a default route. */
export const imageListConfig = (version: string, imageSettings: object): string =>
  [
    document(KUBEADM, "InitConfiguration", {
      localAPIEndpoint: { advertiseAddress: "192.0.2.1" },
      nodeRegistration: { name: "any", criSocket: "unix:///none" },
    }),
    document(KUBEADM, "ClusterConfiguration", { kubernetesVersion: `v${version}`, ...imageSettings }),
  ].join("---\n");

export function joinConfig(spec: ClusterSpec, node: JoiningNode): string {
  const { controlPlane, ...forAnyNode } = spec.kubeadm.join ?? {};
  const join = {
    discovery: { file: { kubeConfigPath: HOST_PATHS.discovery } },
    ...(node.controlPlane && { controlPlane: localEndpoint(spec, node) }),
    ...nodeSettings(spec, node),
  };
  return document(KUBEADM, "JoinConfiguration", join, node.controlPlane ? spec.kubeadm.join : forAnyNode);
}

/** Tells a joining node where the cluster is, which CA to trust, and the token to present. */
export function discoveryConfig(spec: ClusterSpec, caCertificate: string, token: string): string {
  const cluster = { server: endpointUrl(spec.endpoint), "certificate-authority-data": btoa(caCertificate) };
  return toYaml({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: spec.name, cluster }],
    users: [{ name: "joiner", user: { token } }],
    contexts: [{ name: "join", context: { cluster: spec.name, user: "joiner" } }],
    "current-context": "join",
  });
}

export const patchFiles = (spec: ClusterSpec): Record<string, string> =>
  mapValues(spec.kubeadm.patches ?? {}, (patch) => (typeof patch === "string" ? patch : `${JSON.stringify(patch)}\n`));

/** What kubeadm reads on a control plane. */
export const kubeadmFiles = (
  spec: ClusterSpec,
  { name, address, secondAddress }: Addressed & { name: string },
  taints: Taint[] = [],
): KubeadmFiles => ({
  config: initConfig(spec, { name, address, secondAddress, controlPlane: true, taints }),
  patches: patchFiles(spec),
  others: apiServerFiles(spec),
});
