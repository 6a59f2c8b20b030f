// Longhorn's volumes. A replica stops with its node, and takes a while to catch up once that is back.
import type { ApiRequest } from "../../clients/kubernetes/api-server";
import type { StorageNode } from "../../model/longhorn";
import type { Answer } from "./api";
import type { SimulatedCluster } from "./cluster";

export const LONGHORN_API = "/apis/longhorn.io/v1beta2";
const STORAGE_NODES = `${LONGHORN_API}/namespaces/longhorn-system/nodes`;
const REBUILD_MS = 10_000;

interface Replica {
  volume: string;
  node: string;
  /** Infinite while its node is out. */
  healthyFrom: number;
}

export class Longhorn {
  private readonly replicas: Replica[];

  /** `volumes` has the nodes of each volume's replicas. */
  constructor(
    private readonly cluster: SimulatedCluster,
    private readonly volumes: Record<string, string[]>,
  ) {
    this.replicas = Object.entries(volumes).flatMap(([volume, nodes]) =>
      nodes.map((node) => ({ volume, node, healthyFrom: 0 })),
    );
    for (const { metadata } of cluster.api.nodes)
      cluster.api.write(`${STORAGE_NODES}/${metadata.name}`, {
        metadata: { name: metadata.name, namespace: "longhorn-system" },
        spec: { allowScheduling: true, evictionRequested: false },
      });
  }

  /** Brings the replicas up to date with their nodes, and returns the volumes that have no healthy one. */
  lostVolumes(): string[] {
    for (const replica of this.replicas) {
      if (!this.serves(replica.node)) replica.healthyFrom = Infinity;
      else if (replica.healthyFrom === Infinity) replica.healthyFrom = this.cluster.now + REBUILD_MS;
    }
    return Object.keys(this.volumes).filter((volume) => !this.replicasOf(volume).some((each) => this.isHealthy(each)));
  }

  answer(request: ApiRequest, pathname: string): Answer {
    this.moveEvictedReplicas();
    this.lostVolumes();
    this.reportNodes();
    const kind = pathname.slice(LONGHORN_API.length + 1);
    if (kind === "nodes") return { items: this.nodes };
    if (kind === "volumes") return { items: Object.keys(this.volumes).map((name) => this.volumeObject(name)) };
    if (kind === "replicas") return { items: this.replicas.map((replica) => this.replicaObject(replica)) };
    return this.cluster.api.answer(request, pathname);
  }

  private get nodes(): StorageNode[] {
    return this.cluster.api.list<StorageNode>(STORAGE_NODES);
  }

  private serves(name: string): boolean {
    const { cluster } = this;
    const host = cluster.hosts.get(name);
    return host !== undefined && cluster.isReady(host) && !cluster.workloads.drained.has(name);
  }

  private replicasOf(volume: string): Replica[] {
    return this.replicas.filter((replica) => replica.volume === volume);
  }

  private isHealthy({ healthyFrom }: Replica): boolean {
    return this.cluster.now >= healthyFrom;
  }

  private moveEvictedReplicas(): void {
    const evicted = this.nodes.filter(({ spec }) => spec.evictionRequested).map(({ metadata }) => metadata.name);
    for (const replica of this.replicas.filter(({ node }) => evicted.includes(node))) {
      const taken = this.replicasOf(replica.volume).map(({ node }) => node);
      const target = this.nodes.find(
        ({ metadata, spec }) => spec.allowScheduling && this.serves(metadata.name) && !taken.includes(metadata.name),
      );
      replica.node = target?.metadata.name ?? replica.node;
    }
  }

  private reportNodes(): void {
    for (const node of this.nodes) {
      const { name } = node.metadata;
      const status = this.serves(name) ? "True" : "False";
      const here = this.replicas.filter((replica) => replica.node === name);
      node.status = {
        conditions: ["Ready", "Schedulable"].map((type) => ({ type, status })),
        diskStatus: { disk: { scheduledReplica: Object.fromEntries(here.map(({ volume }) => [volume, 1])) } },
      };
    }
  }

  private volumeObject(name: string): object {
    const robustness = this.replicasOf(name).every((replica) => this.isHealthy(replica)) ? "healthy" : "degraded";
    return { metadata: { name }, spec: {}, status: { state: "attached", robustness } };
  }

  private replicaObject(replica: Replica): object {
    const health = this.isHealthy(replica) ? { healthyAt: "earlier" } : { failedAt: "earlier" };
    return {
      metadata: { name: `${replica.volume}-${replica.node}` },
      spec: { nodeID: replica.node, volumeName: replica.volume, ...health },
    };
  }
}
