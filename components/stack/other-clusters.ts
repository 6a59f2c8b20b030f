// Stacks on `hosts` whose cluster kubeadm does not build.
import type * as pulumi from "@pulumi/pulumi";
import { hostPackagesOf, hostPortsOf } from "../../model/addons/needs";
import { K3sCluster, MicroK8sCluster } from "../kubernetes/distribution-cluster";
import { ExistingCluster } from "../kubernetes/existing-cluster";
import { listMachines } from "../listing";
import { declareHooks } from "./hooks";
import { declareNode, isNode, machinesWith, poolsOf } from "./kubeadm";
import { declareMachines, type MachineLayout } from "./machines";
import type { ClusterOutputs } from "./outputs";

/** Undefined for any other stack. */
export function declareOtherCluster(
  name: string,
  layout: MachineLayout,
  secretSettings: boolean,
  parent: pulumi.Resource,
): ClusterOutputs | undefined {
  const { name: clusterName, k3s, microk8s, existing, sources, patching, addons, hooks } = layout.config;
  if ((k3s ?? microk8s ?? existing) === undefined) return undefined;
  const { placed } = declareMachines(name, layout, { parent });
  const nodes = placed.filter(isNode).map((each) => declareNode(name, each, parent));
  const args = {
    clusterName,
    nodes,
    otherMachines: machinesWith("none", placed),
    sources,
    patching,
    secretSettings,
    packages: hostPackagesOf(addons),
    ports: hostPortsOf(addons),
  };
  const options = {
    parent,
    dependsOn: declareHooks(`${name}/after-machines`, hooks?.afterMachines, listMachines(placed), { parent }),
  };

  if (existing !== undefined) {
    const cluster = new ExistingCluster(name, { ...args, existing }, options);
    return { ...cluster.listing, patching: cluster.patching };
  }
  const cluster = k3s
    ? new K3sCluster(name, { ...args, k3s, poolOf: poolsOf(layout.nodes) }, options)
    : microk8s && new MicroK8sCluster(name, { ...args, microk8s }, options);
  return (
    cluster && {
      ...cluster.listing,
      kubeconfig: cluster.kubeconfig,
      endpoint: cluster.endpoint,
      patching: cluster.patching,
    }
  );
}
