import * as pulumi from "@pulumi/pulumi";
import { planCluster } from "../model/cluster-plan";
import { type ClusterSettings, CONFIG_KEY } from "../model/config/cluster";
import { formatProblem } from "../model/errors";
import { type Layout, planLayout } from "../model/layout/layout";
import { libvirtWarnings } from "../model/layout/libvirt";
import { needsOf } from "../model/layout/offline";
import type { PlannedNode } from "../model/layout/planned-node";
import { KubeadmCluster, type KubeadmClusterArgs } from "./kubernetes/kubeadm-cluster";
import { type ClusterNode, ControlPlaneNode, WorkerNode } from "./kubernetes/nodes";
import { Fleet } from "./libvirt/fleet";
import { type Listing, listMachines } from "./listing";
import type { MachineArgs } from "./machine";
import { AirGap, type MirrorAccess } from "./offline/air-gap";
import { reportingMistakes } from "./user-errors";

export interface ClusterArgs {
  /** What a stack file has under `kubestead:cluster`. */
  settings: ClusterSettings;
  /** Set when `settings` came from a secret. See `KubeadmClusterArgs.secretSettings`. */
  secretSettings?: boolean;
}

type Placed = PlannedNode & { machine: MachineArgs };

const isNode = ({ role }: PlannedNode): boolean => role !== "none";

function kubeadmSettings({
  config: { name, kubernetes, sources },
  endpoint,
  mtu,
}: Layout): (Omit<KubeadmClusterArgs, "nodes"> & { clusterName: string }) | undefined {
  if (kubernetes === undefined) return undefined;
  // A backend may have chosen the virtual IP.
  const chosen =
    endpoint?.routerId === undefined ? kubernetes.endpoint : { ...kubernetes.endpoint, virtualIp: endpoint.host };
  return { clusterName: name, kubernetes: { ...kubernetes, endpoint: chosen }, sources, mtu: mtu.network };
}

/** Everything that a stack file describes. */
export class Cluster extends pulumi.ComponentResource implements Listing {
  /** The admin's credentials, as a secret. Absent without `kubernetes`. */
  readonly kubeconfig?: pulumi.Output<string>;
  /** The API's URL. Absent without `kubernetes`. */
  readonly endpoint?: pulumi.Output<string>;
  /** The key to log in to VMs with, as a secret. Absent for existing hosts. */
  readonly sshPrivateKey?: pulumi.Output<string>;
  /** How to push to the offline mirror, as a secret. Absent without one. */
  readonly mirror?: pulumi.Output<MirrorAccess>;
  readonly nodes: Listing["nodes"];
  readonly ansibleInventory: Listing["ansibleInventory"];
  readonly sshConfig: Listing["sshConfig"];

  constructor(
    name: string,
    { settings, secretSettings = false }: ClusterArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const layout = reportingMistakes([CONFIG_KEY], () => planLayout(settings));
    super("kubestead:index:Cluster", name, {}, options);
    const kubeadm = kubeadmSettings(layout);

    const airGap = this.airGap(name, layout);
    this.mirror = airGap?.access;

    let placed: Placed[];
    if (layout.backend === "hosts") {
      placed = layout.nodes.map((host) => ({ ...host, machine: { address: host.address, ssh: host.ssh } }));
    } else {
      for (const warning of libvirtWarnings(layout)) void pulumi.log.warn(formatProblem(warning), this);
      const cluster = kubeadm && planCluster(kubeadm, layout.nodes.filter(isNode));
      const { name: clusterName, offline } = layout.config;
      const fleet = new Fleet(
        name,
        { clusterName, plan: layout, cluster, secretSettings, offline: airGap && offline && { airGap, ...offline } },
        { parent: this },
      );
      placed = fleet.machines.map(({ vm, machine }) => ({ ...vm, machine }));
      this.sshPrivateKey = fleet.privateKey;
    }

    const machines = Object.fromEntries(placed.map((each) => [each.name, each.machine]));
    const supply = airGap && {
      sources: airGap.sources,
      platforms: airGap.platforms,
      checked: airGap.checked,
      serve: (after: pulumi.Resource) => airGap.serve(machines, after),
    };
    const nodes = kubeadm ? placed.filter(isNode).map((each) => this.node(name, each)) : [];
    const cluster =
      kubeadm && new KubeadmCluster(name, { ...kubeadm, secretSettings, nodes }, { parent: this }, supply);
    this.kubeconfig = cluster?.kubeconfig;
    this.endpoint = cluster?.endpoint;
    ({
      nodes: this.nodes,
      ansibleInventory: this.ansibleInventory,
      sshConfig: this.sshConfig,
    } = listMachines(placed, cluster?.trust));
    this.registerOutputs({});
  }

  private airGap(name: string, { config, nodes }: Layout): AirGap | undefined {
    const [{ offline, sources }, needs] = [config, needsOf(config)];
    const addresses = Object.fromEntries(nodes.map((node) => [node.name, node.address]));
    return offline && needs && new AirGap(name, { offline, needs, sources, addresses }, { parent: this });
  }

  private node(prefix: string, { name, role, labels, taints, machine }: Placed): ClusterNode {
    const args = { nodeName: name, machine, labels, taints };
    if (role === "worker") return new WorkerNode(`${prefix}/${name}`, args, { parent: this });
    return new ControlPlaneNode(`${prefix}/${name}`, { ...args, runsWorkloads: role === "both" }, { parent: this });
  }
}
