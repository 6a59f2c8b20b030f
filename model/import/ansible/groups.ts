import { isControlPlane, type Role, runsWorkloads } from "../../machine";

const CONTROL = /^(kube_master|kube_control_plane|k8s_control_?planes?|servers?|masters?|control_?planes?)$/;
const WORKER = /^(kube_node|k8s_workers?|agents?|workers?|nodes?)$/;
const WITHOUT_ROLE = /^(all|ungrouped|etcd|bastion|k8s_cluster|k3s_cluster)$/;

export const plain = (group: string): string => group.toLowerCase().replaceAll("-", "_");

export function roleOfGroup(group: string, roles: Record<string, Role> = {}): Role | undefined {
  const [, chosen] = Object.entries(roles).find(([name]) => plain(name) === plain(group)) ?? [];
  return chosen ?? (CONTROL.test(plain(group)) ? "control-plane" : WORKER.test(plain(group)) ? "worker" : undefined);
}

/** Whether a group is one of those that are known to say nothing of a role. */
export const needsNoRole = (group: string): boolean => WITHOUT_ROLE.test(plain(group));

/** The one role of a host, from those of its groups. */
export function combinedRole(roles: Role[], controlPlanesWork: boolean): Role {
  const works = roles.some(runsWorkloads);
  if (!roles.some(isControlPlane)) return works ? "worker" : "none";
  return works || controlPlanesWork ? "both" : "control-plane";
}
