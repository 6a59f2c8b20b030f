import * as pulumi from "@pulumi/pulumi";
import { builtInAddons } from "../../model/addons/built-in";
import { withKubeletFolder } from "../../model/addons/longhorn";
import { longhornManifest } from "../../model/addons/needs";
import type { ClusterDns } from "../../model/addons/node-local-dns";
import { addonsSchema, type AddonSettings } from "../../model/config/addons";
import type { Available } from "../../model/releases/record";
import { addonsRequest } from "../../model/releases/requests";
import { secretIf } from "../kubernetes/secrets";
import type { BundledCharts } from "../offline/bundled-charts";
import { declareReleases } from "../releases";
import { kubernetesSdk } from "../sdks";
import { validated } from "../user-errors";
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
      available,
      bundled,
      ...written
    }: AddonsArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const addons = validated(name, addonsSchema, written);
    if (addons.nodeLocalDns && dns === undefined) throw new pulumi.RunError(`${name}: nodeLocalDns needs \`dns\`.`);
    super("kubestead:addons:Addons", name, {}, options);
    const { yaml, helm } = kubernetesSdk();
    const child = { parent: this, provider };

    const request = addonsRequest(addons, kubernetesVersion);
    const objects = declareReleases(name, { request, available }, this, provider).apply((releases) =>
      builtInAddons(addons, releases, dns),
    );
    const base: pulumi.Resource[] = Object.keys(builtInAddons(addons, {}, dns)).map(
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
    const manifests = Object.entries(addons.manifests).map(
      ([key, file]) => new yaml.v2.ConfigFile(`${name}/manifests/${key}`, { file }, { ...child, dependsOn: base }),
    );
    for (const [key, { namespace, values, ...named }] of Object.entries(addons.charts)) {
      const source = bundled?.sourceOf(key, named) ?? pulumi.output(named);
      const args = {
        chart: source.apply(({ chart }) => chart),
        version: source.apply(({ version }) => version) as pulumi.Output<string>,
        repositoryOpts: source.apply(({ repository: repo }) =>
          repo === undefined ? undefined : { repo },
        ) as pulumi.Output<object>,
        name: key,
        namespace,
        values: secretIf(secretSettings, values ?? {}),
      };
      const transforms = bundled && [bundled.warningOfImages(key, this)];
      new helm.v4.Chart(`${name}/charts/${key}`, args, { ...child, dependsOn: [...base, ...manifests], transforms });
    }
    this.registerOutputs({});
  }
}
