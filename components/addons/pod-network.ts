import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { adaptCalico, calicoManifest, ciliumValues } from "../../model/addons/pod-networks";
import { calicoSchema, ciliumSchema } from "../../model/config/addons";
import { UNRECORDED } from "../../model/releases/table";
import { kubernetesSdk } from "../sdks";
import { validated } from "../user-errors";
import { type KubernetesProvider, retaining } from "./provider";

export interface PodNetworkArgs {
  provider: KubernetesProvider;
  cni: "calico" | "cilium";
  podCidr: string;
  /** The network's, and not the pods'. */
  mtu: pulumi.Input<number>;
  /** As `kubernetes.calico` and `kubernetes.cilium` in a stack file. */
  calico?: z.input<typeof calicoSchema>;
  cilium?: z.input<typeof ciliumSchema>;
  /** Takes the place of the `version` in those, and may come from a resource. */
  version?: pulumi.Input<string | undefined>;
}

/** Calico or Cilium. It does not wait for its pods, and it stays until the cluster goes. */
export class PodNetwork extends pulumi.ComponentResource {
  constructor(
    name: string,
    { provider, cni, podCidr, mtu, ...args }: PodNetworkArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const calico = validated(name, calicoSchema, args.calico ?? {});
    const cilium = validated(name, ciliumSchema, args.cilium ?? {});
    super("kubestead:addons:PodNetwork", name, {}, options);
    const { yaml, helm } = kubernetesSdk();
    const facts = pulumi.output(mtu).apply((networkMtu) => ({ podCidr, networkMtu }));
    const child = { parent: this, provider };
    const named = args.version ?? (cni === "calico" ? calico.version : cilium.version);
    // Nothing here knows what the cluster runs already, so this default cannot move.
    const version = pulumi.output(named).apply((known) => known ?? UNRECORDED[cni]);
    if (named === undefined && (cni === "calico" ? calico.manifest : cilium.chart) === undefined)
      void pulumi.log.warn(`It has no version, and so stays at ${UNRECORDED[cni]}. Give it ${cni}.version.`, this);

    if (cni === "calico") {
      // A transform takes no Output, so the MTU is noted on the way to the file's name, which it comes after.
      let known = { podCidr, networkMtu: 0 };
      const file = pulumi.all([facts, version]).apply(([values, release]) => {
        known = values;
        return calicoManifest({ ...calico, version: release });
      });
      new yaml.v2.ConfigFile(
        name,
        { file, skipAwait: true },
        { ...child, transforms: [retaining((object) => adaptCalico(object, known))] },
      );
    } else {
      const { chart } = cilium;
      const source =
        chart === undefined
          ? { chart: "cilium", version, repositoryOpts: { repo: "https://helm.cilium.io" } }
          : { chart };
      const values = facts.apply((known) => ciliumValues(cilium, known));
      new helm.v4.Chart(
        name,
        { ...source, name: "cilium", namespace: "kube-system", values, skipAwait: true },
        { ...child, transforms: [retaining()] },
      );
    }
    this.registerOutputs({});
  }
}
