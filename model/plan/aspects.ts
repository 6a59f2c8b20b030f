// The settings that are rolled out to running nodes, and what each costs. A setting that is not here costs no node anything.
import type { DistributionKind } from "../node-settings";
import type { Loss, PlannedNode } from "./plan";

export type AspectName =
  | "version"
  | "runtime"
  | "kubelet"
  | "controlPlane"
  | "agent"
  | "runtimeEnvironment"
  | "host"
  | "kubeProxy"
  | "podNetwork"
  | "etcd"
  | "encryptionKey"
  | "authorities"
  | "endpoint"
  | "localProxy"
  | OwnAspectName
  | `${OwnAspectName}/${string}`;

/** Those that each node has for itself. */
export type OwnAspectName = "ownFlags" | "ownRuntime" | "ownHost";

/** Settings that are applied in the same way. The names are stored, on Nodes and in the state. */
export interface Aspect {
  name: AspectName;
  /** As in a stack file, with all that is below them. A setting belongs to the aspect that names it most closely. */
  settings: string[];
  /** With "each", every node has settings of its own, and `aspectsOf` gives an aspect for each. */
  on: "all" | "controlPlanes" | "workers" | "each" | { node: string };
  loss: Loss;
  effect: string;
  /** Those of its settings that may well be in no pod's manifest, and then restart nothing. */
  mayRestartNothing?: RegExp;
  /** It restarts the API server of a control plane. */
  restartsApi?: boolean;
  /** It can break DNS, the runtime or the pod network, so a new pod is tried on the first node that gets it. */
  isProbed?: boolean;
  /** Kubernetes itself replaces the pods of a DaemonSet. */
  isDaemonSet?: boolean;
  /** It takes the nodes in turn several times, by what their hosts have, and apart from the other aspects. */
  hasOwnRolls?: boolean;
}

export const AUTHORITIES_SETTING = "kubernetes.rotation.certificateAuthorities";

const upgrade = (setting: string): Aspect => ({
  name: "version",
  settings: [setting],
  on: "all",
  loss: "pods",
  effect: "Kubernetes is upgraded",
  restartsApi: true,
  isProbed: true,
});

const ofGroups = (...keys: string[]): string[] =>
  keys.flatMap((key) => [`kubernetes.pools.*.${key}`, `kubernetes.nodes.*.${key}`]);

