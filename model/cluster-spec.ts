import type { Family } from "./addresses";
import type { AdmissionConfig, OidcConfig } from "./config/api-access";
import type { AuditLogConfig } from "./config/day-two";
import type { KubernetesConfig } from "./config/kubernetes";
import type { Endpoint } from "./endpoint";
import { isTree, type Tree, valueAt } from "./objects";
import { ETCD_THROUGH_PROXY } from "./render/etcd-hosts";

type FixedSettings =
  "version" | "cni" | "podCidr" | "serviceCidr" | "nodeCidrPrefix" | "nodeCidrPrefixV6" | "dnsDomain";

/** What kubeadm builds a cluster from. */
export interface ClusterSpec extends Pick<KubernetesConfig, FixedSettings | "kubeadm" | "kubelet" | "kubeProxy"> {
  name: string;
  endpoint: Endpoint;
  mtu: number;
  keepSwap: boolean;
  /** Where the API is reached from outside the nodes' network. */
  publicAddress?: string;
  hasCloudController?: true;
  encryptSecrets?: true;
  auditLog?: AuditLogConfig;
  oidc?: OidcConfig;
  admission?: AdmissionConfig;
  /** Each new one replaces the key that encrypts Secrets. */
  keyRevision?: number;
  /** Each higher one replaces the CAs. */
  authorityRevision?: number;
  /** The stack file agrees to etcd's move from a service into static pods. `kubeadm` then has no external etcd. */
  movesEtcd?: true;
  /** etcd runs on hosts of its own, which kubestead looks after. To `kubeadm` it is external. */
  hasEtcdHosts?: true;
  /** An adopted cluster's controller manager has no flag for `nodeCidrPrefix`, and gets none. */
  keepsMaskSize?: boolean;
  /** Its API server has no delay before it stops, and gets none. */
  stopsAtOnce?: boolean;
}

/** The size of each node's share of the pods' addresses in one family. */
export const nodePrefixOf = (spec: Pick<ClusterSpec, "nodeCidrPrefix" | "nodeCidrPrefixV6">, family: Family): number =>
  family === "IPv4" ? spec.nodeCidrPrefix : (spec.nodeCidrPrefixV6 ?? 64);

/** kubeadm takes one layout. A stack file can have both: how etcd runs now, and its settings for after a move. */
function withOneEtcd({ kubeadm, moveEtcdToPods }: KubernetesConfig): KubernetesConfig["kubeadm"] {
  const etcd = kubeadm.cluster?.etcd;
  if (!isTree(etcd) || etcd.external === undefined) return kubeadm;
  const { external, ...others } = etcd;
  const inPods = Object.keys(others).length > 0 ? others : undefined;
  return { ...kubeadm, cluster: { ...kubeadm.cluster, etcd: moveEtcdToPods ? inPods : { external } } };
}

export function clusterSpec(name: string, kubernetes: KubernetesConfig, endpoint: Endpoint, mtu: number): ClusterSpec {
  const { version, cni, podCidr, serviceCidr, nodeCidrPrefix, nodeCidrPrefixV6, dnsDomain, kubelet, kubeProxy } =
    kubernetes;
  const ranges = { podCidr, serviceCidr, nodeCidrPrefix, nodeCidrPrefixV6, dnsDomain };
  return {
    name,
    version,
    cni,
    ...ranges,
    endpoint,
    mtu,
    keepSwap: kubernetes.swap === "keep",
    kubeadm: withOneEtcd(kubernetes),
    kubelet,
    kubeProxy,
    encryptSecrets: kubernetes.encryptSecrets || undefined,
    auditLog: kubernetes.auditLog,
    oidc: kubernetes.oidc,
    admission: kubernetes.admission,
    keyRevision: kubernetes.rotation?.encryptionKey || undefined,
    authorityRevision: kubernetes.rotation?.certificateAuthorities || undefined,
    movesEtcd: kubernetes.moveEtcdToPods || undefined,
  };
}

export const withEtcdHosts = (spec: ClusterSpec): ClusterSpec => ({
  ...spec,
  hasEtcdHosts: true,
  kubeadm: { ...spec.kubeadm, cluster: { ...spec.kubeadm.cluster, etcd: { external: ETCD_THROUGH_PROXY } } },
});

/** The user encrypts Secrets in a way of their own. */
export const hasOwnEncryption = ({ kubeadm }: Pick<ClusterSpec, "kubeadm">): boolean =>
  [valueAt(kubeadm.cluster, ["apiServer", "extraArgs"])]
    .flat()
    .some((each) => valueAt(each, ["name"]) === "encryption-provider-config");

export const proxyPatches = ({ kubeadm }: Pick<ClusterSpec, "kubeadm">): Tree =>
  Object.fromEntries(Object.entries(kubeadm.patches ?? {}).filter(([name]) => name.startsWith("kubeproxydaemonset")));
