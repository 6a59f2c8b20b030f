import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { type MagnumClusterConfig, magnumClusterFields, refuseUnclearCluster } from "../../model/config/magnum";
import { mapValues, valueAt } from "../../model/objects";
import type { ListedGroup } from "../../model/plan/magnum";
import { wholeGib } from "../../model/sizes";
import { Intent } from "../kubernetes/intent";
import { type DeepInput, Managed } from "../managed";
import type { Cloud } from "../openstack/cloud";
import { Network } from "../openstack/network";
import { openstackSdk } from "../sdks";
import { validated } from "../user-errors";

/** Besides these, a stack file's `magnum`, but for `cloud`, `region` and `nodeGroups`. */
export interface ClusterArgs extends z.input<z.ZodObject<typeof magnumClusterFields>> {
  cloud: Cloud;
  /** For a new cluster: its name in Magnum. The resource's name by default. */
  name?: string;
  /** For a new cluster: how many default workers it starts with. 1 by default. A `NodeGroup` resizes them. */
  initialWorkers?: number;
}

const schema = z.strictObject(magnumClusterFields).superRefine(refuseUnclearCluster);
const REASON =
  "Magnum would have to make the cluster anew. Put the old value back, or build a second one in another stack";

/** Magnum cannot change a template that is in use. For these a new one is made, and the cluster is upgraded to it. */
const UPGRADING = ["image", "labels"];
/** The one that every driver takes. */
const TEMPLATE_DEFAULTS = { networkDriver: "calico" };
const TEMPLATE_KEY = "template";

/** Groups are declared after their cluster, so it takes its copy of them when the program first yields. */
const onceDeclared = <Groups extends object>(groups: Groups): Promise<Groups> =>
  Promise.resolve().then(() => ({ ...groups }));

/** A Magnum cluster that is made here, or one that is there already. */
export class Cluster extends pulumi.ComponentResource {
  readonly cloud: Cloud;
  readonly settings: MagnumClusterConfig;
  readonly clusterId: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  /** The admin's credentials, as a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Each `NodeGroup` enters its settings and its servers here. */
  readonly groupSettings: Record<string, object> = {};
  readonly groups: Record<string, DeepInput<ListedGroup>> = {};
  readonly intent: Intent;
  /** Groups wait for it. Its serial rises with each new template. */
  readonly upgrade?: { resource: pulumi.Resource; serial: pulumi.Output<number | undefined> };

  constructor(resourceName: string, args: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const { cloud, name = resourceName, initialWorkers = 1, ...written } = args;
    const settings = validated(resourceName, schema, written);
    super("kubestead:magnum:Cluster", resourceName, {}, options);
    this.cloud = cloud;
    this.settings = settings;

    const { drain, allowUndrained, timeoutSeconds, network, controlPlanes = 1, ...fixed } = settings;
    const { existing, template, existingTemplate, keyPair, labels } = fixed;
    const held = {
      existing,
      keyPair,
      labels,
      controlPlanes,
      region: cloud.selector.region,
      name: existing ?? name,
      network: network !== undefined,
    };
    const holds = {
      ...mapValues(held, (value) => ({ value, reason: REASON })),
      template: { value: template, reason: REASON, mayChange: UPGRADING, defaults: TEMPLATE_DEFAULTS },
      existingTemplate: { value: existingTemplate, reason: REASON, mayChange: true as const },
    };
    const isReleased = cloud.adoption.hasFailed(resourceName) || undefined;
    const guard = new Managed("Guard", resourceName, { holds, isReleased }, { parent: this }, ["holds"]);
    const made = existing === undefined ? this.make(resourceName, name, initialWorkers, guard) : undefined;
    const cluster = made?.clusterId ?? existing ?? "";
    const access = new Managed(
      "MagnumAccess",
      resourceName,
      { cloud: cloud.selector, cluster, timeoutSeconds },
      { parent: this, dependsOn: guard, additionalSecretOutputs: ["kubeconfig"] },
      ["clusterId", "endpoint", "kubeconfig"],
    );
    this.clusterId = access.output("clusterId");
    this.endpoint = access.output("endpoint");
    this.kubeconfig = access.output("kubeconfig");

    const ofTemplate = { [TEMPLATE_KEY]: [existingTemplate, template?.image, template?.labels] };
    const others = onceDeclared(this.groupSettings).then((groups) => ({ ...groups, ...ofTemplate }));
    this.intent = new Intent(resourceName, { nodes: [], others }, this);
    const target = made?.templateId ?? existingTemplate;
    if (target !== undefined) {
      const upgrade = {
        cloud: cloud.selector,
        clusterId: this.clusterId,
        kubeconfig: this.kubeconfig,
        template: target,
        setting: template ? "magnum.template" : "magnum.existingTemplate",
        ownsCluster: existing === undefined,
        drain,
        allowUndrained,
        timeoutSeconds,
      };
      const resource = new Managed("MagnumUpgrade", resourceName, upgrade, { parent: this });
      this.upgrade = { resource, serial: this.intent.serial(TEMPLATE_KEY) };
    }
    const groups = onceDeclared(this.groups) as Promise<Record<string, ListedGroup>>;
    const roster = { clusterId: this.clusterId, groups, drain, allowUndrained };
    new Managed("MagnumRoster", resourceName, roster, { parent: this });
    if (existing === undefined) this.declareLifetime(resourceName);
    this.registerOutputs({});
  }

