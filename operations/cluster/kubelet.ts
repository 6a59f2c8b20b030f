// A kubelet as the API server reaches it, which is the way of `kubectl logs` and `exec`.
import { type KubernetesApi, nodePath } from "../../clients/kubernetes/api";
import { messageOf } from "../../model/errors";
import type { Tree } from "../../model/objects";

export async function kubeletConfigOf(api: KubernetesApi, name: string): Promise<Tree> {
  return (await api.call<{ kubeletconfig: Tree }>({ method: "GET", path: `${nodePath(name)}/proxy/configz` }))
    .kubeletconfig;
}

export const whyKubeletIsUnreachable = (api: KubernetesApi, name: string): Promise<string | undefined> =>
  kubeletConfigOf(api, name).then(() => undefined, messageOf);
