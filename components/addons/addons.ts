import * as pulumi from "@pulumi/pulumi";
import { builtInAddons } from "../../model/addons/built-in";
import { longhornManifest } from "../../model/addons/needs";
import { addonsSchema, type AddonSettings } from "../../model/config/addons";
import { secretIf } from "../kubernetes/secrets";
import { kubernetesSdk } from "../sdks";
import { validated } from "../user-errors";
import { type KubernetesProvider, retaining } from "./provider";

/** Besides these, a stack file's `addons`. */
export interface AddonsArgs extends AddonSettings {
  /** Such as a cluster's `provider`. */
  provider: KubernetesProvider;
  /** Encrypts the charts' values in the state. */
  secretSettings?: boolean;
}

/** What runs on a cluster: ready-made add-ons, then your manifests, then your charts. */
export class Addons extends pulumi.ComponentResource {
  constructor(
    name: string,
    { provider, secretSettings = false, ...written }: AddonsArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const addons = validated(name, addonsSchema, written);
    super("kubestead:addons:Addons", name, {}, options);
    const { yaml, helm } = kubernetesSdk();
    const child = { parent: this, provider };

    const base: pulumi.Resource[] = Object.entries(builtInAddons(addons)).map(
      ([key, objs]) => new yaml.v2.ConfigGroup(`${name}/${key}`, { objs }, child),
    );
    // Deleting its definitions would delete every volume.
    if (addons.longhorn)
      base.push(
        new yaml.v2.ConfigFile(
          `${name}/longhorn`,
          { file: longhornManifest(addons.longhorn) },
          { ...child, transforms: [retaining()] },
        ),
      );
    const manifests = Object.entries(addons.manifests).map(
      ([key, file]) => new yaml.v2.ConfigFile(`${name}/manifests/${key}`, { file }, { ...child, dependsOn: base }),
    );
    for (const [key, { repository: repo, values, ...chart }] of Object.entries(addons.charts)) {
      const args = {
        ...chart,
        name: key,
        repositoryOpts: repo === undefined ? undefined : { repo },
        values: secretIf(secretSettings, values ?? {}),
      };
      new helm.v4.Chart(`${name}/charts/${key}`, args, { ...child, dependsOn: [...base, ...manifests] });
    }
    this.registerOutputs({});
  }
}
