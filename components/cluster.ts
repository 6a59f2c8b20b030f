import * as pulumi from "@pulumi/pulumi";
import { type ClusterSettings, CONFIG_KEY } from "../model/config/cluster";
import type { KubernetesConfig } from "../model/config/kubernetes";
import { ConfigError } from "../model/errors";
import { type Layout, planLayout } from "../model/layout/layout";
import type { PlannedNode } from "../model/layout/planned-node";
import { KubeadmCluster } from "./kubernetes/kubeadm-cluster";
import { type ClusterNode, ControlPlaneNode, WorkerNode } from "./kubernetes/nodes";
import type { Listing } from "./listing";
import type { MachineArgs } from "./machine";
import { reportingMistakes } from "./user-errors";

export interface ClusterArgs {
  /** What a stack file has under `kubestead:cluster`. */
  settings: ClusterSettings;
  /** Set when `settings` came from a secret. See `KubeadmClusterArgs.secretSettings`. */
  secretSettings?: boolean;
}

function plan(settings: ClusterSettings): Extract<Layout, { backend: "hosts" }> & { kubernetes: KubernetesConfig } {
  const layout = planLayout(settings);
  const { kubernetes } = layout.config;
  if (layout.backend === "hosts" && kubernetes !== undefined) return { ...layout, kubernetes };
  throw new ConfigError([
    { path: ["libvirt"], message: "can be planned with `kubestead check`, but not built. Use hosts" },
  ]);
}

/** Everything that a stack file describes. */
export class Cluster extends pulumi.ComponentResource implements Listing {
  /** The admin's credentials, as a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  readonly nodes: Listing["nodes"];
  readonly ansibleInventory: Listing["ansibleInventory"];
  readonly sshConfig: Listing["sshConfig"];

  constructor(name: string, { settings, secretSettings }: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const { config, kubernetes, nodes: hosts, mtu } = reportingMistakes([CONFIG_KEY], () => plan(settings));
    super("kubestead:index:Cluster", name, {}, options);

    const nodes = hosts.map((host) => this.node(name, host, { address: host.address, ssh: host.ssh }));
    const args = {
      clusterName: config.name,
      kubernetes,
      sources: config.sources,
      mtu: mtu.network,
      nodes,
      secretSettings,
    };
    const cluster = new KubeadmCluster(name, args, { parent: this });
    this.kubeconfig = cluster.kubeconfig;
    this.endpoint = cluster.endpoint;
    this.nodes = cluster.nodes;
    this.ansibleInventory = cluster.ansibleInventory;
    this.sshConfig = cluster.sshConfig;
    this.registerOutputs({});
  }

  private node(prefix: string, { name, role, labels, taints }: PlannedNode, machine: MachineArgs): ClusterNode {
    const args = { nodeName: name, machine, labels, taints };
    if (role === "worker") return new WorkerNode(`${prefix}/${name}`, args, { parent: this });
    return new ControlPlaneNode(`${prefix}/${name}`, { ...args, runsWorkloads: role === "both" }, { parent: this });
  }
}
