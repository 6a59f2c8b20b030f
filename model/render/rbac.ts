import type { KubernetesObject } from "../kubernetes-objects";

const RBAC = "rbac.authorization.k8s.io";

export const READ = "get list watch";

/** A service account in kube-system with a cluster role. A grant is `"GROUP: RESOURCE..."` with its verbs. */
export function accountWith(name: string, grants: Record<string, string>): KubernetesObject[] {
  const rules = Object.entries(grants).map(([what, verbs]) => {
    const [group = "", resources = ""] = what.split(": ");
    return { apiGroups: [group === "core" ? "" : group], resources: resources.split(" "), verbs: verbs.split(" ") };
  });
  const account = { name, namespace: "kube-system" };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: account },
    { apiVersion: `${RBAC}/v1`, kind: "ClusterRole", metadata: { name }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", ...account }],
    },
  ];
}

/** A Deployment or DaemonSet in kube-system. */
export function workload(
  kind: string,
  name: string,
  pod: object,
  annotations?: Record<string, string>,
): KubernetesObject {
  const labels = { "app.kubernetes.io/name": name };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec: pod } };
  return { apiVersion: "apps/v1", kind, metadata: { name, namespace: "kube-system" }, spec };
}
