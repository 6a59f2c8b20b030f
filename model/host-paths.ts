export const CONFIG_FOLDER = "/etc/kubestead";
export const STATE_FOLDER = "/var/lib/kubestead";
export const UNITS = "/etc/systemd/system";
export const PKI_FOLDER = "/etc/kubernetes/pki";

export const HOST_PATHS = {
  /** `FORMAT STAGE NODE CLUSTER`, on one line: whose node the host is, and how far it has come. */
  membership: `${STATE_FOLDER}/membership`,
  /** On control planes, from their joining until they are retired. */
  inService: `${STATE_FOLDER}/in-service`,
  /** On each node of a cluster that others built. It holds `copy` on one that kubestead has made like theirs. */
  adopted: `${STATE_FOLDER}/adopted`,
  /** What such a node has beyond the stack file, as JSON. */
  inheritance: `${STATE_FOLDER}/inheritance.json`,
  /** Its kubelet's whole configuration, from its first change on. */
  kubeletConfig: `${CONFIG_FOLDER}/kubelet.yaml`,
  kubeletCommand: `${UNITS}/kubelet.service.d/zz-kubestead.conf`,
  /** The kubelet has not been restarted since its kubeconfig changed. */
  kubeletIsStale: `${STATE_FOLDER}/kubelet-is-stale`,
  /** On each control plane while the CAs are replaced: the new ones, and how far it has come with them. */
  nextAuthorities: `${STATE_FOLDER}/next-authorities`,
  /** The kubelet has not been restarted since it got certificates from the new CA. */
  kubeletLacksAuthority: `${STATE_FOLDER}/kubelet-lacks-authority`,
  /** The cluster's CA, signed by the one before it. */
  authorityBridge: `${PKI_FOLDER}/ca-bridge.pem`,
  localProxyConfig: `${CONFIG_FOLDER}/api-proxy.cfg`,
  /** The digest of the settings that the host was last prepared with. */
  preparedWith: `${STATE_FOLDER}/prepared-with`,
  kubeadmConfig: `${CONFIG_FOLDER}/kubeadm.yaml`,
  discovery: `${CONFIG_FOLDER}/discovery.conf`,
  patches: `${CONFIG_FOLDER}/patches`,
  kubeletDropIns: `${CONFIG_FOLDER}/kubelet.d`,
  keepalivedConfig: `${CONFIG_FOLDER}/keepalived.conf`,
  kubeadmLog: "/var/log/kubestead-kubeadm.log",
  adminConfig: "/etc/kubernetes/admin.conf",
  containerdConfig: "/etc/containerd/config.toml",
  registryHosts: "/etc/containerd/certs.d",
  containerdSocket: "unix:///run/containerd/containerd.sock",
};

/** On an etcd host, and on the control planes that it serves. `kubeadm reset` would empty kubeadm's own folder. */
export const ETCD_FOLDER = `${CONFIG_FOLDER}/etcd`;

export const ETCD_PATHS = {
  ca: `${ETCD_FOLDER}/ca.crt`,
  /** Only on etcd hosts. */
  caKey: `${ETCD_FOLDER}/ca.key`,
  /** A certificate with its key: a member's, or an API server's. */
  identity: `${ETCD_FOLDER}/identity.pem`,
  /** What etcd needs only until it has data. */
  firstStart: `${ETCD_FOLDER}/first-start.env`,
  /** The name of the image that its programs were taken from. */
  image: `${ETCD_FOLDER}/image`,
  /** The unit that the member last came up with. */
  goodUnit: `${ETCD_FOLDER}/last-good.service`,
  proxyConfig: `${ETCD_FOLDER}/proxy.cfg`,
  data: "/var/lib/etcd",
};

export const ETCD_UNIT = "kubestead-etcd.service";
export const ETCD_PROXY_UNIT = "kubestead-etcd-proxy.service";
export const KEEPALIVED_UNIT = "kubestead-keepalived.service";
export const LOCAL_PROXY_UNIT = "kubestead-api-proxy.service";
