import * as pulumi from "@pulumi/pulumi";
import { flatten, type GivenSettings } from "../../model/plan/settings";
import { Managed, Packed } from "../managed";
import type { ClusterOutputs } from "./outputs";

/** Comes last: after the cluster, or the machines where there is none, and after what `options` lists. */
export function declareSettings(
  name: string,
  given: GivenSettings,
  { kubeconfig, sshConfig, patching, nodeGroups, installConfig }: ClusterOutputs,
  isProtected: boolean,
  options: pulumi.CustomResourceOptions,
): void {
  const results = pulumi.output<unknown[]>([kubeconfig ?? sshConfig, patching, nodeGroups, installConfig]);
  const inputs = {
    packed: new Packed({ settings: flatten(given) }),
    after: pulumi.unsecret(results.apply(() => true)),
    isProtected: isProtected || undefined,
  };
  new Managed<"Settings", "settings">("Settings", name, inputs, options);
}