  /** Pulumi deletes the deepest resources first. The second of these is one deeper than a group, and so goes before any. */
  private declareLifetime(name: string): void {
    const inputs = { clusterId: this.clusterId };
    const first = new Managed("MagnumLifetime", `${name}/1`, inputs, {
      parent: this,
      dependsOn: this.upgrade?.resource,
    });
    new Managed("MagnumLifetime", `${name}/2`, inputs, { parent: this, dependsOn: first });
  }

  private make(
    id: string,
    name: string,
    nodeCount: number,
    guard: Managed<"Guard">,
  ): Record<"clusterId" | "templateId", pulumi.Input<string>> {
    const { cloud, settings } = this;
    const { template, existingTemplate = "", controlPlanes = 1, keyPair, labels, timeoutSeconds } = settings;
    const { ClusterTemplate, Cluster } = openstackSdk().containerinfra;
    // The guard refuses every other edit. What is left is drift, for which the provider would replace the cluster.
    const keeping = (args: object, replacing: string[]): pulumi.CustomResourceOptions => ({
      ignoreChanges: Object.keys(args).filter((key) => !replacing.includes(key)),
      replaceOnChanges: replacing,
    });
    const hasFailed = cloud.adoption.hasFailed(id);
    const child = (args: object, replacing: string[] = []): pulumi.CustomResourceOptions => ({
      ...cloud.optionsUnder(this),
      dependsOn: guard,
      ...(hasFailed ? { replaceOnChanges: ["*"] } : keeping(args, replacing)),
      customTimeouts: { create: `${timeoutSeconds}s`, delete: `${timeoutSeconds}s` },
    });
    const network =
      settings.network &&
      new Network(id, { ...settings.network, cloud, name, holdsCluster: true }, { parent: this, dependsOn: guard });
    const blueprint = template && {
      name,
      coe: "kubernetes",
      image: template.image,
      externalNetworkId: template.externalNetwork,
      labels: template.labels,
      flavor: template.flavor,
      masterFlavor: template.controlPlaneFlavor,
      dnsNameserver: template.dns,
      networkDriver: guard
        .output("holds")
        .apply((holds) => valueAt(holds, ["template", "value", "networkDriver"]) as string),
      volumeDriver: template.volumeDriver,
      floatingIpEnabled: template.floatingIps,
      masterLbEnabled: template.loadBalancer,
      dockerVolumeSize: template.dockerVolume === undefined ? undefined : wholeGib(template.dockerVolume),
    };
    const templateId = blueprint
      ? new ClusterTemplate(id, blueprint, child(blueprint, UPGRADING)).id
      : existingTemplate;
    const lookup = { cloud: cloud.selector, template: existingTemplate };
    const floatingIpEnabled =
      template?.floatingIps ??
      new Managed("MagnumTemplate", id, lookup, { parent: this }, ["floatingIps"]).output("floatingIps");
    const cluster = {
      name,
      masterCount: controlPlanes,
      nodeCount,
      keypair: keyPair,
      labels,
      mergeLabels: true,
      clusterTemplateId: templateId,
      fixedNetwork: network?.networkId,
      fixedSubnet: network?.subnetId,
      floatingIpEnabled,
    };
    const options = { ...child(cluster), deleteBeforeReplace: hasFailed };
    return { clusterId: new Cluster(id, cluster, options).id, templateId };
  }
}
