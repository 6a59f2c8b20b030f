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
  | "ownFlags"
  | `ownFlags/${string}`;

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
  /** It rewrites the host's programs and files, and so replaces those of an adopted node. */
  rewritesHost?: boolean;
  /** Kubernetes itself replaces the pods of a DaemonSet. */
  isDaemonSet?: boolean;
}

const upgrade = (setting: string): Aspect => ({
  name: "version",
  settings: [setting],
  on: "all",
  loss: "pods",
  effect: "Kubernetes is upgraded",
  restartsApi: true,
  rewritesHost: true,
});

export const ASPECTS: Record<DistributionKind, Aspect[]> = {
  kubeadm: [
    upgrade("kubernetes.version"),
    {
      name: "runtime",
      settings: ["kubernetes.containerd"],
      on: "all",
      loss: "pods",
      effect: "containerd and the kubelet restart",
      rewritesHost: true,
    },
    {
      name: "kubelet",
      settings: ["kubernetes.kubelet", "kubernetes.kubeadm.patches.kubeletconfiguration*"],
      on: "all",
      loss: "pods",
      effect: "the kubelet restarts",
      rewritesHost: true,
    },
    {
      name: "controlPlane",
      settings: [
        "kubernetes.kubeadm.cluster",
        "kubernetes.kubeadm.patches",
        "kubernetes.encryptSecrets",
        "kubernetes.auditLog",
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
      on: "all",
      loss: "services",
      effect: "containerd restarts",
      rewritesHost: true,
    },
    {
      name: "host",
      settings: [
        "kubernetes.sysctls",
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
      rewritesHost: true,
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
      restartsApi: true,
    },
    { name: "agent", settings: ["k3s.agent"], on: "workers", loss: "services", effect: "k3s restarts" },
    {
      name: "ownFlags",
      settings: ["k3s.pools", "k3s.nodes"],
      on: "each",
      loss: "services",
      effect: "k3s restarts",
      restartsApi: true,
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.registries", "sources.caCertificate", "sources.proxy"],
      on: "all",
      loss: "services",
      effect: "k3s restarts",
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
    },
    {
      name: "runtimeEnvironment",
      settings: ["sources.proxy"],
      on: "all",
      loss: "services",
      effect: "containerd restarts",
    },
  ],
};

export const aspectsOf = (distribution: DistributionKind, nodes: string[]): Aspect[] =>
  ASPECTS[distribution].flatMap((aspect) =>
    aspect.on === "each"
      ? nodes.map((node): Aspect => ({ ...aspect, name: `ownFlags/${node}`, on: { node } }))
      : aspect,
  );

export function appliesTo({ on }: Aspect, { node, controlPlane }: PlannedNode): boolean {
  if (typeof on === "object") return on.node === node;
  return on === "all" || controlPlane === (on === "controlPlanes");
}

export const covers = (setting: string, path: string): boolean =>
  setting.endsWith("*") ? path.startsWith(setting.slice(0, -1)) : `${path}.`.startsWith(`${setting}.`);

/** The aspect that a setting belongs to. `path` has a dot between its keys. */
export function aspectOf(distribution: DistributionKind, path: string): Aspect | undefined {
  const matches = ASPECTS[distribution].flatMap((aspect) =>
    aspect.settings.filter((setting) => covers(setting, path)).map(({ length }) => ({ aspect, length })),
  );
  return matches.sort((a, b) => b.length - a.length)[0]?.aspect;
}
