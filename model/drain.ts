import type { DrainPolicy } from "./config/kubernetes";
import { type Pod, podName } from "./kubernetes-objects";

export interface DrainPlan {
  evict: Pod[];
  /** Why the drain may not start. */
  blockers: string[];
}

const controllerOf = (pod: Pod): string | undefined =>
  pod.metadata.ownerReferences?.find((owner) => owner.controller)?.kind ??
  // Older releases of Longhorn make these again without being marked as their controller.
  pod.metadata.labels?.["longhorn.io/component"];

export const staysWithNode = (pod: Pod): boolean =>
  controllerOf(pod) === "DaemonSet" || pod.metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined;

export function planDrain(pods: Pod[], policy: DrainPolicy): DrainPlan {
  const evict = pods.filter((pod) => !staysWithNode(pod));

  const blockers: string[] = [];
  for (const pod of evict) {
    if (["Succeeded", "Failed"].includes(pod.status?.phase ?? "") || pod.metadata.deletionTimestamp !== undefined)
      continue;
    if (!policy.deleteUnmanagedPods && controllerOf(pod) === undefined) {
      blockers.push(`${podName(pod)} has no controller to make it again. Delete it, or set drain.deleteUnmanagedPods.`);
    }
    if (!policy.deleteEmptyDirData && pod.spec.volumes?.some((volume) => volume.emptyDir !== undefined)) {
      blockers.push(`${podName(pod)} would lose its emptyDir data. Move it, or set drain.deleteEmptyDirData.`);
    }
  }
  return { evict, blockers };
}
