// A client certificate from the cluster's own signer. Its key never leaves this machine.
import { randomBytes, X509Certificate } from "node:crypto";
import { newCertificateRequest } from "../../clients/certificates";
import type { KubernetesApi } from "../../clients/kubernetes/api";
import { waitFor } from "../../clients/progress";
import type { KubernetesObject } from "../../model/kubernetes-objects";

const RBAC = "rbac.authorization.k8s.io";
/** Less than `waitFor` takes to report on stdout, where the kubeconfig goes. */
const SIGNING_SECONDS = 25;
export const CERTIFICATE_REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

const binding = (group: string, role: string): KubernetesObject => ({
  apiVersion: `${RBAC}/v1`,
  kind: "ClusterRoleBinding",
  metadata: { name: `${group}:${role}` },
  roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
  subjects: [{ apiGroup: RBAC, kind: "Group", name: group }],
});

/** What Kubernetes' own `view` leaves out, since it belongs to no namespace. */
const CLUSTER_VIEW: KubernetesObject = {
  apiVersion: `${RBAC}/v1`,
  kind: "ClusterRole",
  metadata: { name: "kubestead-cluster-view" },
  rules: [
    {
      apiGroups: ["", "storage.k8s.io"],
      resources: ["nodes", "persistentvolumes", "storageclasses"],
      verbs: ["get", "list", "watch"],
    },
  ],
};

export async function issueLogin(
  api: KubernetesApi,
  { user, readOnly, seconds }: { user: string; readOnly: boolean; seconds: number },
): Promise<{ certificate: string; key: string; expires: Date }> {
  const group = readOnly ? "kubestead:viewers" : "kubestead:admins";
  const rights = readOnly
    ? [CLUSTER_VIEW, binding(group, "view"), binding(group, CLUSTER_VIEW.metadata.name)]
    : [binding(group, "cluster-admin")];
  for (const object of rights) await api.apply(object);

  // With a prefix, so that it gets no rights that were given to another user of that name.
  const { request, key } = await newCertificateRequest(`CN=kubestead:${user},O=${group}`);
  const name = `kubestead-login-${randomBytes(5).toString("hex")}`;
  const path = `${CERTIFICATE_REQUESTS}/${name}`;
  const spec = {
    request: btoa(request),
    signerName: "kubernetes.io/kube-apiserver-client",
    usages: ["client auth"],
    expirationSeconds: seconds,
  };
  await api.apply({
    apiVersion: "certificates.k8s.io/v1",
    kind: "CertificateSigningRequest",
    metadata: { name },
    spec,
  });
  try {
    await api.patch(`${path}/approval`, {
      status: { conditions: [{ type: "Approved", status: "True", reason: "KubesteadKubeconfig" }] },
    });
    let certificate = "";
    await waitFor(user, "the cluster to sign the certificate", SIGNING_SECONDS, async () => {
      certificate = atob((await api.find<{ status?: { certificate?: string } }>(path))?.status?.certificate ?? "");
      return certificate === "" ? "its controller manager has not" : undefined;
    });
    return { certificate, key, expires: new Date(new X509Certificate(certificate).validTo) };
  } finally {
    await api.delete(path);
  }
}
