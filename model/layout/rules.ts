import { AddressRange } from "../addresses";
import { proxyPatches } from "../cluster-spec";
import { fieldProblems, FIELDS_MINOR, KUBE_PROXY_FIELDS, KUBELET_FIELDS } from "../config/component-fields";
import type { KubernetesConfig } from "../config/kubernetes";
import { didYouMean } from "../config/tidy";
import { apiServerPort } from "../endpoint";
import { type ConfigPath, formatPath, type Problem } from "../errors";
import { isControlPlane, runsWorkloads } from "../machine";
import { whyTooLow } from "../mtu";
import { groupBy, valueAt } from "../objects";
import { minorOf } from "../versions";
import { etcdHostProblems, etcdHostsAmong } from "./etcd-hosts";
import type { ClusterFacts, NodeFacts } from "./facts";
import { rangeProblems } from "./ranges";

const at = (key: string, message: string): Problem => ({ path: ["kubernetes", ...key.split(".")], message });

export function duplicateProblems(nodes: NodeFacts[]): Problem[] {
  return (["name", "address", "secondAddress"] as const).flatMap((field) =>
    [...groupBy(nodes, (node) => node[field])].flatMap(([value, [first, ...others]]) =>
      others.map(({ path }) => ({
        path: [...path, field],
        message: `duplicate ${field} ${value}: ${formatPath(first?.path ?? [])} has it too`,
      })),
    ),
  );
}

function* endpointProblems({ kubernetes, endpoint, nodes, others = [], network }: ClusterFacts): Generator<Problem> {
  if (endpoint === undefined) {
    yield at(
      "endpoint",
      "is required here. Give localProxy: {}, for a proxy on each node; virtualIp, a free address on the control planes' network; or host, your own load balancer or DNS name",
    );
  } else if (endpoint.localProxy !== undefined) {
    if (endpoint.port === apiServerPort(kubernetes) && !kubernetes.adopt)
      yield at("endpoint.localProxy.port", `${endpoint.port} is the API server's own. Choose another`);
  } else if (endpoint.routerId !== undefined) {
    const holder = [...nodes, ...others].find((node) => node.address === endpoint.host);
    if (holder !== undefined)
      yield at("endpoint.virtualIp", `${endpoint.host} is the address of ${holder.name}; it must be a free one`);
    if (network !== undefined && !AddressRange.parse(network.cidr).has(endpoint.host)) {
      yield at("endpoint.virtualIp", `${endpoint.host} is outside the network ${network.cidr}`);
    }
  }
}

/** kubeadm settings that other parts of the cluster depend on, with the setting to use for each. */
const OWNED_SETTINGS = {
  "cluster.kubernetesVersion": "kubernetes.version",
  "cluster.controlPlaneEndpoint": "kubernetes.endpoint",
  "cluster.networking.podSubnet": "kubernetes.podCidr",
  "cluster.networking.serviceSubnet": "kubernetes.serviceCidr",
  "cluster.networking.dnsDomain": "kubernetes.dnsDomain",
  "init.nodeRegistration.name": "the node's name",
  "join.nodeRegistration.name": "the node's name",
  "init.localAPIEndpoint.advertiseAddress": "the node's address",
  "join.controlPlane.localAPIEndpoint": "the node's address and kubernetes.kubeadm.init.localAPIEndpoint.bindPort",
  "init.patches": "kubernetes.kubeadm.patches",
  "join.patches": "kubernetes.kubeadm.patches",
};

const FIRST_MINOR_WITH_PROXY_PATCHES = 37;

function* kubeadmProblems({ kubeadm, version, adopt }: KubernetesConfig): Generator<Problem> {
  for (const name of Object.keys(proxyPatches({ kubeadm }))) {
    const message = `needs Kubernetes 1.${FIRST_MINOR_WITH_PROXY_PATCHES}: an older kubeadm ignores a patch for kube-proxy`;
    if (minorOf(version) < FIRST_MINOR_WITH_PROXY_PATCHES)
      yield { path: ["kubernetes", "kubeadm", "patches", name], message };
  }
  for (const name of Object.keys(kubeadm.patches ?? {}).filter(
    (each) => adopt && /^kubeletconfiguration.*\+json/.test(each),
  ))
    yield {
      path: ["kubernetes", "kubeadm", "patches", name],
      message: "cannot reach an adopted node. Use kubernetes.kubelet",
    };
  for (const [key, instead] of Object.entries(OWNED_SETTINGS)) {
    if (valueAt(kubeadm, key.split(".")) !== undefined)
      yield at(`kubeadm.${key}`, `comes from ${instead}; set it there`);
  }
  const components = ["apiServer", "controllerManager", "scheduler", "etcd.local"].map(
    (name) => `cluster.${name}.extraArgs`,
  );
  for (const key of [
    ...components,
    "init.nodeRegistration.kubeletExtraArgs",
    "join.nodeRegistration.kubeletExtraArgs",
  ]) {
    const value = valueAt(kubeadm, key.split("."));
    if (value !== undefined && !Array.isArray(value))
      yield at(`kubeadm.${key}`, "must be a list of { name, value } in kubeadm's v1beta4");
  }
}

