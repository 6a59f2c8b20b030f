// What Longhorn's objects say about taking a node out.
import type { Metadata } from "./kubernetes-objects";

interface DiskStatus {
  storageAvailable?: number;
  scheduledReplica?: Record<string, number> | null;
  scheduledBackingImage?: Record<string, number> | null;
}

export interface Scheduling {
  allowScheduling: boolean;
  evictionRequested: boolean;
}

export interface StorageNode {
  metadata: Metadata;
  spec: Partial<Scheduling> & { disks?: Record<string, Partial<Scheduling>> };
  status?: { conditions?: { type: string; status: string }[] | null; diskStatus?: Record<string, DiskStatus> | null };
}

export interface Volume {
  metadata: Metadata;
  spec: { replicaSoftAntiAffinity?: string; dataLocality?: string };
  status?: { state?: string; robustness?: string; actualSize?: number; kubernetesStatus?: Record<string, unknown> };
}

export interface Replica {
  metadata: Metadata;
  spec: { nodeID?: string; volumeName: string; healthyAt?: string; failedAt?: string };
}

export interface Attachment {
  spec: { volume: string; attachmentTickets?: Record<string, { type?: string; nodeID?: string }> };
}

export interface Storage {
  nodes: StorageNode[];
  volumes: Volume[];
  replicas: Replica[];
  attachments: Attachment[];
  settings: Record<string, string | undefined>;
}

export type Eviction = "if-needed" | "always";

function describe({ metadata, status }: Volume): string {
  const { namespace, pvcName } = (status?.kubernetesStatus ?? {}) as Record<string, string | undefined>;
  return `volume ${metadata.name}${pvcName ? ` (${namespace ?? ""}/${pvcName})` : ""}`;
}

const holds = (node: StorageNode, type: string): boolean =>
  node.status?.conditions?.some((each) => each.type === type && each.status === "True") ?? false;

const isHealthy = ({ spec }: Replica): boolean => Boolean(spec.healthyAt) && !spec.failedAt;

/** In any state, since Longhorn detaches a volume that has lost its last replica. */
export const faultedVolumes = ({ volumes }: Storage): string[] =>
  volumes.filter(({ status }) => status?.robustness === "faulted").map(describe);

/** Those that are on their way back. A detached volume's robustness is unknown, which is no fault. */
export const unhealthyVolumes = ({ volumes }: Storage): string[] =>
  volumes
    .filter(({ status }) => status?.state === "attached" && !["healthy", "faulted"].includes(status.robustness ?? ""))
    .map((volume) => `${describe(volume)} is ${volume.status?.robustness ?? "unknown"}`);

/** Backing images count too. */
export const leftOn = ({ status }: StorageNode): string[] =>
  Object.values(status?.diskStatus ?? {}).flatMap((disk) =>
    Object.keys({ ...disk.scheduledReplica, ...disk.scheduledBackingImage }),
  );

/** Of a node that has left: the replicas that may be deleted, and the volumes that have no healthy one elsewhere. */
export function replicasLeftOn({ replicas, volumes }: Storage, name: string): { spare: string[]; last: string[] } {
  const here = replicas.filter(({ spec }) => spec.nodeID === name);
  const isElsewhere = (volume: string): boolean =>
    replicas.some((each) => each.spec.volumeName === volume && each.spec.nodeID !== name && isHealthy(each));
  const isLast = ({ metadata }: Volume): boolean =>
    here.some(({ spec }) => spec.volumeName === metadata.name) && !isElsewhere(metadata.name);
  return {
    spare: here.filter(({ spec }) => isElsewhere(spec.volumeName)).map(({ metadata }) => metadata.name),
    last: volumes.filter(isLast).map(describe),
  };
}

/** The drain policies under which a node may go down with a volume's last replica. */
const PERMISSIVE = ["allow-if-replica-is-stopped", "always-allow"];

function canTake(node: StorageNode, volume: Volume): boolean {
  const { allowScheduling, disks = {} } = node.spec;
  const hasRoom = Object.entries(node.status?.diskStatus ?? {}).some(
    ([disk, { storageAvailable = Infinity }]) =>
      disks[disk]?.allowScheduling !== false && storageAvailable > (volume.status?.actualSize ?? 0),
  );
  return allowScheduling === true && holds(node, "Ready") && holds(node, "Schedulable") && hasRoom;
}

/** Whether a node's replicas must be moved before it goes down, and what makes that or the drain impossible. */
export function planStorage(
  storage: Storage,
  name: string,
  eviction: Eviction,
): { evicts: boolean; refusals: string[] } {
  const { nodes, volumes, replicas, attachments, settings } = storage;
  const others = nodes.filter((node) => node.metadata.name !== name);
  const holders = (volume: Volume, onlyHealthy: boolean): (string | undefined)[] =>
    replicas
      .filter(({ spec }) => spec.volumeName === volume.metadata.name && !spec.failedAt)
      .filter(({ spec }) => !onlyHealthy || spec.healthyAt)
      .map(({ spec }) => spec.nodeID);
  const here = volumes.filter((volume) => holders(volume, false).includes(name));
  const lastHere = here.filter((volume) => {
    const healthy = holders(volume, true);
    return (
      healthy.includes(name) && !others.some((node) => holds(node, "Ready") && healthy.includes(node.metadata.name))
    );
  });
  const policy = settings["node-drain-policy"] ?? "block-if-contains-last-replica";
  // Under block-for-eviction, Longhorn itself evicts on a cordon.
  const byPolicy = policy === "block-for-eviction" || (lastHere.length > 0 && !PERMISSIVE.includes(policy));
  const evicts = here.length > 0 && (eviction === "always" || byPolicy);

  const hasNowhere = (volume: Volume): boolean => {
    const own = volume.spec.replicaSoftAntiAffinity;
    const mayShare = own === "enabled" || (own !== "disabled" && settings["replica-soft-anti-affinity"] === "true");
    const taken = mayShare ? [] : holders(volume, false);
    return !others.some((node) => canTake(node, volume) && !taken.includes(node.metadata.name));
  };
  const cause = lastHere[0] && ` They must move, as it has the last healthy replica of ${describe(lastHere[0])}.`;
  const way =
    eviction === "if-needed"
      ? `With the node-drain-policy ${policy} it blocks the drain. Set that to ${PERMISSIVE[0]}.`
      : "Move its data to another volume.";
  const stuck = (evicts ? here : []).flatMap((volume) => {
    if (volume.spec.dataLocality === "strict-local")
      return `The replica of ${describe(volume)} is strict-local, and cannot move. ${way}`;
    if (!hasNowhere(volume)) return [];
    return `No other node can take the replica of ${describe(volume)}.${cause ?? ""} Add a node with room, or change the replica counts.`;
  });
  const byHand = attachments
    .filter(({ spec }) =>
      Object.values(spec.attachmentTickets ?? {}).some(
        ({ type, nodeID }) => type === "longhorn-api" && nodeID === name,
      ),
    )
    .map(({ spec }) => `Volume ${spec.volume} was attached by hand, and no drain moves it. Detach it.`);
  return { evicts, refusals: [...byHand, ...stuck] };
}
