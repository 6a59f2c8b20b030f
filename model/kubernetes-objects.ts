// The parts of the Kubernetes API's objects that kubestead reads.
import type { Taint } from "./config/fields";

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name?: string; controller?: boolean }[];
}

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastHeartbeatTime?: string;
}

export interface Node {
  metadata: Metadata;
  spec: { unschedulable?: boolean; providerID?: string; taints?: Taint[] };
  status?: {
    conditions?: Condition[];
    addresses?: { address: string }[];
    nodeInfo?: { machineID?: string; bootID?: string; kubeletVersion?: string; containerRuntimeVersion?: string };
  };
}

interface ContainerStatus {
  name: string;
  state?: { waiting?: { reason?: string; message?: string } };
}

export interface Pod {
  metadata: Metadata;
  spec: { nodeName?: string; volumes?: { name: string; emptyDir?: object }[] };
  status?: {
    phase?: string;
    podIP?: string;
    podIPs?: { ip: string }[];
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

interface Requirement {
  operator: string;
  values?: string[];
}

export interface PersistentVolume {
  metadata: Metadata;
  spec: {
    claimRef?: { namespace?: string; name?: string };
    persistentVolumeReclaimPolicy?: string;
    nodeAffinity?: {
      required?: { nodeSelectorTerms: { matchExpressions?: Requirement[]; matchFields?: Requirement[] }[] };
    };
  };
  status?: { phase?: string };
}

export const isReady = (object: Node | Pod | undefined): boolean =>
  object?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;

const CONTROL_PLANE_LABEL = /^node-role\.kubernetes\.io\/(control-?plane|master|etcd)$|\/microk8s-controlplane$/;

export const isControlPlaneNode = ({ metadata }: Node): boolean =>
  Object.keys(metadata.labels ?? {}).some((label) => CONTROL_PLANE_LABEL.test(label));

export const nodeAddresses = ({ status }: Node): string[] => status?.addresses?.map(({ address }) => address) ?? [];

export const podName = ({ metadata }: Pod): string => `${metadata.namespace ?? "default"}/${metadata.name}`;

/** Names a pod in a way that also fits the one that replaces it. */
export function workloadOf(pod: Pod): string {
  const owner = pod.metadata.ownerReferences?.find(({ kind }) => kind === "DaemonSet");
  return podName({ ...pod, metadata: { ...pod.metadata, name: owner?.name ?? pod.metadata.name } });
}

export function whyNodeIsNotReady(node: Node | undefined): string {
  if (node === undefined) return "it has not registered";
  return node.status?.conditions?.find(({ type }) => type === "Ready")?.message ?? "it has reported no status";
}

export function whyPodIsNotReady({ status }: Pod): string {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const waiting = containers.find(({ state }) => state?.waiting !== undefined)?.state?.waiting;
  if (waiting !== undefined) return [waiting.reason, waiting.message].filter(Boolean).join(": ");
  return (
    status?.conditions?.find((each) => each.status !== "True" && each.message)?.message ?? status?.phase ?? "Pending"
  );
}
