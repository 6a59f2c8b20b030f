import { isControlPlane, type Role, runsWorkloads } from "../../machine";
import type { Inventory } from "./inventory";

const CONTROL = /^(kube_master|kube_control_plane|k8s_control_?planes?|servers?|masters?|control_?planes?)$/;
const WORKER = /^(kube_node|k8s_workers?|agents?|workers?|nodes?)$/;
const KUBESPRAYS = /^kube_(master|control_plane|node)$/;
const WITHOUT_ROLE = /^(all|ungrouped|etcd|bastion|k8s_cluster|k3s_cluster)$/;

export const plain = (group: string): string => group.toLowerCase().replaceAll("-", "_");

/** Beside Kubespray's groups, a general name such as `servers` says nothing of Kubernetes. */
export function rolesOfGroups(groups: string[], roles: Record<string, Role> = {}): Map<string, Role> {
  const isKubespray = groups.some((group) => KUBESPRAYS.test(plain(group)));
  function roleOf(name: string): Role | undefined {
    const [, chosen] = Object.entries(roles).find(([group]) => plain(group) === name) ?? [];
    if (chosen !== undefined || (isKubespray && !KUBESPRAYS.test(name))) return chosen;
    if (CONTROL.test(name)) return "control-plane";
    return WORKER.test(name) ? "worker" : undefined;
  }
  return new Map(
    groups.flatMap((group) => [roleOf(plain(group))].flatMap((role) => (role ? [[group, role] as const] : []))),
  );
}

/** Kubespray makes this group as it runs, and its group_vars then apply. */
export function addImpliedGroups(inventory: Inventory): Inventory {
  const groups = [...inventory.groups.keys()];
  if (groups.some((group) => plain(group) === "k8s_cluster")) return inventory;
  for (const group of groups.filter((each) => KUBESPRAYS.test(plain(each)))) inventory.addChild("k8s_cluster", group);
  return inventory;
}

/** Whether a group is one of those that are known to say nothing of a role. */
export const needsNoRole = (group: string): boolean => WITHOUT_ROLE.test(plain(group));

/** The one role of a host, from those of its groups. */
export function combinedRole(roles: Role[], controlPlanesWork: boolean): Role {
  const works = roles.some(runsWorkloads);
  if (!roles.some(isControlPlane)) {
    if (works) return "worker";
    return roles.includes("etcd") ? "etcd" : "none";
  }
  return works || controlPlanesWork ? "both" : "control-plane";
}
