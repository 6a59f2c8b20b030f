import { z } from "zod";
import { familiesIn } from "./addresses";
import { type ClusterSpec, clusterSpec, withEtcdHosts } from "./cluster-spec";
import { mtu, shortName } from "./config/fields";
import { type KubernetesConfig, kubernetesSchema } from "./config/kubernetes";
import { parse } from "./config/parse";
import { sourcesSchema } from "./config/sources";
import { apiServerPort, defaultEndpoint, endpointOf } from "./endpoint";
import { ConfigError, type Problem } from "./errors";
import { withHardening } from "./hardening";
import type { HostSettings } from "./host-settings";
import type { NodeFacts } from "./layout/facts";
import { clusterProblems, clusterWarnings, duplicateProblems } from "./layout/rules";
import { isControlPlane, isNodeRole } from "./machine";
import { valueAt } from "./objects";
import type { Requirements } from "./preflight";
import { newReleases } from "./releases/record";
import { clusterRequest, hostPrograms } from "./releases/requests";
import { minorOf } from "./versions";

const settingsSchema = z.strictObject({
  clusterName: shortName,
  kubernetes: kubernetesSchema,
  sources: sourcesSchema.prefault({}),
  mtu: mtu.default(1500),
});

/** A kubeadm cluster's settings, sorted by the step that needs them. */
export interface ClusterPlan {
  kubernetes: KubernetesConfig;
  spec: ClusterSpec;
  requirements: Requirements;
  /** With the releases that a new cluster gets, and the virtual IP, which only control planes take. */
  hostSettings: HostSettings;
  warnings: Problem[];
}

const hasOwnResolvConf = ({ adopt, kubelet, kubeadm }: KubernetesConfig): boolean =>
  adopt || JSON.stringify([kubelet, kubeadm.patches]).includes("resolvConf");

export function planCluster(settings: z.input<typeof settingsSchema>, machines: NodeFacts[]): ClusterPlan {
  const nodes = machines.filter(({ role }) => isNodeRole(role));
  const others = machines.filter(({ role }) => !isNodeRole(role));
  const hasEtcdHosts = others.some(({ role }) => role === "etcd") || undefined;
  const { clusterName, kubernetes: written, sources, mtu } = parse(settingsSchema, settings);
  const kubernetes = withHardening(written);
  const controlPlanes = nodes.filter(({ role }) => isControlPlane(role)).map(({ address }) => address);
  const endpoint = endpointOf(kubernetes) ?? defaultEndpoint(kubernetes, controlPlanes);
  const facts = { kubernetes, endpoint, nodes, others, nodesPath: ["nodes"], mtu, mtuPath: ["mtu"] };
  const problems = [...duplicateProblems(machines), ...clusterProblems(facts)];
  if (endpoint === undefined || problems.length > 0) throw new ConfigError(problems);

  const { version, swap, sysctls, containerd, podCidr, serviceCidr, dnsDomain } = kubernetes;
  const { kubeletFlags, kernelModules, packages, files, pools, nodes: ofNodes } = kubernetes;
  // An adopted cluster's new nodes are made like their pool, whether or not that has settings.
  const pooled = nodes.flatMap(({ name, pool }) =>
    pool !== undefined && (kubernetes.adopt || pools?.[pool]) ? [[name, pool] as const] : [],
  );
  const hasGroups = (pools ?? ofNodes) !== undefined || pooled.length > 0;
  const repository = valueAt(kubernetes.kubeadm.cluster, ["imageRepository"]);
  const spec = clusterSpec(clusterName, kubernetes, endpoint, mtu);
  return {
    kubernetes,
    spec: hasEtcdHosts ? withEtcdHosts(spec) : spec,
    requirements: {
      mtu,
      swap,
      endpoint,
      apiServerPort: apiServerPort(kubernetes),
      adopts: kubernetes.adopt || undefined,
      needsVxlan: kubernetes.cni !== "none",
      needsCgroupV2: minorOf(version) >= 35 && kubernetes.kubelet?.failCgroupV1 !== false,
    },
    hostSettings: {
      version,
      swap,
      sysctls,
      sources,
      ...hostPrograms(newReleases(clusterRequest(kubernetes)), containerd.config),
      hasOwnResolvConf: hasOwnResolvConf(kubernetes) || undefined,
      imageRepository: typeof repository === "string" ? repository : "registry.k8s.io",
      internal: [endpoint.host, podCidr, serviceCidr, ".svc", `.${dnsDomain}`],
      hasIpv6: familiesIn(podCidr).includes("IPv6") || undefined,
      virtualIp: endpoint.routerId === undefined ? undefined : endpoint,
      localProxy: endpoint.localProxy && {
        port: endpoint.port,
        apiServerPort: apiServerPort(kubernetes),
        controlPlanes: controlPlanes.filter((address) => address !== undefined).sort(),
      },
      kubeletFlags,
      kernelModules,
      packages,
      files,
      groups: hasGroups ? { pools, nodes: ofNodes, poolOf: Object.fromEntries(pooled) } : undefined,
    },
    warnings: clusterWarnings(facts),
  };
}
