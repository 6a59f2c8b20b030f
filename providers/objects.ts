import { ClusterLink } from "../clients/kubernetes/cluster-link";
import type { KubernetesObject } from "../model/kubernetes-objects";
import type { ClusterAccess } from "../model/machine";
import type { Provider } from "./provider";

export interface ObjectsInputs {
  cluster: ClusterAccess;
  objects: KubernetesObject[];
}

const idOf = ({ kind, metadata }: KubernetesObject): string => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;

async function install({ cluster, objects }: ObjectsInputs, before: KubernetesObject[] = []): Promise<object> {
  const { api } = ClusterLink.to(cluster);
  const kept = new Set(objects.map(idOf));
  for (const object of objects) {
    // A StorageClass cannot be edited. Its volumes do not mind when it is made again.
    if (object.kind === "StorageClass" && before.length > 0) await api.delete(object);
    await api.apply(object);
  }
  for (const object of before.filter((each) => !kept.has(idOf(each)))) await api.delete(object);
  return {};
}

/** Objects that the nodes need in order to work. It has no `delete`, since they go with the cluster. */
export const objects: Provider<ObjectsInputs> = {
  compared: (inputs) => inputs.objects,
  id: () => "objects",
  create: (inputs) => install(inputs),
  update: (before, after) => install(after, before.objects),
};