function* componentProblems(kubernetes: KubernetesConfig): Generator<Problem> {
  const isKnownVersion = minorOf(kubernetes.version) <= FIELDS_MINOR;
  yield* fieldProblems(KUBELET_FIELDS, kubernetes.kubelet, ["kubernetes", "kubelet"], isKnownVersion);
  yield* fieldProblems(KUBE_PROXY_FIELDS, kubernetes.kubeProxy, ["kubernetes", "kubeProxy"], isKnownVersion);
  for (const group of ["pools", "nodes"] as const)
    for (const [name, { kubelet }] of Object.entries(kubernetes[group] ?? {}))
      yield* fieldProblems(KUBELET_FIELDS, kubelet, ["kubernetes", group, name, "kubelet"], isKnownVersion);
}

/** Settings for a pool or a node that there is not. */
export function* strayGroups(
  path: ConfigPath,
  settings: { pools?: object; nodes?: object },
  nodes: NodeFacts[],
  pools: string[],
): Generator<Problem> {
  const known = { node: nodes.map(({ name }) => name), pool: pools };
  for (const kind of ["node", "pool"] as const)
    for (const name of Object.keys(settings[`${kind}s`] ?? {}).filter((each) => !known[kind].includes(each))) {
      const message = `there is no ${kind} "${name}"${didYouMean(name, known[kind])}`;
      yield { path: [...path, `${kind}s`, name], message };
    }
}

export const controlPlaneProblems = (nodes: NodeFacts[], path: ConfigPath): Problem[] =>
  nodes.some((node) => isControlPlane(node.role))
    ? []
    : [{ path, message: "there is no control plane: at least one node needs the role control-plane or both" }];

/** What is wrong between settings that are each valid alone. */
export function clusterProblems(cluster: ClusterFacts): Problem[] {
  const { kubernetes, nodes, mtu } = cluster;
  const problems = [...rangeProblems(cluster), ...endpointProblems(cluster), ...kubeadmProblems(kubernetes)];
  problems.push(
    ...componentProblems(kubernetes),
    ...etcdHostProblems(cluster),
    ...controlPlaneProblems(nodes, cluster.nodesPath),
  );
  if (kubernetes.adopt && (kubernetes.cni !== "none" || cluster.endpoint?.routerId !== undefined))
    problems.push(
      at("adopt", "needs cni: none, and no virtualIp, since the cluster has its own pod network and endpoint"),
    );
  problems.push(...strayGroups(["kubernetes"], { nodes: kubernetes.nodes }, nodes, []));
  const tooLow = mtu === null ? undefined : whyTooLow(mtu, kubernetes);
  if (tooLow !== undefined) problems.push({ path: cluster.mtuPath, message: tooLow });
  return problems;
}

export function clusterWarnings({ nodes, others, nodesPath, endpoint }: ClusterFacts): Problem[] {
  const warnings: Problem[] = [];
  const etcdHosts = etcdHostsAmong(others).length;
  const count = etcdHosts || nodes.filter((node) => isControlPlane(node.role)).length;
  if (count % 2 === 0) {
    const message = `${count} ${etcdHosts > 0 ? "etcd hosts" : "control planes"} is an even number: etcd survives no more failures than with ${count - 1}. Use an odd number`;
    warnings.push({ path: nodesPath, message });
  }
  if (!nodes.some((node) => runsWorkloads(node.role))) {
    warnings.push({ path: nodesPath, message: "no node runs workloads. Add a worker, or use the role both" });
  }
  const holder = nodes.find((node) => node.address === endpoint?.host);
  if (holder !== undefined)
    warnings.push(
      at(
        "endpoint.host",
        `is the address of ${holder.name}, so the API is lost with that node. localProxy: {} in its place ends that`,
      ),
    );
  return warnings;
}
