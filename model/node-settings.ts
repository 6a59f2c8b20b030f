// All that a cluster's nodes are made from.
import type { ClusterSpec } from "./cluster-spec";
import type { DistributionSpec } from "./distributions/spec";
import type { HostSettings } from "./host-settings";
import type { Tree } from "./objects";
import { withoutKubernetesPins } from "./releases/downloads";

export interface KubeadmSettings {
  spec: ClusterSpec;
  hostSettings: HostSettings;
  /** `calico` or `cilium`, whichever the cluster runs. */
  podNetwork?: Tree;
}

/** For k3s and MicroK8s, which come as one package. */
export interface PackagedSettings {
  spec: DistributionSpec;
}

export type NodeSettings = KubeadmSettings | PackagedSettings;

export type DistributionKind = "kubeadm" | DistributionSpec["distribution"];

export const isKubeadm = (settings: NodeSettings): settings is KubeadmSettings => !("distribution" in settings.spec);

/** The settings for a stop on the way to their own version. */
export function atVersion<Settings extends NodeSettings>(settings: Settings, version: string): Settings {
  if (version === settings.spec.version) return settings;
  const moved = { ...settings, spec: { ...settings.spec, version } };
  if (!isKubeadm(settings)) return moved;
  const sources = withoutKubernetesPins(settings.hostSettings.sources);
  return { ...moved, hostSettings: { ...settings.hostSettings, version, sources } };
}
