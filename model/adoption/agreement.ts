// Why a running cluster cannot be adopted with a stack file: what kubestead cannot manage, and what the file says otherwise.
// Values stay out of the messages where they may be secret.
import { canonicalAddress, serviceAddress, unbracketed } from "../addresses";
import type { ClusterSpec } from "../cluster-spec";
import { LOCAL_PROXY_PORT } from "../config/kubernetes";
import { LOOPBACK } from "../endpoint";
import { formatPath } from "../errors";
import { hasExternalEtcd } from "../etcd";
import { HOST_PATHS, PKI_FOLDER } from "../host-paths";
import { isControlPlaneNode, nodeAddresses, type Node } from "../kubernetes-objects";
import type { KubeadmSettings } from "../node-settings";
import { settingsOfNode } from "../node-tuning";
import { isTree, type Tree, valueAt } from "../objects";
import { clusterConfiguration, extraArgsOf } from "../render/kubeadm";
import { minorOf } from "../versions";
import { namedKubelet } from "./inheritance";
import { podDifferences, SECTIONS } from "./static-pods";
import { type ClusterSurvey, type NodeSurvey } from "./survey";
import { isSame, isZero, leaves } from "./trees";

export interface SurveyedHost {
  name: string;
  address: string;
  controlPlane: boolean;
  survey: NodeSurvey;
  /** On a control plane: the static pods that the stack file would give it. */
  rendered?: Record<string, Tree>;
  /** The files that those need, and that it lacks. */
  lacks?: string[];
}

/** What kubeadm fills in by itself. */
export const RECORD_DEFAULTS: Tree = {
  certificatesDir: PKI_FOLDER,
  imageRepository: "registry.k8s.io",
  encryptionAlgorithm: "RSA-2048",
  caCertificateValidityPeriod: "87600h0m0s",
  certificateValidityPeriod: "8760h0m0s",
  etcd: { local: { dataDir: "/var/lib/etcd" } },
};

/** An adopted cluster keeps the name that kubeadm has for it, whatever the stack calls it. */
export const withRecordedName = (spec: ClusterSpec, { clusterName }: Tree): ClusterSpec => ({
  ...spec,
  kubeadm: { ...spec.kubeadm, cluster: { clusterName, ...spec.kubeadm.cluster } },
});

/** kubeadm leaves out what is false. */
const asStored = (item: unknown): unknown =>
  isTree(item) ? Object.fromEntries(Object.entries(item).filter(([, value]) => value !== false)) : item;

/** Where the cluster's own ClusterConfiguration says what the stack file does not. The first edit would undo those. */
export function unrecordedSettings(live: Tree, spec: ClusterSpec): string[] {
  const wanted = clusterConfiguration(spec);
  return [...leaves(live)].flatMap(([path, value]) => {
    if (["apiVersion", "clusterName", "controlPlaneEndpoint"].includes(path[0] ?? "")) return [];
    const ours = [valueAt(wanted, path) ?? valueAt(RECORD_DEFAULTS, path)].flat();
    const missing = [value]
      .flat()
      .filter((item) => !ours.some((each) => isSame(asStored(each), asStored(item))))
      .map((item) => (isTree(item) ? item.name : item));
    return missing.length === 0 ? [] : `${formatPath(path)} has ${missing.join(", ")}`;
  });
}

const isLoopback = (url: string): boolean => /^https:\/\/(127\.0\.0\.1|localhost)(:|$)/.test(url);
const portOf = (url: string): number => Number(/:(\d+)$/.exec(url)?.[1] ?? 443);

/** The port of the proxy that each node has, if they have one. */
export function localProxyPort({ kubeProxy }: ClusterSurvey, hosts: SurveyedHost[]): number | undefined {
  const servers = [
    ...hosts.filter(({ controlPlane }) => !controlPlane).map(({ survey }) => survey.server),
    kubeProxy?.server ?? "",
  ];
  const local = servers.find(isLoopback);
  return local === undefined ? undefined : portOf(local);
}

/** kubeadm's record may lack the port. */
export function recordedEndpoint({ controlPlaneEndpoint: text }: Tree): { host: string; port: number } | undefined {
  const [, host, port = 6443] = /^(.+?)(?::(\d+))?$/.exec(typeof text === "string" ? text : "") ?? [];
  return host === undefined ? undefined : { host: unbracketed(host), port: Number(port) };
}

function* endpointProblems(
  cluster: ClusterSurvey,
  hosts: SurveyedHost[],
  { endpoint }: ClusterSpec,
): Generator<string> {
  const proxyPort = localProxyPort(cluster, hosts);
  const recorded = recordedEndpoint(cluster.record);
  if (proxyPort !== undefined) {
    if (endpoint.localProxy === undefined || endpoint.port !== proxyPort)
      yield `its nodes reach the API through a proxy on each. Set kubernetes.endpoint to localProxy: {port: ${proxyPort}}`;
  } else if (recorded === undefined) {
    if (!hosts.some(({ address, controlPlane }) => controlPlane && address === endpoint.host))
      yield "it has no endpoint but its control plane's address. Leave out kubernetes.endpoint";
  } else if (recorded.host !== endpoint.host || recorded.port !== endpoint.port)
    yield `its endpoint is ${recorded.host}:${recorded.port}. Give that as kubernetes.endpoint's host and port`;
}