export const ASPECTS: Record<DistributionKind, Aspect[]> = {
  kubeadm: [
    upgrade("kubernetes.version"),
    {
      name: "runtime",
      settings: ["kubernetes.containerd"],
      on: "all",
      loss: "pods",
      effect: "containerd and the kubelet restart",
      isProbed: true,
    },
    {
      name: "kubelet",
      settings: [
        "kubernetes.kubelet",
        "kubernetes.hardening",
        "kubernetes.kubeletFlags",
        "kubernetes.kubeadm.patches.kubeletconfiguration*",
      ],
      on: "all",
      loss: "pods",
      effect: "the kubelet restarts",
      isProbed: true,
    },
    {
      name: "controlPlane",
      settings: [
        "kubernetes.kubeadm.cluster",
        "kubernetes.kubeadm.patches",
        "kubernetes.encryptSecrets",
        "kubernetes.auditLog",
        "kubernetes.oidc",
        "kubernetes.admission",
      ],
      on: "controlPlanes",
      loss: "services",
      effect: "the control plane's pods restart",
      mayRestartNothing: /\.cluster\.(dns\b|certificateValidityPeriod|apiServer\.certSANs)|corednsdeployment/,
      restartsApi: true,
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.proxy", "sources.caCertificate"],
      // An adopted cluster's containerd may be one that reads a mirror's login at each pull.
      mayRestartNothing: /^sources\.registries/,
      on: "all",
      loss: "services",
      effect: "containerd restarts",
      isProbed: true,
    },
    {
      name: "host",
      settings: [
        "kubernetes.sysctls",
        "kubernetes.kernelModules",
        "kubernetes.packages",
        "kubernetes.files",
        "kubernetes.swap",
        "kubernetes.cniPluginsVersion",
        "sources.registries",
        "sources.ntp",
        "sources.dns",
        "sources.checksums",
      ],
      on: "all",
      loss: "nothing",
      effect: "the host's files are rewritten",
      isProbed: true,
    },
    {
      name: "ownRuntime",
      settings: ofGroups("kubelet", "kubeletFlags", "containerd"),
      on: "each",
      loss: "pods",
      effect: "the kubelet restarts, and containerd if its settings differ",
      isProbed: true,
    },
    {
      name: "ownHost",
      settings: ofGroups("sysctls", "kernelModules", "packages", "files"),
      on: "each",
      loss: "nothing",
      effect: "the host's files are rewritten",
      isProbed: true,
    },
    {
      name: "etcd",
      settings: ["kubernetes.moveEtcdToPods"],
      on: "controlPlanes",
      loss: "services",
      effect: "after a backup, its member of etcd moves from the host's service into a static pod",
      restartsApi: true,
    },
    {
      name: "encryptionKey",
      settings: ["kubernetes.rotation.encryptionKey"],
      on: "controlPlanes",
      loss: "services",
      effect: "its API server restarts three times, while the Secrets get a new key",
      restartsApi: true,
      hasOwnRolls: true,
    },
    {
      name: "authorities",
      settings: [AUTHORITIES_SETTING],
      on: "all",
      loss: "services",
      effect: "it comes to trust only the new CAs, so its kubelet and any control plane's pods restart",
      restartsApi: true,
      hasOwnRolls: true,
    },
    {
      name: "endpoint",
      settings: ["kubernetes.endpoint.localProxy"],
      on: "all",
      loss: "services",
      effect: "it gets a proxy for the API, and the kubelet and kube-proxy restart to use that",
    },
    {
      name: "localProxy",
      settings: [],
      on: "all",
      loss: "nothing",
      effect: "its proxy gets the new list of control planes",
    },
    {
      name: "kubeProxy",
      settings: ["kubernetes.kubeProxy", "kubernetes.kubeadm.patches.kubeproxydaemonset*"],
      on: "all",
      loss: "services",
      effect: "kube-proxy restarts",
      isDaemonSet: true,
    },
    {
      name: "podNetwork",
      settings: ["kubernetes.calico", "kubernetes.cilium"],
      on: "all",
      loss: "services",
      effect: "the pod network's agent restarts",
      isDaemonSet: true,
    },
  ],
  k3s: [
    upgrade("k3s.version"),
    {
      name: "controlPlane",
      settings: ["k3s.server", "k3s.endpoint", "k3s.virtualIp", "k3s.routerId"],
      on: "controlPlanes",
      loss: "services",
      effect: "k3s restarts",
      isProbed: true,
      restartsApi: true,
    },
    { name: "agent", settings: ["k3s.agent"], on: "workers", loss: "services", effect: "k3s restarts", isProbed: true },
    {
      name: "ownFlags",
      settings: ["k3s.pools", "k3s.nodes"],
      on: "each",
      loss: "services",
      effect: "k3s restarts",
      isProbed: true,
      restartsApi: true,
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.registries", "sources.caCertificate", "sources.proxy"],
      on: "all",
      loss: "services",
      effect: "k3s restarts",
      isProbed: true,
      restartsApi: true,
    },
  ],
  microk8s: [
    upgrade("microk8s.channel"),
    {
      name: "host",
      settings: ["sources.registries", "sources.caCertificate"],
      on: "all",
      loss: "nothing",
      effect: "the host's files are rewritten",
      isProbed: true,
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.proxy"],
      on: "all",
      loss: "services",
      effect: "containerd restarts",
      isProbed: true,
    },
  ],
};

export const aspectsOf = (distribution: DistributionKind, nodes: string[]): Aspect[] =>
  ASPECTS[distribution].flatMap((aspect) =>
    aspect.on === "each"
      ? nodes.map((node): Aspect => ({ ...aspect, name: `${aspect.name as OwnAspectName}/${node}`, on: { node } }))
      : aspect,
  );

export function appliesTo({ on }: Aspect, { node, controlPlane }: PlannedNode): boolean {
  if (typeof on === "object") return on.node === node;
  return on === "all" || controlPlane === (on === "controlPlanes");
}

export const covers = (setting: string, path: string): boolean =>
  setting.endsWith("*") ? path.startsWith(setting.slice(0, -1)) : `${path}.`.startsWith(`${setting}.`);

/** Without the node's name that it may have. */
export const kindOfAspect = (name: AspectName): AspectName => name.replace(/\/.*/, "") as AspectName;

/** The aspect that a setting belongs to. `path` has a dot between its keys. */
export function aspectOf(distribution: DistributionKind, path: string): Aspect | undefined {
  const matches = ASPECTS[distribution].flatMap((aspect) =>
    aspect.settings.filter((setting) => covers(setting, path)).map(({ length }) => ({ aspect, length })),
  );
  return matches.sort((a, b) => b.length - a.length)[0]?.aspect;
}
