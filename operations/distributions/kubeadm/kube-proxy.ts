// kube-proxy reads its settings only as it starts.
import type { KubernetesApi } from "../../../clients/kubernetes/api";
import { waitFor } from "../../../clients/progress";
import { type ClusterSpec, proxyPatches } from "../../../model/cluster-spec";
import { messageOf, UserError } from "../../../model/errors";
import { isReady, type Pod, whyPodIsNotReady } from "../../../model/kubernetes-objects";
import { shortDigest } from "../../../model/objects";
import { PROGRESS_ANNOTATION } from "../../../model/plan/progress";
import { type DaemonSet, daemonSetPath } from "../../cluster/daemon-set";
import { trialOn } from "../../cluster/node-probe";
import type { ManagedCluster, Roll } from "../distribution";

const KUBE_PROXY = daemonSetPath("kube-proxy");
const PODS = "/api/v1/namespaces/kube-system/pods";

const podsOn = (api: KubernetesApi, node: string): Promise<Pod[]> =>
  api.list<Pod>(PODS, { labelSelector: "k8s-app=kube-proxy", fieldSelector: `spec.nodeName=${node}` });

async function restartOn(api: KubernetesApi, node: string, seconds: number): Promise<void> {
  const old = (await podsOn(api, node)).map(({ metadata }) => metadata.name);
  for (const name of old) await api.delete(`${PODS}/${name}`);
  let readySince = Infinity;
  await waitFor(node, "its new kube-proxy", seconds, async () => {
    const pod = (await podsOn(api, node)).find(({ metadata }) => !old.includes(metadata.name));
    // It has no readiness probe, so one that refuses its settings is Ready for a moment too.
    readySince = isReady(pod) ? Math.min(readySince, Date.now()) : Infinity;
    if (Date.now() - readySince >= 5000) return undefined;
    return pod === undefined ? "there is none" : whyPodIsNotReady(pod);
  });
}

/** How kube-proxy's new settings are stored in the cluster, and its old ones again. */
export interface ProxyEdit {
  isChanged: boolean;
  store(): Promise<void>;
  restore(): Promise<void>;
}

/** Stores the settings, and sees that they work on one node. */
async function tryOnOneNode({ link: { api }, rules }: ManagedCluster, { nodes }: Roll, edit: ProxyEdit): Promise<void> {
  const node = nodes.find(({ object }) => isReady(object));
  if (node === undefined || !edit.isChanged || (await podsOn(api, node.name)).length === 0) return edit.store();
  const seconds = Math.max(60, rules.timeoutSeconds / 5);
  const takeBack = (): Promise<void> => edit.restore().then(() => restartOn(api, node.name, seconds));
  const trial = trialOn(api, node, rules.timeoutSeconds, takeBack);
  await trial.begin();
  await edit.store();
  await restartOn(api, node.name, seconds).catch(async (error: unknown) => {
    await takeBack();
    throw new UserError(`${messageOf(error)}. kube-proxy has its old settings again.`);
  });
  await trial.judge();
}

/** A new annotation has Kubernetes replace its pods, one at a time. */
export async function restartKubeProxy(
  cluster: ManagedCluster,
  spec: ClusterSpec,
  roll: Roll,
  edit: ProxyEdit,
): Promise<void> {
  const { api } = cluster.link;
  const daemons = await api.find<DaemonSet>(KUBE_PROXY);
  if (daemons === undefined) return;
  const wasEverRestarted = daemons.spec.template.metadata?.annotations?.[PROGRESS_ANNOTATION] !== undefined;
  await tryOnOneNode(cluster, roll, edit);
  if (!edit.isChanged && !wasEverRestarted) return;
  const settings = [
    spec.kubeProxy,
    ...Object.entries(proxyPatches(spec)),
    ...(spec.endpoint.localProxy ? [spec.endpoint.port] : []),
  ];
  await api.patch(KUBE_PROXY, {
    spec: { template: { metadata: { annotations: { [PROGRESS_ANNOTATION]: shortDigest(settings) } } } },
  });
}
