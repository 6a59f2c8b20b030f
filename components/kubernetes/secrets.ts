import * as pulumi from "@pulumi/pulumi";
import type { ClusterSpec } from "../../model/cluster-spec";
import type { BackupConfig } from "../../model/config/day-two";
import { credentialsIn, type Sources } from "../../model/config/sources";
import type { HostSettings, Runtime } from "../../model/host-settings";
import type { Releases } from "../../model/releases/record";
import { hostPrograms, type HostPrograms } from "../../model/releases/requests";
import { withLateValues } from "../late-values";
import type { DeepInput } from "../managed";

export const secretIf = <Value>(condition: boolean, value: Value): pulumi.Input<Value> =>
  condition && value !== undefined ? (pulumi.secret(value) as pulumi.Output<Value>) : value;

/** Settings that are passed through can hold anything, so they are hidden whole when any of them may be secret. */
export function protectSpec(
  spec: ClusterSpec,
  hide: boolean,
): { [Key in keyof ClusterSpec]: DeepInput<ClusterSpec[Key]> } {
  const { kubeadm, kubelet, kubeProxy } = spec;
  return {
    ...spec,
    kubeadm: secretIf(hide, kubeadm),
    kubelet: secretIf(hide, kubelet),
    kubeProxy: secretIf(hide, kubeProxy),
    admission: secretIf(hide, spec.admission),
  };
}

export const protectBackup = (backup: BackupConfig, clusterName: string): pulumi.Input<BackupConfig> =>
  secretIf(
    backup.passphrase !== undefined,
    withLateValues({ ...backup, s3: backup.s3 && { prefix: clusterName, ...backup.s3 } }),
  ) as pulumi.Input<BackupConfig>;

export const protectSources = (sources: Sources, hide: boolean): pulumi.Input<Sources> =>
  secretIf(hide || credentialsIn(sources).length > 0, withLateValues(sources)) as pulumi.Input<Sources>;

/** Without `releases`, it has those of a new cluster. */
export function protectHostSettings(
  settings: HostSettings,
  releases: pulumi.Output<Releases> | undefined,
  hide: boolean,
  offline?: pulumi.Output<Sources>,
): { [Key in keyof HostSettings]: DeepInput<HostSettings[Key]> } {
  const programs = releases?.apply((known) => hostPrograms(known, settings.containerd.config));
  const chosen = <Key extends keyof HostPrograms>(key: Key): pulumi.Input<HostPrograms[Key]> =>
    programs?.apply((known) => known[key]) ?? settings[key];
  return {
    ...settings,
    sources: offline ?? protectSources(settings.sources, hide),
    containerd: secretIf(hide, chosen("containerd")) as pulumi.Input<Runtime>,
    cniPluginsVersion: chosen("cniPluginsVersion"),
    crictlVersion: chosen("crictlVersion"),
    kubeletFlags: secretIf(hide, settings.kubeletFlags),
    files: secretIf(true, settings.files),
    groups: secretIf(true, settings.groups),
  };
}
