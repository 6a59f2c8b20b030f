import type { KubernetesObject } from "../kubernetes-objects";
import type { Tree } from "../objects";

export const FLANNEL_NAMESPACE = "kube-flannel";
const DAEMON_IMAGE = "ghcr.io/flannel-io/flannel:v0.28.11";
const PLUGIN_IMAGE = "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1";

export const FLANNEL_IMAGES = [DAEMON_IMAGE, PLUGIN_IMAGE];

const RBAC = "rbac.authorization.k8s.io";
const labels = { app: "flannel", "k8s-app": "flannel" };
const CONFIG_MAP = "kube-flannel-cfg";

const CNI_CONFIG = {
  name: "cbr0",
  cniVersion: "0.3.1",
  plugins: [
    { type: "flannel", delegate: { hairpinMode: true, isDefaultGateway: true } },
    { type: "portmap", capabilities: { portMappings: true } },
  ],
};

const HOST_PATHS = { run: "/run/flannel", plugins: "/opt/cni/bin", cni: "/etc/cni/net.d", lock: "/run/xtables.lock" };
const MOUNT_PATHS = { ...HOST_PATHS, config: "/etc/kube-flannel" };

const mounts = (...names: (keyof typeof MOUNT_PATHS)[]): Tree[] =>
  names.map((name) => ({ name, mountPath: MOUNT_PATHS[name] }));
const fromField = (name: string, fieldPath: string): Tree => ({ name, valueFrom: { fieldRef: { fieldPath } } });

const POD = {
  hostNetwork: true,
  priorityClassName: "system-node-critical",
  serviceAccountName: "flannel",
  nodeSelector: { "kubernetes.io/os": "linux" },
  // Every taint, or a user's NoExecute would take the network from its own node.
  tolerations: [{ operator: "Exists" }],
  initContainers: [
    {
      name: "install-cni-plugin",
      image: PLUGIN_IMAGE,
      command: ["cp", "-f", "/flannel", "/opt/cni/bin/flannel"],
      volumeMounts: mounts("plugins"),
    },
    {
      name: "install-cni",
      image: DAEMON_IMAGE,
      command: ["/opt/bin/install-conf", "/etc/kube-flannel/cni-conf.json", "/etc/cni/net.d/10-flannel.conflist"],
      volumeMounts: mounts("cni", "config"),
    },
  ],
  containers: [
    {
      name: "kube-flannel",
      image: DAEMON_IMAGE,
      // On the host's network the pod's address is the node's, so the tunnel takes the cluster's NIC and not the first.
      command: ["/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr", "--iface=$(POD_IP)"],
      env: [
        fromField("POD_NAME", "metadata.name"),
        fromField("POD_NAMESPACE", "metadata.namespace"),
        fromField("POD_IP", "status.podIP"),
        { name: "EVENT_QUEUE_DEPTH", value: "5000" },
      ],
      resources: { requests: { cpu: "100m", memory: "50Mi" } },
      securityContext: { capabilities: { add: ["NET_ADMIN", "NET_RAW"] } },
      volumeMounts: mounts("run", "config", "lock"),
    },
  ],
  volumes: [
    { name: "config", configMap: { name: CONFIG_MAP } },
    ...Object.entries(HOST_PATHS).map(([name, path]) => ({
      name,
      hostPath: { path, type: name === "lock" ? "FileOrCreate" : "DirectoryOrCreate" },
    })),
  ],
};

/** `networkMtu` is the nodes' own: flannel takes its 50 bytes off itself. */
export function flannelObjects(podCidr: string, networkMtu: number): KubernetesObject[] {
  const named = (name: string): KubernetesObject["metadata"] => ({ name, namespace: FLANNEL_NAMESPACE, labels });
  const network = { Network: podCidr, Backend: { Type: "vxlan", MTU: networkMtu } };
  return [
    {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: FLANNEL_NAMESPACE, labels: { ...labels, "pod-security.kubernetes.io/enforce": "privileged" } },
    },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: named("flannel") },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRole",
      metadata: { name: "flannel", labels },
      rules: [
        { apiGroups: [""], resources: ["pods"], verbs: ["get"] },
        { apiGroups: [""], resources: ["nodes"], verbs: ["get", "list", "watch"] },
        { apiGroups: [""], resources: ["nodes/status"], verbs: ["patch"] },
      ],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name: "flannel", labels },
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "flannel" },
      subjects: [{ kind: "ServiceAccount", name: "flannel", namespace: FLANNEL_NAMESPACE }],
    },
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: named(CONFIG_MAP),
      data: { "cni-conf.json": JSON.stringify(CNI_CONFIG), "net-conf.json": JSON.stringify(network) },
    },
    {
      apiVersion: "apps/v1",
      kind: "DaemonSet",
      metadata: named("kube-flannel-ds"),
      spec: { selector: { matchLabels: { app: "flannel" } }, template: { metadata: { labels }, spec: POD } },
    },
  ];
}
