// The settings that a kubeadm cluster's resources are given, with its defaults filled in and its secrets hidden.
import * as pulumi from "@pulumi/pulumi";
import { type ClusterSpec, hasOwnEncryption } from "../../model/cluster-spec";
import { MIN_MTU } from "../../model/config/fields";
import { rulesOf } from "../../model/config/kubernetes";
import type { HostSettings } from "../../model/host-settings";
import { isControlPlane } from "../../model/machine";
import type { Tree } from "../../model/objects";
import { clusterRequest } from "../../model/releases/requests";
import type { DeepInput } from "../managed";
import type { Defaults } from "../releases";
import { claimVms } from "../upkeep";
import type { KubeadmContext } from "./kubeadm-args";
import { podNetworkSettings } from "./kubeadm-network";
import { protectHostSettings, protectSpec } from "./secrets";

export interface KubeadmSettingsInput {
  spec: { [Key in keyof ClusterSpec]: DeepInput<ClusterSpec[Key]> };
  hostSettings: { [Key in keyof HostSettings]: DeepInput<HostSettings[Key]> };
  podNetwork: pulumi.Input<Tree | undefined>;
}

/** Those that do not wait for a cloud, and so are known at preview. */
export function settingsAsWritten(
  { args, plan, offline }: KubeadmContext,
  { releases, hasSafeDefaults }: Defaults,
): KubeadmSettingsInput {
  const { kubernetes, spec, hostSettings } = plan;
  const hide = args.secretSettings ?? false;
  const controlPlanes = args.nodes.filter(({ role }) => isControlPlane(role));
  const addresses = pulumi.all(controlPlanes.map(({ machine }) => machine.address));
  const localProxy = hostSettings.localProxy && {
    ...hostSettings.localProxy,
    controlPlanes: addresses.apply((all) => all.toSorted()),
  };
  const encryptSecrets = hasSafeDefaults.apply(
    (byDefault) => (kubernetes.encryptSecrets ?? (byDefault && !hasOwnEncryption(spec))) || undefined,
  );
  const podNetwork = releases.apply((known) => podNetworkSettings(kubernetes, known));
  return {
    spec: { ...protectSpec(spec, hide), encryptSecrets },
    hostSettings: { ...protectHostSettings(hostSettings, releases, hide, offline?.sources), localProxy },
    podNetwork: hide && podNetworkSettings(kubernetes, {}) ? pulumi.secret(podNetwork) : podNetwork,
  };
}

export function withCloudFacilities(
  { args: { publicAddress, cloudController }, mtu }: KubeadmContext,
  written: KubeadmSettingsInput,
): KubeadmSettingsInput {
  const hasCloudController = cloudController && (true as const);
  return { ...written, spec: { ...written.spec, mtu, publicAddress, hasCloudController } };
}

/** Tells each VM how to join again after a rebuild, without anything that waits for a VM. */
export function claimKubeadmVms({ args, plan, offline }: KubeadmContext, settings: KubeadmSettingsInput): void {
  const { kubernetes, spec, hostSettings } = plan;
  // A join needs the MTU only to probe with.
  const mtu = typeof args.mtu === "object" ? MIN_MTU : spec.mtu;
  const { used, pinned } = clusterRequest(kubernetes);
  const copiedReleases = used.filter((program) => pinned[program] === undefined);
  const hide = args.secretSettings ?? false;
  claimVms({
    name: spec.name,
    nodes: args.nodes,
    settings: {
      spec: { ...settings.spec, mtu, publicAddress: undefined, encryptSecrets: spec.encryptSecrets },
      hostSettings: protectHostSettings({ ...hostSettings, copiedReleases }, undefined, hide, offline?.sources),
    },
    rules: rulesOf(kubernetes),
    rulesKey: "kubernetes",
    apiTimeoutSeconds: kubernetes.apiTimeoutSeconds,
  });
}