/** The paths in `named` whose values are not those that run. */
const unlike = (named: Tree | undefined, running: Tree): string[] =>
  [...leaves(named)]
    .filter(
      ([path, value]) =>
        !isSame(value, valueAt(running, path)) && !(isZero(value) && valueAt(running, path) === undefined),
    )
    .map(([path]) => formatPath(path));

const EDIT_LATER = "Adopt it as it runs, and make that edit afterwards";

export function* clusterDisagreements(
  cluster: ClusterSurvey,
  hosts: SurveyedHost[],
  spec: ClusterSpec,
): Generator<string> {
  const { record, kubeProxy, nodes, members, networkOnEtcd } = cluster;
  for (const setting of unrecordedSettings(record, spec)) yield `the stack file does not say that ${setting}`;
  yield* endpointProblems(cluster, hosts, spec);
  for (const { metadata } of nodes.filter(isControlPlaneNode))
    if (!hosts.some(({ name }) => name === metadata.name))
      yield `the stack file does not say that ${metadata.name} is a control plane`;
  const isOff = (part: string): boolean => valueAt(spec.kubeadm.cluster, [part, "disabled"]) === true;
  if (!cluster.hasKubeadmDns && !isOff("dns"))
    yield "its DNS is not kubeadm's, which an upgrade would add. Set kubernetes.kubeadm.cluster.dns.disabled";
  if (kubeProxy === undefined && !isOff("proxy"))
    yield "it has no kube-proxy. Set kubernetes.kubeadm.cluster.proxy.disabled";
  for (const path of unlike(spec.kubeProxy, kubeProxy?.config ?? {}))
    yield `its kube-proxy has another ${path} than the stack file. ${EDIT_LATER}`;
  if (spec.movesEtcd && valueAt(record, ["etcd", "external"]) !== undefined)
    yield `kubernetes.moveEtcdToPods is set. ${EDIT_LATER}`;
  if (networkOnEtcd !== undefined)
    yield `${networkOnEtcd} keeps its data in etcd, at addresses that would not follow the control planes. Move it to Kubernetes' API first`;
  for (const node of nodes.filter((each) => !isControlPlaneNode(each)))
    if (members.some(({ address }) => nodeAddresses(node).includes(address)))
      yield `the worker ${node.metadata.name} runs a member of etcd, whose vote kubestead would not guard. Move that member first`;
}

function* programProblems(
  { survey, controlPlane }: SurveyedHost,
  node: Node,
  spec: ClusterSpec,
): Generator<string, void, void> {
  const { kubelet, containerd, kubeadmVersion } = survey;
  const runtime = node.status?.nodeInfo?.containerRuntimeVersion ?? "containerd:";
  if (!runtime.startsWith("containerd:"))
    return yield `runs its pods with ${runtime}, and kubestead manages only containerd`;
  if (kubelet === undefined || containerd === undefined)
    return yield "has no running kubelet.service and containerd.service. Start them";
  if (kubelet.config === undefined) yield "has a kubelet with no --config file";
  if (!kubelet.isOnPath)
    yield "runs another kubelet than the one in /usr/local/bin or /usr/bin. Link that one to /usr/local/bin, or restart it";
  const socket = kubelet.flags["container-runtime-endpoint"] ?? kubelet.config?.containerRuntimeEndpoint;
  if (
    typeof socket === "string" &&
    socket !== "" &&
    socket.replace("/var/run/", "/run/").replace(/^(unix:\/\/)?/, "unix://") !== HOST_PATHS.containerdSocket
  )
    yield `has its runtime at ${socket}, and kubestead needs ${HOST_PATHS.containerdSocket}`;
  if ((containerd.flags.config ?? containerd.flags.c ?? HOST_PATHS.containerdConfig) !== HOST_PATHS.containerdConfig)
    yield `has containerd's settings elsewhere than in ${HOST_PATHS.containerdConfig}`;
  if ((kubelet.flags["root-dir"] ?? "/var/lib/kubelet") !== "/var/lib/kubelet")
    yield "has a kubelet with another --root-dir, which kubeadm cannot reset";
  if (kubeadmVersion === undefined) yield "has no kubeadm in /usr/local/bin or /usr/bin";
  else if (controlPlane && minorOf(kubeadmVersion) !== minorOf(spec.version))
    yield `has kubeadm ${kubeadmVersion}, and the cluster ${spec.version}. Finish the upgrade that was begun`;
}

