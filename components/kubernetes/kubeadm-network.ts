// The pod network of a kubeadm cluster, and what is expected of it.
import * as pulumi from "@pulumi/pulumi";
import type { ClusterPlan } from "../../model/cluster-plan";
import type { ClusterAccess } from "../../model/machine";
import { mtuChain, type Overlay, whyTooLow } from "../../model/mtu";
import { asksForServingCertificates } from "../../model/node-tuning";
import type { Tree } from "../../model/objects";
import type { Releases } from "../../model/releases/record";
import type { Expectation } from "../../operations/cluster/readiness";
import { PodNetwork } from "../addons/pod-network";
import { providerFor } from "../addons/provider";
import { type DeepInput, Managed } from "../managed";

type Plan = Pick<ClusterPlan, "kubernetes" | "spec">;

export interface FoundedCluster {
  cluster: DeepInput<ClusterAccess>;
  /** The pod network changes after the nodes have, and not beside them. */
  rollout: pulumi.Resource;
  kubeconfig: pulumi.Output<string>;
  mtu: pulumi.Output<number>;
  releases: pulumi.Output<Releases>;
}

/** One that is read from a cloud can be judged only then. */
export function usableMtu(name: string, mtu: pulumi.Input<number>, overlay: Overlay): pulumi.Output<number> {
  return pulumi.output(mtu).apply((value) => {
    const problem = whyTooLow(value, overlay);
    if (problem !== undefined) throw new pulumi.RunError(`${name}: ${problem}.`);
    return value;
  });
}

export function podNetworkSettings({ cni, ...all }: Plan["kubernetes"], releases: Releases): Tree | undefined {
  return cni === "calico" || cni === "cilium" ? { [cni]: { ...all[cni], version: releases[cni] } } : undefined;
}

export function declarePodNetwork(
  name: string,
  { spec: { cni, podCidr }, kubernetes: { calico, cilium } }: Plan,
  { cluster, rollout, kubeconfig, mtu, releases }: FoundedCluster,
  parent: pulumi.Resource,
): pulumi.Resource[] {
  if (cni === "none") return [];
  if (cni === "flannel")
    return [new Managed("PodNetwork", name, { cluster, podCidr, networkMtu: mtu }, { parent, dependsOn: rollout })];
  const provider = providerFor(`${name}/network`, kubeconfig, parent);
  const args = { provider, cni, podCidr, mtu, calico, cilium, version: releases.apply((known) => known[cni]) };
  return [new PodNetwork(name, args, { parent, dependsOn: rollout })];
}

export const expectationOf = ({ spec, kubernetes }: Plan, mtu: pulumi.Output<number>): DeepInput<Expectation> => ({
  cni: spec.cni,
  networkMtu: mtu,
  podMtu: mtu.apply((known) => mtuChain(known, spec).pod ?? undefined),
  serviceCidr: spec.serviceCidr,
  dnsDomain: spec.dnsDomain,
  seconds: kubernetes.timeoutSeconds,
  hasServingCertificates: asksForServingCertificates(kubernetes) || undefined,
  hasOwnNetwork: kubernetes.adopt || undefined,
});
