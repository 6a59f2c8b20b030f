import { type KubernetesApi, nodePath } from "../../clients/kubernetes/api";
import { ApiServer } from "../../clients/kubernetes/api-server";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { waitFor } from "../../clients/progress";
import { staysWithNode } from "../../model/drain";
import { messageOf } from "../../model/errors";
import {
  isReady,
  type Node,
  type Pod,
  podName,
  whyNodeIsNotReady,
  whyPodIsNotReady,
  workloadOf,
} from "../../model/kubernetes-objects";
import type { Outage } from "../../model/outages";
import { whyEtcdIsUnhealthy } from "../datastore/etcd-members";
import type { TargetNode, ExpectedStatus } from "./disruption";

function hasExpectedStatus(node: Node | undefined, expected: ExpectedStatus): boolean {
  const { bootID, kubeletVersion = "" } = node?.status?.nodeInfo ?? {};
  return (expected.bootID ?? bootID) === bootID && `${kubeletVersion}.`.startsWith(expected.kubeletVersion ?? "");
}

/** Some releases of the kubelet report only a change. They look for one every 10 s. */
const SILENCE_MS = 25_000;

function hasReported(node: Node | undefined, { reportedAfter }: ExpectedStatus): boolean {
  const { lastHeartbeatTime = "" } = node?.status?.conditions?.find(({ type }) => type === "Ready") ?? {};
  return reportedAfter === undefined || Date.parse(lastHeartbeatTime) > Date.parse(reportedAfter);
}

/** Static pods and those of DaemonSets that are not Ready. */
export async function unhealthyPods(api: KubernetesApi, name: string): Promise<Pod[]> {
  const pods = await api.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${name}` });
  return pods.filter((pod) => staysWithNode(pod) && !isReady(pod));
}

/** Waits until a node works as well as it did before. The API itself may be away meanwhile. */
export function awaitHealth(
  link: ClusterLink,
  { name, machine, controlPlane }: TargetNode,
  { wasReady, excused }: Pick<Outage, "wasReady" | "excused">,
  expected: ExpectedStatus,
  seconds: number,
): Promise<void> {
  const silentUntil = Date.now() + Math.min(SILENCE_MS, (seconds * 1000) / 2);
  const obstacle = async (): Promise<string | undefined> => {
    const node = await link.api.find<Node>(nodePath(name));
    const isStale = !hasReported(node, expected) && Date.now() < silentUntil;
    if (isStale || !hasExpectedStatus(node, expected)) return "its kubelet has not reported since the change";
    if (wasReady) {
      if (!isReady(node)) return whyNodeIsNotReady(node);
      const late = (await unhealthyPods(link.api, name)).find((pod) => !excused.includes(workloadOf(pod)));
      if (late !== undefined) return `${podName(late)}: ${whyPodIsNotReady(late)}`;
    }
    if (!controlPlane) return undefined;
    const host = expected.machine ?? link.access.controlPlanes[machine.name];
    if (host !== undefined) await ApiServer.open(host, link.access);
    return whyEtcdIsUnhealthy(link);
  };
  return waitFor(name, "it to be Ready", seconds, () => obstacle().catch(messageOf));
}
