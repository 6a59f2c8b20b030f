import { ApiError, type KubernetesApi, tolerate } from "../../clients/kubernetes/api";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, waitFor, warn } from "../../clients/progress";
import type { DrainPolicy } from "../../model/config/kubernetes";
import { bulleted, messageOf, UserError } from "../../model/errors";
import * as longhorn from "../../model/longhorn";
import { Turns } from "./turns";

const API = "/apis/longhorn.io/v1beta2";
/** On a Longhorn node, the scheduling that it had before its replicas were evicted. */
const BEFORE = "kubestead/scheduling-before";

const FORGETTING_SECONDS = 90;

const pathOf = ({ metadata }: longhorn.StorageNode): string =>
  `${API}/namespaces/${metadata.namespace ?? ""}/nodes/${metadata.name}`;

const listOf = async <Item>(api: KubernetesApi, kind: string): Promise<Item[]> =>
  (await api.list<Item>(`${API}/${kind}`).catch(tolerate(404))) ?? [];

const findNode = async (api: KubernetesApi, name: string): Promise<longhorn.StorageNode | undefined> =>
  (await listOf<longhorn.StorageNode>(api, "nodes")).find(({ metadata }) => metadata.name === name);

/** Undefined in a cluster without Longhorn. */
export async function readStorage(api: KubernetesApi): Promise<longhorn.Storage | undefined> {
  const nodes = await listOf<longhorn.StorageNode>(api, "nodes");
  if (nodes.length === 0) return undefined;
  const [volumes, replicas, attachments, settings] = await Promise.all([
    listOf<longhorn.Volume>(api, "volumes"),
    listOf<longhorn.Replica>(api, "replicas"),
    listOf<longhorn.Attachment>(api, "volumeattachments"),
    listOf<{ metadata: { name: string }; value: string }>(api, "settings"),
  ]);
  const values = Object.fromEntries(settings.map(({ metadata, value }) => [metadata.name, value]));
  return { nodes, volumes, replicas, attachments, settings: values };
}

export const storageSeconds = ({ storageTimeoutSeconds = 3600 }: DrainPolicy): number => storageTimeoutSeconds;

/** Waiting does not heal a volume that has lost its last replica, and the next node out could cost another. */
export function refuseNewFaults(link: ClusterLink, subject: string, storage: longhorn.Storage): void {
  const turns = Turns.of(link.access.id);
  const faulted = longhorn.faultedVolumes(storage);
  if (turns.faultedAtStart === undefined) for (const volume of faulted) warn("Longhorn", `${volume} is faulted.`);
  const known = (turns.faultedAtStart ??= faulted);
  const fresh = faulted.filter((volume) => !known.includes(volume));
  if (fresh.length === 0) return;
  turns.stopAfter(subject);
  throw new UserError(
    `${subject}: Longhorn's ${fresh.join(" and ")} became faulted during this run, so no further node is taken out. Salvage or restore it. The next run goes on.`,
  );
}

export function awaitHealthyVolumes(link: ClusterLink, subject: string, policy: DrainPolicy): Promise<void> {
  const obstacle = async (): Promise<string | undefined> => {
    const storage = await readStorage(link.api);
    if (storage === undefined) return undefined;
    refuseNewFaults(link, subject, storage);
    return longhorn.unhealthyVolumes(storage).join("\n") || undefined;
  };
  return waitFor(subject, "Longhorn's volumes to be healthy", storageSeconds(policy), obstacle, 2);
}

/** Returns whether the node's replicas must be evicted. It changes nothing, and refuses what can never succeed. */
export async function needsEviction(api: KubernetesApi, name: string, eviction: longhorn.Eviction): Promise<boolean> {
  const storage = await readStorage(api);
  const { evicts = false, refusals = [] } = storage ? longhorn.planStorage(storage, name, eviction) : {};
  if (refusals.length > 0) throw new UserError(`${name}: Longhorn would never let it go:\n${bulleted(refusals)}`);
  return evicts;
}

const refusalOf = (request: Promise<unknown>): Promise<string | undefined> =>
  request.then(
    () => undefined,
    (error: unknown) => (error instanceof ApiError ? error.message : Promise.reject(error as Error)),
  );

/** Both flags go in one patch, or the webhook refuses. It also refuses for a moment while disks are being synced. */
function setScheduling(
  api: KubernetesApi,
  node: longhorn.StorageNode,
  spec: object,
  before: string | null,
): Promise<void> {
  const patch = { metadata: { annotations: { [BEFORE]: before } }, spec };
  return waitFor(node.metadata.name, "Longhorn to take the change", 120, () =>
    refusalOf(api.patch(pathOf(node), patch)),
  );
}

export async function evictReplicas(api: KubernetesApi, name: string, seconds: number): Promise<void> {
  const node = await findNode(api, name);
  if (node === undefined) return;
  const { allowScheduling = false, evictionRequested = false } = node.spec;
  const before =
    node.metadata.annotations?.[BEFORE] ?? JSON.stringify({ version: 1, allowScheduling, evictionRequested });
  report(name, "moving its Longhorn replicas away");
  await setScheduling(api, node, { allowScheduling: false, evictionRequested: true }, before);
  const isEmpty = async (): Promise<string | undefined> => {
    const left = longhorn.leftOn((await api.find<longhorn.StorageNode>(pathOf(node))) ?? { ...node, status: {} });
    return left.length === 0 ? undefined : `it still has ${left.slice(0, 5).join(", ")}`;
  };
  await waitFor(name, "its replicas to move (storageTimeoutSeconds)", seconds, isEmpty, 2);
}

/** Puts back what `evictReplicas` changed, in this run or a killed one. */
export async function restoreStorage(api: KubernetesApi, name: string): Promise<void> {
  const node = await findNode(api, name);
  const before = node?.metadata.annotations?.[BEFORE];
  if (node === undefined || before === undefined) return;
  const { allowScheduling, evictionRequested } = JSON.parse(before) as longhorn.Scheduling;
  await setScheduling(api, node, { allowScheduling, evictionRequested }, null);
}

/** Longhorn lets a node go only with scheduling off and no replica left, and once it has seen the Node go. */
async function deleteStorageNode(
  api: KubernetesApi,
  node: longhorn.StorageNode,
  storage: longhorn.Storage,
): Promise<void> {
  const { name, namespace = "" } = node.metadata;
  if (node.spec.allowScheduling) await setScheduling(api, node, { allowScheduling: false }, null);
  const { spare, last } = longhorn.replicasLeftOn(storage, name);
  for (const replica of spare) await api.delete(`${API}/namespaces/${namespace}/replicas/${replica}`);
  if (last.length > 0) throw new UserError(`no other node has a healthy replica of ${last.join(" or ")}.`);
  await waitFor(name, "Longhorn to let it go", FORGETTING_SECONDS, () => refusalOf(api.delete(pathOf(node))));
}

/** After the Kubernetes Node has gone. Longhorn may have done it already. */
export async function forgetStorage(api: KubernetesApi, name: string): Promise<void> {
  const storage = await readStorage(api);
  const node = storage?.nodes.find(({ metadata }) => metadata.name === name);
  if (storage === undefined || node === undefined) return;
  await deleteStorageNode(api, node, storage).catch((error: unknown) =>
    warn(name, `is still known to Longhorn: ${messageOf(error)}`),
  );
}
