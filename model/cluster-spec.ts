import type { KubernetesConfig } from "./config/kubernetes";
import type { Endpoint } from "./endpoint";
import { canonical, valueAt } from "./objects";

type FixedSettings = "version" | "cni" | "podCidr" | "serviceCidr" | "nodeCidrPrefix" | "dnsDomain";

/** What kubeadm builds a cluster from. */
export interface ClusterSpec extends Pick<KubernetesConfig, FixedSettings | "kubeadm" | "kubelet" | "kubeProxy"> {
  name: string;
  endpoint: Endpoint;
  mtu: number;
  keepSwap: boolean;
  containerdVersion?: string;
  /** Where the API is reached from outside the nodes' network. */
  publicAddress?: string;
  hasCloudController?: true;
}

export function clusterSpec(name: string, kubernetes: KubernetesConfig, endpoint: Endpoint, mtu: number): ClusterSpec {
  const { version, cni, podCidr, serviceCidr, nodeCidrPrefix, dnsDomain, kubeadm, kubelet, kubeProxy } = kubernetes;
  const ranges = { podCidr, serviceCidr, nodeCidrPrefix, dnsDomain };
  return {
    name,
    version,
    cni,
    ...ranges,
    endpoint,
    mtu,
    keepSwap: kubernetes.swap === "keep",
    containerdVersion: kubernetes.containerd.version,
    kubeadm,
    kubelet,
    kubeProxy,
  };
}

/** Fields that a running cluster keeps, with the setting that each comes from. */
const FIXED: Record<string, string> = {
  name: "name",
  mtu: "the network's mtu",
  publicAddress: "the API's floating IP",
  hasCloudController: "whether there is a cloud controller",
  containerdVersion: "kubernetes.containerd.version",
  keepSwap: "kubernetes.swap, to or from keep,",
  ...Object.fromEntries(
    [
      ...["version", "cni", "podCidr", "serviceCidr", "nodeCidrPrefix", "dnsDomain", "endpoint"],
      ...["kubeadm.cluster", "kubeadm.patches", "kubelet", "kubeProxy"],
    ].map((field) => [field, `kubernetes.${field}`]),
  ),
};

/** Why the edit cannot be made to a running cluster. Values stay out of it, since some may be secret. */
export function refusedSpecChanges(before: ClusterSpec, after: ClusterSpec): string[] {
  const read = (spec: ClusterSpec, field: string): string => canonical(valueAt(spec, field.split(".")));
  return Object.entries(FIXED)
    .filter(([field]) => read(before, field) !== read(after, field))
    .map(
      ([, setting]) =>
        `${setting} cannot be changed on a running cluster. Put the old value back. To use the new one, ` +
        "build a second cluster in another stack and move the workloads to it.",
    );
}
