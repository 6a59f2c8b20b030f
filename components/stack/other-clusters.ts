// Stacks whose cluster kubeadm does not build.
import type * as pulumi from "@pulumi/pulumi";
import { hostPackagesOf, hostPortsOf } from "../../model/addons/needs";
import type { K3sConfig } from "../../model/config/distributions";
import type { Endpoint } from "../../model/endpoint";
import { K3sCluster, MicroK8sCluster } from "../kubernetes/distribution-cluster";
import { ExistingCluster } from "../kubernetes/existing-cluster";
import { listMachines } from "../listing";
import { declareHooks } from "./hooks";
import { describeNode, isNode, machinesWith, poolsOf, type Shared } from "./kubeadm";
import { declareMachines, type MachineLayout } from "./machines";
import type { ClusterOutputs } from "./outputs";
import { declareConsoleLogins } from "./passwords";

/** A backend may have chosen the address. */
function withEndpoint(k3s: K3sConfig, endpoint: Endpoint | undefined): K3sConfig {
  if (endpoint === undefined) return k3s;
  return endpoint.routerId === undefined ? { ...k3s, endpoint: endpoint.host } : { ...k3s, virtualIp: endpoint.host };
}

/** Undefined for any other stack. */
export function declareOtherCluster(
  name: string,
  layout: MachineLayout,
  { secretSettings, airGap, passwords = {} }: Shared,
  parent: pulumi.Resource,
): ClusterOutputs | undefined {
  const { name: clusterName, k3s, microk8s, existing, sources, patching, addons, hooks } = layout.config;
  if ((k3s ?? microk8s ?? existing) === undefined) return undefined;
  const { placed, bastion, facilities, outputs } = declareMachines(name, layout, { parent, airGap });
  const nodes = placed.filter(isNode).map(describeNode);
  const args = {
    clusterName,
    nodes,
    otherMachines: { ...machinesWith("none", placed), ...bastion },
    sources,
    patching,
    secretSettings,
    packages: hostPackagesOf(addons),
    ports: hostPortsOf(addons),
  };
  const options = {
    parent,
    dependsOn: declareHooks(
      `${name}/after-machines`,
      hooks?.afterMachines,
      { ...outputs, ...listMachines(placed) },
      { parent },
    ),
  };

  if (existing !== undefined) {
    const cluster = new ExistingCluster(name, { ...args, existing }, options);
    return { ...cluster.listing, patching: cluster.patching };
  }
  const ofK3s = { poolOf: poolsOf(layout.nodes), publicAddress: facilities?.publicAddress, offline: airGap };
  const cluster = k3s
    ? new K3sCluster(name, { ...args, ...ofK3s, k3s: withEndpoint(k3s, layout.endpoint) }, options)
    : microk8s && new MicroK8sCluster(name, { ...args, microk8s }, options);
  if (cluster === undefined) return undefined;
  const { listing, kubeconfig, endpoint, mirror, trust } = cluster;
  declareConsoleLogins(
    name,
    { settings: layout.config.passwords ?? {}, values: passwords },
    { machines: placed, trust },
    parent,
  );
  return { ...outputs, ...listing, kubeconfig, endpoint, mirror, patching: cluster.patching };
}
