import { type KubernetesApi, nodePath } from "../../clients/kubernetes/api";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, waitFor, warn } from "../../clients/progress";
import { DAEMON_SETS } from "../../model/addons/pod-networks";
import {
  isReady,
  type Node,
  type Pod,
  podName,
  whyNodeIsNotReady,
  whyPodIsNotReady,
} from "../../model/kubernetes-objects";
import type { KnownMachine } from "../../model/machine";
import type { Cni } from "../../model/mtu";
import { FLANNEL_NAMESPACE } from "../../model/render/flannel";
import { forAll } from "../concurrency";
import { awaitDaemonSet } from "./daemon-set";
import { whyKubeletIsUnreachable } from "./kubelet";
import { probeNode } from "./node-probe";
import { type PodNetworkExpectation, probePodNetwork } from "./pod-network-probe";

const FEW = 3;
const SYSTEM_PODS = "/api/v1/namespaces/kube-system/pods";

export interface Expectation extends Omit<PodNetworkExpectation, "podMtu" | "cni"> {
  cni: Cni;
  /** Absent when the pod network is the user's, and so cannot be waited for. */
  podMtu?: number;
  /** The cluster was adopted with its pod network, which is to reach new nodes by itself. */
  hasOwnNetwork?: boolean;
  hasServingCertificates?: boolean;
}

const nodesByName = async (api: KubernetesApi): Promise<Map<string, Node>> =>
  new Map((await api.list<Node>("/api/v1/nodes")).map((node) => [node.metadata.name, node]));

/** A few nodes are asked for by name, so that waiting for them costs the same in a cluster of any size. */
async function nodesAmong(api: KubernetesApi, machines: KnownMachine[]): Promise<Map<string, Node | undefined>> {
  if (machines.length > FEW) return nodesByName(api);
  return new Map(await forAll(machines, async ({ name }) => [name, await api.find<Node>(nodePath(name))] as const));
}

async function nodeObstacle(api: KubernetesApi, machines: KnownMachine[]): Promise<string | undefined> {
  const nodes = await nodesAmong(api, machines);
  const late = machines.filter(({ name }) => !isReady(nodes.get(name))).map(({ name }) => name);
  const [first] = late;
  if (first === undefined) return undefined;
  const pods = await api.list<Pod>(`/api/v1/namespaces/${FLANNEL_NAMESPACE}/pods`, {
    fieldSelector: `spec.nodeName=${first}`,
  });
  const stuck = pods.filter((pod) => !isReady(pod)).map((pod) => `\n${podName(pod)}: ${whyPodIsNotReady(pod)}`);
  return `${late.length} to go. ${first}: ${whyNodeIsNotReady(nodes.get(first))}${stuck.join("")}`;
}

/** Both CoreDNS pods start on whichever node is Ready first, and would be lost together with it. */
async function spreadDns(api: KubernetesApi, seconds: number): Promise<void> {
  const list = (): Promise<Pod[]> => api.list<Pod>(SYSTEM_PODS, { labelSelector: "k8s-app=kube-dns" });
  const [first, ...others] = await list();
  if (
    first?.spec.nodeName === undefined ||
    others.length === 0 ||
    others.some((pod) => pod.spec.nodeName !== first.spec.nodeName)
  )
    return;
  await api.delete(`${SYSTEM_PODS}/${first.metadata.name}`);
  await waitFor("CoreDNS", "its pods", seconds, async () => {
    const pods = (await list()).filter((pod) => pod.metadata.deletionTimestamp === undefined);
    const late = pods.find((pod) => !isReady(pod));
    if (late !== undefined) return whyPodIsNotReady(late);
    return pods.length > others.length ? undefined : "one is missing";
  });
}

async function awaitOnOwnNetwork(
  api: KubernetesApi,
  added: KnownMachine[],
  older: string[],
  seconds: number,
): Promise<void> {
  const nodes = await nodesByName(api);
  if (!older.some((name) => isReady(nodes.get(name)))) return;
  await waitFor("cluster", "the nodes to be Ready", seconds, () => nodeObstacle(api, added));
  for (const machine of added) {
    await probeNode(api, { name: machine.name, machine }, seconds);
    report(machine.name, "runs a new pod, and DNS answers it");
  }
}

/** Waits until the new nodes work. An older one that is down gets a warning, so that it can be replaced. */
export async function awaitReadiness(
  link: ClusterLink,
  added: KnownMachine[],
  older: string[],
  expected: Expectation,
): Promise<void> {
  const { api } = link;
  const { podMtu, cni, seconds } = expected;
  if (added.length === 0) return;
  if (expected.hasServingCertificates)
    await forAll(added, ({ name }) =>
      waitFor(name, "its kubelet's certificate", seconds, () => whyKubeletIsUnreachable(api, name)),
    );
  if (expected.hasOwnNetwork) return older.length === 0 ? undefined : awaitOnOwnNetwork(api, added, older, seconds);
  if (podMtu === undefined || cni === "none")
    return report("cluster", "the nodes have joined, and become Ready once your own pod network runs on them");

  report("cluster", "waiting for the new nodes to be Ready");
  await waitFor("cluster", "the nodes to be Ready", seconds, () => nodeObstacle(api, added));
  const nodes = await nodesByName(api);
  for (const name of older.filter((each) => !isReady(nodes.get(each))))
    warn(name, `is not Ready: ${whyNodeIsNotReady(nodes.get(name))}`);

  // The control plane that we talk to is an older node that is known to be up.
  const { machine: partner } = await link.server();
  const probed = added.some(({ name }) => name === partner.name) ? added : [...added, partner];
  const checks = [
    () => probePodNetwork(api, probed, { ...expected, podMtu, cni }),
    ...(older.length <= 1 && nodes.size > 1 ? [() => spreadDns(api, seconds)] : []),
  ];
  await forAll(checks, (check) => check());
}

/** After an edit of Calico or Cilium, whose objects are applied without waiting for their pods. */
export async function awaitPodNetwork(
  { api }: ClusterLink,
  machines: KnownMachine[],
  expected: Expectation,
): Promise<void> {
  const { podMtu, cni, seconds } = expected;
  if (podMtu === undefined || (cni !== "calico" && cni !== "cilium")) return;
  await awaitDaemonSet(api, DAEMON_SETS[cni], seconds);
  await probePodNetwork(api, machines, { ...expected, podMtu, cni });
}
