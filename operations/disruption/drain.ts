import { ApiError, type KubernetesApi, nodePath } from "../../clients/kubernetes/api";
import { report, waitFor } from "../../clients/progress";
import type { DrainPolicy } from "../../model/config/kubernetes";
import { localVolumeBlockers, planDrain } from "../../model/drain";
import { bulleted, UserError } from "../../model/errors";
import { isReady, type Node, type PersistentVolume, type Pod, podName } from "../../model/kubernetes-objects";
import type { Eviction } from "../../model/longhorn";
import { CORDON_ANNOTATION } from "../../model/outages";
import { forAll } from "../concurrency";
import { evictReplicas, needsEviction, storageSeconds } from "./longhorn";

const setCordon = (api: KubernetesApi, name: string, on: boolean): Promise<Node> =>
  api.patch(nodePath(name), {
    metadata: { annotations: { [CORDON_ANNOTATION]: on ? "true" : null } },
    spec: { unschedulable: on || null },
  });

/** Lifts a cordon that kubestead set, and no other. */
export async function uncordon(api: KubernetesApi, name: string): Promise<void> {
  const node = await api.find<Node>(nodePath(name));
  if (node?.metadata.annotations?.[CORDON_ANNOTATION] !== undefined) await setCordon(api, name, false);
}

/** Returns why the pod is still there. */
async function evict(api: KubernetesApi, pod: Pod): Promise<string> {
  const { name, namespace = "default", uid, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp !== undefined) return `${podName(pod)} is stopping`;
  const body = {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name, namespace },
    // A StatefulSet's next pod has the same name.
    deleteOptions: { preconditions: { uid } },
  };
  try {
    await api.call({ method: "POST", path: `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, body });
  } catch (error) {
    if (!(error instanceof ApiError) || ![404, 409, 429].includes(error.status)) throw error;
    // A disruption budget, which may allow it soon. The message names it.
    if (error.status === 429) return `${podName(pod)}: ${error.message}`;
  }
  return `${podName(pod)} is stopping`;
}

export interface DrainOptions {
  eviction?: Eviction;
  podSelector?: string;
  /** The node does not come back with its disk. */
  losesDisk?: boolean;
}

function refuse(name: string, blockers: string[]): void {
  if (blockers.length > 0) throw new UserError(`${name}: cannot be drained:\n${bulleted(blockers)}`);
}

/** Cordons a node, and empties it of its pods and, where that is needed, of its Longhorn replicas. */
export async function drain(
  api: KubernetesApi,
  name: string,
  policy: DrainPolicy,
  { eviction = "if-needed", podSelector = "", losesDisk = false }: DrainOptions = {},
): Promise<void> {
  const node = await api.find<Node>(nodePath(name));
  if (node === undefined) return;
  const listPods = (): Promise<Pod[]> =>
    api.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${name}`, labelSelector: podSelector });
  const podsToEvict = async (): Promise<Pod[]> => {
    const plan = planDrain(await listPods(), policy);
    refuse(name, plan.blockers);
    return plan.evict;
  };

  // What can refuse comes before the cordon.
  if (losesDisk && !policy.discardLocalVolumes)
    refuse(name, localVolumeBlockers(await api.list<PersistentVolume>("/api/v1/persistentvolumes"), node));
  // Nothing can be copied from a node that is down.
  const movesReplicas = isReady(node) && (await needsEviction(api, name, eviction));
  await podsToEvict();
  if (!node.spec.unschedulable) await setCordon(api, name, true);
  if (movesReplicas) await evictReplicas(api, name, storageSeconds(policy));

  // Only these: a successor that tolerates the cordon may come back to the node, and would be evicted for ever.
  const uids = new Set((await podsToEvict()).map(({ metadata }) => metadata.uid));
  report(name, `draining ${uids.size === 1 ? "1 pod" : `${uids.size} pods`}`);
  await waitFor(name, "its pods to leave (drain.timeoutSeconds)", policy.timeoutSeconds, async () => {
    const left = (await listPods()).filter(({ metadata }) => uids.has(metadata.uid));
    // With no kubelet to confirm it, an evicted pod stays listed for ever.
    const hasKubelet = left.length > 0 && isReady(await api.find<Node>(nodePath(name)));
    const pending = left.filter(({ metadata }) => hasKubelet || metadata.deletionTimestamp === undefined);
    const reasons = await forAll(pending, (pod) => evict(api, pod));
    return reasons.join("\n") || undefined;
  });
}
