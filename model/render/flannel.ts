import { cidrOfFamily, familiesIn } from "../addresses";
import type { KubernetesObject } from "../kubernetes-objects";
import { overheadOf, VXLAN_OVERHEAD } from "../mtu";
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

const DAEMON = ["/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr"];

/** On the host's network the pod's addresses are the node's, so the tunnels take those and not the first that they find. */
function daemonStart(podCidr: string): { command: string[]; variable: Tree } {
  const families = familiesIn(podCidr);
  if (families.length === 1)
    return { command: [...DAEMON, "--iface=$(POD_IP)"], variable: fromField("POD_IP", "status.podIP") };
  const inOrder = ["${POD_IPS%,*}", "${POD_IPS#*,}"];
  const [ipv4, ipv6] = families[0] === "IPv4" ? inOrder : inOrder.toReversed();
  return {
    command: ["/bin/sh", "-c", `exec ${DAEMON.join(" ")} --iface=${ipv4} --public-ipv6=${ipv6}`],
    variable: fromField("POD_IPS", "status.podIPs"),
  };
}

const podOf = ({ command, variable }: ReturnType<typeof daemonStart>): Tree => ({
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
      command,
      env: [
        fromField("POD_NAME", "metadata.name"),
        fromField("POD_NAMESPACE", "metadata.namespace"),
        variable,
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
});

function networkOf(podCidr: string, networkMtu: number): Tree {
  const ipv4 = cidrOfFamily(podCidr, "IPv4");
  const ipv6 = cidrOfFamily(podCidr, "IPv6");
  // flannel itself takes off what a tunnel in IPv4 needs, whatever the family.
  const MTU = networkMtu - overheadOf({ cni: "flannel", podCidr }) + VXLAN_OVERHEAD.IPv4;
  return {
    ...(ipv4 === undefined ? { EnableIPv4: false } : { Network: ipv4 }),
    ...(ipv6 !== undefined && { EnableIPv6: true, IPv6Network: ipv6 }),
    Backend: { Type: "vxlan", MTU },
  };
}

export function flannelObjects(podCidr: string, networkMtu: number): KubernetesObject[] {
  const named = (name: string): KubernetesObject["metadata"] => ({ name, namespace: FLANNEL_NAMESPACE, labels });
  const network = networkOf(podCidr, networkMtu);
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
      spec: {
        selector: { matchLabels: { app: "flannel" } },
        template: { metadata: { labels }, spec: podOf(daemonStart(podCidr)) },
      },
    },
  ];
}
