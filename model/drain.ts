import type { DrainPolicy } from "./config/kubernetes";
import { type Node, type PersistentVolume, type Pod, podName } from "./kubernetes-objects";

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

/** Parts of the cluster itself, whose emptyDir volumes hold only sockets, caches and temporary files. */
const SCRATCH_ONLY = {
  anywhere: ["metrics-server", "longhorn-ui"],
  inKubeSystem: [
    "traefik",
    "kubernetes-dashboard",
    "dashboard-metrics-scraper",
    "hubble-ui",
    "csi-cinder-controllerplugin",
    "openstack-cinder-csi",
  ],
};
const NAME_LABELS = ["k8s-app", "app", "app.kubernetes.io/name"];
/** On the pods that Longhorn's manager makes, and on k3s's jobs that install charts. */
const MAKER_LABELS = ["longhorn.io/component", "longhorn.io/managed-by", "helmcharts.helm.cattle.io/chart"];

function isKnownAsScratch({ metadata: { namespace, labels = {} }, spec }: Pod): boolean {
  // With ACME, Traefik keeps its certificates there.
  if (JSON.stringify(spec).includes(".acme.")) return false;
  const names = [...SCRATCH_ONLY.anywhere, ...(namespace === "kube-system" ? SCRATCH_ONLY.inKubeSystem : [])];
  return NAME_LABELS.some((key) => names.includes(labels[key] ?? "")) || MAKER_LABELS.some((key) => key in labels);
}

function mayLoseEmptyDirs(pod: Pod, policy: DrainPolicy): boolean {
  const { deleteEmptyDirData, disposableNamespaces = [], disposableLabels = {} } = policy;
  const { namespace = "default", labels = {} } = pod.metadata;
  const isNamed =
    disposableNamespaces.includes(namespace) ||
    Object.entries(disposableLabels).some(([key, value]) => labels[key] === value);
  return deleteEmptyDirData || isNamed || isKnownAsScratch(pod);
}

/** Why a node may not lose its disk or leave. Each provisioner has its own label for the node, so the value decides. */
export function localVolumeBlockers(volumes: PersistentVolume[], { metadata }: Node): string[] {
  const names = [metadata.name, metadata.labels?.["kubernetes.io/hostname"]];
  const isTiedHere = ({ spec }: PersistentVolume): boolean => {
    const terms = spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
    const namesOnlyThis = ({ matchExpressions = [], matchFields = [] }: (typeof terms)[number]): boolean =>
      [...matchExpressions, ...matchFields].some(
        ({ operator, values = [] }) => operator === "In" && values.every((value) => names.includes(value)),
      );
    return terms.length > 0 && terms.every(namesOnlyThis);
  };
  const holdsData = ({ spec, status }: PersistentVolume): boolean =>
    status?.phase === "Bound" || (status?.phase === "Released" && spec.persistentVolumeReclaimPolicy === "Retain");
  return volumes
    .filter((volume) => holdsData(volume) && isTiedHere(volume))
    .map(
      ({ metadata: { name }, spec: { claimRef } }) =>
        `The claim ${claimRef?.namespace ?? ""}/${claimRef?.name ?? ""} would lose its volume ${name}, which is stored on this node. Move the data and delete the volume, or set drain.discardLocalVolumes.`,
    );
}

export function planDrain(pods: Pod[], policy: DrainPolicy): DrainPlan {
  const evict = pods.filter((pod) => !staysWithNode(pod));

  const blockers: string[] = [];
  for (const pod of evict) {
    if (["Succeeded", "Failed"].includes(pod.status?.phase ?? "") || pod.metadata.deletionTimestamp !== undefined)
      continue;
    if (!policy.deleteUnmanagedPods && controllerOf(pod) === undefined) {
      blockers.push(`${podName(pod)} has no controller to make it again. Delete it, or set drain.deleteUnmanagedPods.`);
    }
    if (pod.spec.volumes?.some((volume) => volume.emptyDir !== undefined) && !mayLoseEmptyDirs(pod, policy)) {
      blockers.push(
        `${podName(pod)} would lose its emptyDir data. Move it, or allow that with drain.disposableNamespaces, disposableLabels or deleteEmptyDirData.`,
      );
    }
  }
  return { evict, blockers };
}