function* settingProblems(host: SurveyedHost, settings: KubeadmSettings): Generator<string> {
  const { kubelet, containerd, runc, server, hasTheirProxy } = host.survey;
  if (kubelet?.config === undefined || containerd === undefined) return;
  const hostSettings = settingsOfNode(settings.hostSettings, host);
  const wanted = hostSettings.containerd;
  const others = [
    ...unlike(namedKubelet({ ...settings, hostSettings }), kubelet.config).map((path) => `kubelet.${path}`),
    ...unlike(hostSettings.kubeletFlags, kubelet.flags).map((flag) => `kubeletFlags.${flag}`),
    ...unlike(wanted.config, containerd.config).map((path) => `containerd.config.${path}`),
  ];
  if (others.length > 0) yield `runs with another ${others.join(", ")} than the stack file has. ${EDIT_LATER}`;
  const releases = [
    ["containerd", wanted.version, containerd.version],
    ["runc", wanted.runcVersion, runc?.version],
  ];
  for (const [program, pinned, running] of releases)
    if (pinned !== undefined && pinned !== running)
      yield `runs ${program} ${running}, and the stack file has ${pinned}. ${EDIT_LATER}`;
  if (!host.controlPlane && isLoopback(server) && !hasTheirProxy && portOf(server) !== LOCAL_PROXY_PORT)
    yield "has a proxy for the API that is neither Kubespray's nor kubestead's, so its list of control planes could not be kept";
}

/** The names in a control plane's certificate that kubeadm would not give the next one. */
export function unrecordedNames(
  { name, address, survey }: SurveyedHost,
  record: Tree,
  controlPlanes: string[],
): string[] {
  const { serviceSubnet = "", dnsDomain = "" } = (record.networking ?? {}) as Record<string, string>;
  const known = [
    name,
    address,
    ...controlPlanes,
    recordedEndpoint(record)?.host,
    serviceAddress(serviceSubnet, 1),
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    `kubernetes.default.svc.${dnsDomain}`,
    ...[valueAt(record, ["apiServer", "certSANs"])].flat().map(String).map(canonicalAddress),
  ];
  return survey.apiServerNames.filter((each) => !known.includes(each));
}

function* controlPlaneProblems(host: SurveyedHost, spec: ClusterSpec, controlPlanes: string[]): Generator<string> {
  const { survey, rendered = {}, lacks = [] } = host;
  const wanted = clusterConfiguration(spec);
  const folder = typeof wanted.certificatesDir === "string" ? wanted.certificatesDir : PKI_FOLDER;
  if (!survey.hasCaKey)
    yield "lacks the key of the cluster's CA, so no certificate could be renewed and no control plane joined";
  if (folder !== PKI_FOLDER && survey.pkiFolder !== folder)
    yield `has its certificates in ${folder}. Make ${PKI_FOLDER} a link to that`;
  for (const file of lacks)
    yield `lacks ${file}, which kubeadm would give its API server. Copy it from another control plane`;
  if (spec.endpoint.localProxy && survey.apiServerNames.length > 0 && !survey.apiServerNames.includes(LOOPBACK))
    yield `has a certificate without ${LOOPBACK}, at which new nodes would reach it`;
  for (const name of unrecordedNames(host, wanted, controlPlanes))
    yield `has ${name} in its certificate. Add that to kubernetes.kubeadm.cluster.apiServer.certSANs`;
  if (hasExternalEtcd(spec) && "etcd" in survey.manifests)
    yield "runs etcd as a static pod, and the stack file has etcd.external";
  for (const { pod, flags, addedFlags, mounts, container } of podDifferences(survey.manifests, rendered)) {
    const section = SECTIONS[pod] ?? [];
    const lost = [
      ...Object.keys(flags).map((flag) => `--${flag}`),
      ...mounts.map(({ hostPath }) => `the volume ${hostPath}`),
      ...Object.keys(container),
    ];
    if (lost.length > 0)
      yield `runs ${pod} with ${lost.join(", ")}, which its first change would undo. Say that under kubernetes.kubeadm, or make the control planes alike`;
    const unapplied = addedFlags.filter((flag) => flag in extraArgsOf(spec.kubeadm.cluster, ...section));
    if (unapplied.length > 0)
      yield `runs ${pod} without --${unapplied.join(", --")}, which the stack file has. ${EDIT_LATER}`;
  }
}

/** Each starts with the host's name. */
export function hostDisagreements(host: SurveyedHost, { nodes }: ClusterSurvey, settings: KubeadmSettings): string[] {
  const { name, address, controlPlane } = host;
  const node = nodes.find(({ metadata }) => metadata.name === name);
  function* problems(): Generator<string, void, void> {
    if (node === undefined) {
      const known = nodes.find((each) => nodeAddresses(each).includes(address))?.metadata.name;
      return yield known === undefined
        ? "is no node of the cluster. Reset it, or leave it out"
        : `is the node ${known}. Give it that name`;
    }
    if (!nodeAddresses(node).includes(address))
      yield `is known to the cluster at ${nodeAddresses(node)[0]}. Give that as its address`;
    if (isControlPlaneNode(node) !== controlPlane)
      return yield `is a ${controlPlane ? "worker" : "control plane"}. Give it that role`;
    yield* programProblems(host, node, settings.spec);
    yield* settingProblems(host, settings);
    const controlPlanes = nodes
      .filter(isControlPlaneNode)
      .flatMap((each) => [each.metadata.name, ...nodeAddresses(each)]);
    if (controlPlane) yield* controlPlaneProblems(host, settings.spec, controlPlanes);
  }
  return [...problems()].map((problem) => `${name}: ${problem}.`);
}
