import * as pulumi from "@pulumi/pulumi";
import type { ClusterPlan } from "../../model/cluster-plan";
import { formatProblem } from "../../model/errors";
import type { Layout } from "../../model/layout/layout";
import { libvirtWarnings } from "../../model/layout/libvirt";
import type { PlannedNode } from "../../model/layout/planned-node";
import type { CloudFacilities } from "../kubernetes/kubeadm-args";
import { withLateValues } from "../late-values";
import { Fleet as LibvirtFleet } from "../libvirt/fleet";
import type { MachineArgs } from "../machine";
import type { AirGap } from "../offline/air-gap";
import { Fleet as NovaFleet } from "../openstack/fleet";
import type { Network } from "../openstack/network";
import type { ClusterOutputs } from "./outputs";

export type MachineLayout = Extract<Layout, { backend: "hosts" | "libvirt" | "openstack" }>;
export type Placed = PlannedNode & { machine: MachineArgs };

export interface Machines {
  placed: Placed[];
  /** By its name. */
  bastion?: Record<string, MachineArgs>;
  facilities?: CloudFacilities;
  outputs: Pick<ClusterOutputs, "sshPrivateKey" | "network">;
}

export interface Surroundings {
  parent: pulumi.Resource;
  cluster?: ClusterPlan;
  airGap?: AirGap;
}

export const networkOutput = ({ networkId: id, subnetId, mtu }: Network): ClusterOutputs["network"] =>
  pulumi.output({ id, subnetId, mtu });

/** Makes or names a stack's machines, on whichever backend it has. */
export function declareMachines(
  name: string,
  layout: MachineLayout,
  { parent, cluster, airGap }: Surroundings,
): Machines {
  const { config } = layout;
  if (layout.backend === "hosts")
    return {
      placed: layout.nodes.map((host) => ({
        ...host,
        machine: withLateValues({
          address: host.address,
          secondAddress: host.secondAddress,
          ssh: host.ssh,
        }) as MachineArgs,
      })),
      outputs: {},
    };

  if (layout.backend === "libvirt") {
    for (const warning of libvirtWarnings(layout)) void pulumi.log.warn(formatProblem(warning), parent);
    const offline = airGap && config.offline && { airGap, ...config.offline };
    const fleet = new LibvirtFleet(
      name,
      { clusterName: config.name, plan: layout, pools: config.pools, offline },
      { parent },
    );
    return {
      placed: fleet.machines.map(({ vm, machine }) => ({ ...vm, machine })),
      outputs: { sshPrivateKey: fleet.privateKey },
    };
  }
  const args = { config, plan: layout, cluster };
  const { machines, bastion, facilities, key, network } = new NovaFleet(name, args, {
    parent,
    dependsOn: airGap?.checked,
  });
  const placed = machines.map(({ vm, machine }) => ({ ...vm, machine }));
  return { placed, bastion, facilities, outputs: { sshPrivateKey: key.privateKey, network: networkOutput(network) } };
}
