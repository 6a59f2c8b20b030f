// The record of nodes that are out. It is kept in the cluster so that a killed run's still count, and not on the Node,
// which a rebuild deletes.
import { type KubernetesApi, tolerate } from "../../clients/kubernetes/api";
import type { Node } from "../../model/kubernetes-objects";
import { formatOutage, type Outage, outagesIn } from "../../model/outages";
import { uncordon } from "./drain";
import { restoreStorage } from "./longhorn";

const metadata = { name: "kubestead-outages", namespace: "kube-system" };
const PATH = `/api/v1/namespaces/${metadata.namespace}/configmaps/${metadata.name}`;

export interface Census {
  nodes: Node[];
  outages: Map<string, Outage>;
}

export async function takeCensus(api: KubernetesApi): Promise<Census> {
  const record = await api.find<{ data?: Record<string, string> }>(PATH);
  const nodes = await api.list<Node>("/api/v1/nodes");
  return { nodes, outages: outagesIn(record?.data ?? {}, nodes) };
}

export async function isInMaintenance(api: KubernetesApi, name: string): Promise<boolean> {
  const record = await api.find<{ data?: Record<string, string> }>(PATH);
  return outagesIn(record?.data ?? {}, []).get(name)?.isHeld === true;
}

export async function recordOutage(api: KubernetesApi, name: string, outage: Outage): Promise<void> {
  await api.apply({ apiVersion: "v1", kind: "ConfigMap", metadata });
  await api.patch(PATH, { data: { [name]: formatOutage(outage) } });
}

/** Takes back all that was done to take the node out. The record goes last, so that a kill leaves it counted. */
export async function endOutage(api: KubernetesApi, name: string): Promise<void> {
  await uncordon(api, name);
  await restoreStorage(api, name);
  await api.patch(PATH, { data: { [name]: null } }).catch(tolerate(404));
}
