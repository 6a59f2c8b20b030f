// Stands in for Longhorn's manager, after longhorn-manager 1.10: controller/instance_manager_controller.go for the
// drain policies, and controller/volume_controller.go for eviction and faulted volumes. It keeps the real objects, and
// a real disruption budget for each node's instance manager. It stores no data. Its argument is a kubeconfig file.
import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { apiFromKubeconfig } from "../../clients/kubernetes/kubeconfig";
import { isReady, type Node, type Pod } from "../../model/kubernetes-objects";
import { leftOn, type Replica, type StorageNode, type Volume } from "../../model/longhorn";
import { BUSYBOX_IMAGE } from "../build/images";

const namespace = "longhorn-system";
const LONGHORN = `/apis/longhorn.io/v1beta2/namespaces/${namespace}`;
const REBUILD_MS = 4000;
/** On a volume, to keep it from being rebuilt. */
const STUCK = "stand-in/stuck";
const api = apiFromKubeconfig(fs.readFileSync(process.argv[2] ?? "", "utf8"));
const waitingSince = new Map<string, number>();

const write = (path: string, body: object): Promise<unknown> =>
  api.patch(`${LONGHORN}/${path}?fieldValidation=Strict`, body);
const isHealthy = ({ spec }: Replica): boolean => Boolean(spec.healthyAt) && !spec.failedAt;

function hasWaited(key: string): boolean {
  const since = waitingSince.get(key) ?? Date.now();
  waitingSince.set(key, since);
  return Date.now() - since > REBUILD_MS && waitingSince.delete(key);
}

async function keepInstanceManager(node: Node, replicas: Replica[], policy = ""): Promise<void> {
  const here = node.metadata.name;
  const labels = { "longhorn.io/component": "instance-manager", "longhorn.io/node": here };
  const metadata = { name: `instance-manager-${here}`, namespace, labels };
  const spec = { minAvailable: 1, selector: { matchLabels: labels } };
  const budget = { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec };
  const isElsewhere = ({ spec }: Replica): boolean =>
    replicas.some((each) => each.spec.volumeName === spec.volumeName && each.spec.nodeID !== here && isHealthy(each));
  const hasLast = replicas.some((each) => each.spec.nodeID === here && isHealthy(each) && !isElsewhere(each));
  if (node.spec.unschedulable) return hasLast && !/allow/.test(policy) ? undefined : api.delete(budget);
  const containers = [{ name: "manager", image: BUSYBOX_IMAGE, command: ["sleep", "99999"] }];
  await api.apply({
    apiVersion: "v1",
    kind: "Pod",
    metadata,
    spec: {
      nodeName: here,
      containers,
      terminationGracePeriodSeconds: 1,
      volumes: [{ name: "scratch", emptyDir: {} }],
    },
  });
  await api.apply(budget);
}

async function reconcile(): Promise<void> {
  const nodes = await api.list<Node>("/api/v1/nodes");
  const stores = await api.list<StorageNode>(`${LONGHORN}/nodes`);
  const volumes = await api.list<Volume>(`${LONGHORN}/volumes`);
  const replicas = await api.list<Replica>(`${LONGHORN}/replicas`);
  const policy = await api.find<{ value: string }>(`${LONGHORN}/settings/node-drain-policy`);
  const managers = (await api.list<Pod>(`/api/v1/namespaces/${namespace}/pods`))
    .filter(isReady)
    .map(({ spec }) => spec.nodeName);
  const nodeOf = (name?: string): Node | undefined => nodes.find(({ metadata }) => metadata.name === name);

  for (const store of stores) {
    const { name } = store.metadata;
    const node = nodeOf(name);
    if (node !== undefined) await keepInstanceManager(node, replicas, policy?.value);
    const conditions = Object.entries({ Ready: isReady(node), Schedulable: !node?.spec.unschedulable }).map(
      ([type, holds]) => ({ type, status: holds ? "True" : "False" }),
    );
    const scheduledReplica = Object.fromEntries<number | null>([
      ...leftOn(store).map((replica) => [replica, null] as const),
      ...replicas.filter(({ spec }) => spec.nodeID === name).map(({ metadata }) => [metadata.name, 1] as const),
    ]);
    await write(`nodes/${name}/status`, { status: { conditions, diskStatus: { disk: { scheduledReplica } } } });
  }
  for (const {
    metadata: { name, annotations },
    spec: { dataLocality },
    status,
  } of volumes) {
    const own = replicas.filter(({ spec }) => spec.volumeName === name);
    if (status?.robustness === "faulted") continue;
    const isAttached = status?.state === "attached";
    for (const { metadata, spec } of own) {
      const change = (to: object): Promise<unknown> =>
        write(`replicas/${metadata.name}`, { spec: Object.assign(spec, to) });
      const isEvicted = stores.some((store) => store.metadata.name === spec.nodeID && store.spec.evictionRequested);
      const spare = stores.find(
        (store) => store.spec.allowScheduling && !own.some((each) => each.spec.nodeID === store.metadata.name),
      );
      if (isEvicted && spare && dataLocality !== "strict-local" && hasWaited(metadata.name))
        await change({ nodeID: spare.metadata.name });
      else if (isAttached && !managers.includes(spec.nodeID))
        await change({ failedAt: spec.failedAt || new Date().toISOString() });
      else if (spec.failedAt && annotations?.[STUCK] === undefined && hasWaited(metadata.name))
        await change({ failedAt: "" });
    }
    const withLoss = own.some(isHealthy) ? "degraded" : "faulted";
    const robustness = own.every(isHealthy) ? "healthy" : withLoss;
    const isLost = isAttached && robustness === "faulted";
    const next = isLost ? { state: "detached", robustness } : { robustness: isAttached ? robustness : "unknown" };
    await write(`volumes/${name}/status`, { status: next });
  }
}

async function main(): Promise<void> {
  for (;;)
    await reconcile()
      .catch(console.error)
      .then(() => sleep(1000));
}
void main();
