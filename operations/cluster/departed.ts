// The departures that have been finished. The ledger comes before `Departures` and cannot see its state. Without this
// record it would have to ask each host that has left, and wait out the timeout of those that are off by now.
import type { KubernetesApi } from "../../clients/kubernetes/api";

const metadata = { name: "kubestead-departed", namespace: "kube-system" };
const PATH = `/api/v1/namespaces/${metadata.namespace}/configmaps/${metadata.name}`;

/** By `departureKey`. If the record is lost, the hosts are asked. */
export async function recordDeparted(api: KubernetesApi, keys: string[]): Promise<void> {
  await api.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { v1: keys.join(" ") } });
}

export async function readDeparted(api: KubernetesApi): Promise<string[]> {
  const record = await api.find<{ data?: { v1?: string } }>(PATH);
  return record?.data?.v1?.split(" ") ?? [];
}
