import * as pulumi from "@pulumi/pulumi";
import { builtInAddons } from "../../model/addons/built-in";
import { withKubeletFolder } from "../../model/addons/longhorn";
import { addressPool } from "../../model/addons/metallb";
import { longhornManifest, metalLbManifest } from "../../model/addons/needs";
import type { ClusterDns } from "../../model/addons/node-local-dns";
import { inOrder } from "../../model/addons/order";
import { addonsSchema, type AddonSettings } from "../../model/config/addons";
import type { Available } from "../../model/releases/record";
import { addonsRequest } from "../../model/releases/requests";
import type { BundledCharts } from "../offline/bundled-charts";
import { declareDefaults } from "../releases";
import { kubernetesSdk } from "../sdks";
import { validated } from "../user-errors";
import { declareChart } from "./chart";
import { type KubernetesProvider, retaining } from "./provider";

/** Besides these, a stack file's `addons`. */
export interface AddonsArgs extends AddonSettings {
  /** Such as a cluster's `provider`. */
  provider: KubernetesProvider;
  /** Encrypts the charts' values in the state. */
  secretSettings?: boolean;
  /** The cluster's. Add-ons that have no `version` move to the newest defaults when its minor rises. */
  kubernetesVersion?: string;
  /** The kubelet's root folder, where Longhorn cannot find it by itself, as on MicroK8s. */
  kubeletFolder?: string;
  /** The cluster's DNS, which `nodeLocalDns` needs. */
  dns?: ClusterDns;
  /** The cluster's `rotation.certificateAuthorities`. metrics-server restarts when it rises. */
  authorityRevision?: number;
  /** Offline: the releases that the nodes can pull. An add-on that has no `version` gets one of these. */
  available?: pulumi.Input<Available | undefined>;
  /** Offline: the bundle's charts. A stack file's `offline` has them. */
  bundled?: BundledCharts;
}

/** What runs on a cluster: ready-made add-ons, then your manifests, then your charts. */
export class Addons extends pulumi.ComponentResource {
  constructor(
    name: string,
    {
      provider,
      secretSettings = false,
      kubernetesVersion,
      kubeletFolder,
      dns,
      authorityRevision,
      available,
      bundled,
      ...written
    }: AddonsArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const addons = validated(name, addonsSchema, written);
    if (addons.nodeLocalDns && dns === undefined) throw new pulumi.RunError(`${name}: nodeLocalDns needs \`dns\`.`);
    super("kubestead:addons:Addons", name, {}, options);
    const { yaml } = kubernetesSdk();
    const child = { parent: this, provider };

    const request = addonsRequest(addons, kubernetesVersion);
    const objects = declareDefaults(name, { request, available }, this, provider).releases.apply((releases) =>
      builtInAddons(addons, releases, { dns, authorityRevision }),
    );
    const base: pulumi.Resource[] = Object.keys(builtInAddons(addons, {}, { dns })).map(
      (key) => new yaml.v2.ConfigGroup(`${name}/${key}`, { objs: objects.apply((all) => all[key] ?? []) }, child),
    );
    // Deleting its definitions would delete every volume.
    if (addons.longhorn)
      base.push(
        new yaml.v2.ConfigFile(
          `${name}/longhorn`,
          { file: longhornManifest(addons.longhorn) },
          { ...child, transforms: [retaining((object) => withKubeletFolder(object, kubeletFolder))] },
        ),
      );
    if (addons.metalLb) {
      const controller = new yaml.v2.ConfigFile(`${name}/metallb`, { file: metalLbManifest(addons.metalLb) }, child);
      const objs = addressPool(addons.metalLb.addresses);
      base.push(new yaml.v2.ConfigGroup(`${name}/metallb-pool`, { objs }, { ...child, dependsOn: controller }));
    }
    const declared = new Map<string, pulumi.Resource>();
    for (const { kind, name: key, after } of inOrder(addons)) {
      const dependsOn = [...base, ...after.flatMap((part) => declared.get(`${part.kind}/${part.name}`) ?? [])];
      const chart = kind === "charts" ? addons.charts[key] : undefined;
      const fullName = `${name}/${kind}/${key}`;
      const resource = chart
        ? declareChart(fullName, key, chart, { secretSettings, bundled }, { ...child, dependsOn })
        : new yaml.v2.ConfigFile(fullName, { file: addons.manifests[key] ?? "" }, { ...child, dependsOn });
      declared.set(`${kind}/${key}`, resource);
    }
    this.registerOutputs({});
  }
}
