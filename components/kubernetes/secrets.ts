import * as pulumi from "@pulumi/pulumi";
import type { ClusterSpec } from "../../model/cluster-spec";
import { credentialsIn, type Sources } from "../../model/config/sources";
import type { HostSettings } from "../../model/host-settings";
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
  };
}

export const protectSources = (sources: Sources, hide: boolean): pulumi.Input<Sources> =>
  secretIf(hide || credentialsIn(sources).length > 0, sources);

export function protectHostSettings(
  settings: HostSettings,
  hide: boolean,
  offline?: pulumi.Output<Sources>,
): DeepInput<HostSettings> {
  const { sources, containerd } = settings;
  return {
    ...settings,
    sources: offline ?? protectSources(sources, hide),
    containerd: secretIf(hide, containerd),
  };
}
