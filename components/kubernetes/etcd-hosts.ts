// etcd on hosts of its own.
import * as pulumi from "@pulumi/pulumi";
import { type KubernetesConfig, rulesOf } from "../../model/config/kubernetes";
import { extraArgsOf } from "../../model/render/kubeadm";
import type { EtcdInputs } from "../../providers/etcd";
import { type DeepInput, Managed, Packed } from "../managed";
import type { Intent } from "./intent";
import { secretIf } from "./secrets";

type Shared = "cluster" | "hosts" | "settings";

const flagsOf = ({ kubeadm }: KubernetesConfig): Record<string, string> =>
  extraArgsOf(kubeadm.cluster, "etcd", "local");

/** For the cluster's `Intent`. */
export const trackedOfEtcd = (kubernetes: KubernetesConfig, names: string[]): Record<string, unknown> =>
  names.length === 0 ? {} : { "etcd-members": names, "etcd-flags": flagsOf(kubernetes) };

export interface EtcdHostsArgs {
  kubernetes: KubernetesConfig;
  names: string[];
  intent: Intent;
  hide: boolean;
  shared: { [Key in Shared]: DeepInput<EtcdInputs[Key]> };
}

/** `kubeadm init` must depend on it. */
export function declareEtcd(
  name: string,
  { kubernetes, names, intent, hide, shared }: EtcdHostsArgs,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource[] {
  if (names.length === 0) return [];
  const inputs = {
    names,
    extraFlags: secretIf(hide, flagsOf(kubernetes)),
    renewBeforeDays: kubernetes.renewBeforeDays,
    // Secret only to keep `preview --diff` short.
    rules: pulumi.secret(rulesOf(kubernetes)),
    membersEdit: intent.serial("etcd-members"),
    flagsEdit: intent.serial("etcd-flags"),
    packed: new Packed(shared),
  };
  return [new Managed<"Etcd", Shared>("Etcd", name, inputs, options)];
}
