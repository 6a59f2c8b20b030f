import { isTree, type Tree, valueAt } from "../objects";

/** Longhorn looks for a process named kubelet or k3s to find this folder, and MicroK8s's is named kubelite. */
export const MICROK8S_KUBELET_FOLDER = "/var/snap/microk8s/common/var/lib/kubelet";

const VARIABLE = "KUBELET_ROOT_DIR";

/** One object of Longhorn's manifest. A folder that the manifest names itself stays. */
export function withKubeletFolder(object: Tree, folder: string | undefined): Tree {
  const isDeployer =
    object.kind === "Deployment" && valueAt(object, ["metadata", "name"]) === "longhorn-driver-deployer";
  if (folder === undefined || !isDeployer) return object;
  const copy = structuredClone(object);
  const containers = valueAt(copy, ["spec", "template", "spec", "containers"]);
  for (const container of (Array.isArray(containers) ? containers : []).filter(isTree)) {
    const variables = (container.env ?? []) as { name: string }[];
    if (!variables.some(({ name }) => name === VARIABLE))
      container.env = [...variables, { name: VARIABLE, value: folder }];
  }
  return copy;
}
