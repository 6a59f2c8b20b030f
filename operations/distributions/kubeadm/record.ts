// kubeadm's own records of the cluster, which are ConfigMaps.
import type { KubernetesApi } from "../../../clients/kubernetes/api";
import { hostAndPort } from "../../../model/addresses";
import { treeIn } from "../../../model/adoption/survey";
import { UserError } from "../../../model/errors";
import type { Tree } from "../../../model/objects";
import { toYaml } from "../../../model/render/yaml";

/** The ConfigMap and the key of each. */
const RECORDS = {
  cluster: ["kube-system/configmaps/kubeadm-config", "ClusterConfiguration"],
  kubelet: ["kube-system/configmaps/kubelet-config", "kubelet"],
  kubeProxy: ["kube-system/configmaps/kube-proxy", "config.conf"],
  kubeProxyLogin: ["kube-system/configmaps/kube-proxy", "kubeconfig.conf"],
  clusterInfo: ["kube-public/configmaps/cluster-info", "kubeconfig"],
} as const;
type RecordName = keyof typeof RECORDS;

type Through = { api: KubernetesApi };

export async function recordedText({ api }: Through, name: RecordName): Promise<string | undefined> {
  const [path, key] = RECORDS[name];
  return (await api.find<{ data?: Record<string, string> }>(`/api/v1/namespaces/${path}`))?.data?.[key];
}

export async function recordText({ api }: Through, name: RecordName, text: string): Promise<void> {
  const [path, key] = RECORDS[name];
  await api.patch(`/api/v1/namespaces/${path}`, { data: { [key]: text } });
}

export async function recorded(link: Through, name: RecordName): Promise<Tree | undefined> {
  const text = await recordedText(link, name);
  return text ? treeIn(text, `The ConfigMap ${RECORDS[name][0]}`) : undefined;
}

export async function liveConfiguration(link: Through): Promise<Tree> {
  const configuration = await recorded(link, "cluster");
  if (configuration !== undefined) return configuration;
  throw new UserError(
    "The ConfigMap kube-system/kubeadm-config, in which kubeadm keeps the cluster's settings, is missing or empty.",
  );
}

export const liveVersion = async (link: Through): Promise<string> =>
  String((await liveConfiguration(link)).kubernetesVersion).slice(1);

/** kubeadm gives it to kube-proxy at an upgrade, and to a new control plane. */
export async function recordEndpoint(link: Through, { host, port }: { host: string; port: number }): Promise<void> {
  const live = await liveConfiguration(link);
  const controlPlaneEndpoint = hostAndPort(host, port);
  if (live.controlPlaneEndpoint !== controlPlaneEndpoint)
    await recordText(link, "cluster", toYaml({ ...live, controlPlaneEndpoint }));
}
