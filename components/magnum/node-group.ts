import * as pulumi from "@pulumi/pulumi";
import {
  DEFAULT_WORKERS,
  defaultWorkerProblems,
  nodeGroupSchema,
  type NodeGroupSettings,
} from "../../model/config/magnum";
import { ongoingSettings } from "../../model/magnum/node-group";
import { Managed } from "../managed";
import { validated } from "../user-errors";
import type { Cluster } from "./cluster";

/** Besides these, the settings of a group under a stack file's `magnum.nodeGroups`. */
export interface NodeGroupArgs extends NodeGroupSettings {
  cluster: Cluster;
  /** Its name in Magnum. The resource's name by default. `default-worker` is the cluster's own group. */
  name?: string;
}

export interface NodeGroupSummary {
  /** In Magnum. After a rebuild it ends in that number. */
  name: string;
  count: number;
  suspended: boolean;
  servers: { name: string; id: string; address: string }[];
  serverIds: string[];
  /** As Magnum has them: floating IPs, where nodes have those. */
  addresses: string[];
  stackId: string;
  labelsAdded: Record<string, string>;
  labelsSkipped: Record<string, string>;
  /** With the cluster's values. */
  labelsOverridden: Record<string, string>;
}

/** A group of like workers. It is resized, suspended and resumed in place. */
export class NodeGroup extends pulumi.ComponentResource {
  readonly summary: pulumi.Output<NodeGroupSummary>;

  constructor(resourceName: string, args: NodeGroupArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, name: base = resourceName, ...written } = args;
    const wanted = validated(resourceName, nodeGroupSchema, written);
    const [problem] = base === DEFAULT_WORKERS ? defaultWorkerProblems(wanted) : [];
    if (problem !== undefined) throw new pulumi.RunError(`${resourceName}.${problem.join(": ")}.`);
    super("kubestead:magnum:NodeGroup", resourceName, {}, options);

    // A rebuild is another resource, so Pulumi makes it first and deletes the old one last.
    const name = wanted.rebuild === 0 ? base : `${base}-r${wanted.rebuild}`;
    const { drain, allowUndrained, timeoutSeconds, existing } = cluster.settings;
    const key = `group/${name}`;
    cluster.groupSettings[key] = ongoingSettings(wanted);
    const inputs = {
      cloud: cluster.cloud.selector,
      clusterId: cluster.clusterId,
      kubeconfig: cluster.kubeconfig,
      name,
      wanted,
      drain,
      allowUndrained,
      timeoutSeconds,
      owner: `${pulumi.getProject()}/${pulumi.getStack()}`,
      ownsCluster: existing === undefined,
      serial: cluster.intent.serial(key),
      upgradeSerial: cluster.upgrade?.serial,
    };
    this.summary = new Managed(
      "MagnumNodeGroup",
      `${resourceName}/${name}`,
      inputs,
      { parent: this, dependsOn: cluster.upgrade?.resource },
      ["facts"],
    )
      .output("facts")
      .apply(({ uuid, driver, min, max, ...facts }) => ({
        name,
        ...facts,
        serverIds: facts.servers.map(({ id }) => id),
      }));

    // The default workers stay when their entry goes.
    if (base !== DEFAULT_WORKERS) {
      const servers = this.summary.apply((summary) => summary.servers.map((server) => server.name));
      cluster.groups[name] = { key: base, autoscaled: wanted.autoscaled, servers };
    }
    this.registerOutputs({});
  }
}
