import type * as pulumi from "@pulumi/pulumi";
import { hostPackagesOf, hostPortsOf, kubeletFor } from "../../model/addons/needs";
import { planCluster } from "../../model/cluster-plan";
import type { Layout } from "../../model/layout/layout";
import { needsOf } from "../../model/layout/offline";
import type { PlannedNode } from "../../model/layout/planned-node";
import { isNodeRole, type Role } from "../../model/machine";
import type { KubeadmClusterArgs } from "../kubernetes/kubeadm-args";
import { KubeadmCluster } from "../kubernetes/kubeadm-cluster";
import type { NodeDescription } from "../kubernetes/nodes";
import { listMachines } from "../listing";
import type { MachineArgs } from "../machine";
import { AirGap } from "../offline/air-gap";
import { declareHooks } from "./hooks";
import { declareMachines, type MachineLayout, type Placed } from "./machines";
import type { ClusterOutputs } from "./outputs";
import { declareConsoleLogins } from "./passwords";

type KubeadmSettings = Pick<KubeadmClusterArgs, "kubernetes" | "sources"> & { clusterName: string; mtu?: number };

/** What a stack has whatever its machines are. */
export interface Shared extends Pick<ClusterOutputs, "passwords"> {
  secretSettings: boolean;
  airGap?: AirGap;
}

export const isNode = ({ role }: PlannedNode): boolean => isNodeRole(role);

export const poolsOf = (nodes: PlannedNode[]): Record<string, string> =>
  Object.fromEntries(nodes.flatMap(({ name, pool }) => (pool === undefined ? [] : [[name, pool]])));

export const machinesWith = (role: Role, placed: Placed[]): Record<string, MachineArgs> =>
  Object.fromEntries(placed.filter((each) => each.role === role).map(({ name, machine }) => [name, machine]));

function kubeadmSettings({
  config: { name, kubernetes, sources, addons },
  endpoint,
  mtu,
}: MachineLayout): KubeadmSettings | undefined {
  if (kubernetes === undefined || endpoint === undefined) return undefined;
  // A backend may have chosen the address.
  const { host, port, routerId, localProxy } = endpoint;
  const byAddress = routerId === undefined ? { host, port } : { ...kubernetes.endpoint, virtualIp: host };
  const chosen = localProxy ? kubernetes.endpoint : byAddress;
  return {
    clusterName: name,
    kubernetes: { ...kubernetes, endpoint: chosen, kubelet: kubeletFor(addons, kubernetes.kubelet) },
    sources,
    mtu: mtu.network ?? undefined,
  };
}

/** No component: a resource for each node would make the first `up` grow with the square of their number. */
export const describeNode = ({ name, role, labels, taints, machine }: Placed): NodeDescription => ({
  nodeName: name,
  role,
  machine,
  marks: { labels, taints },
});

export function declareAirGap(name: string, { config, nodes }: Layout, parent: pulumi.Resource): AirGap | undefined {
  const { offline, sources, name: clusterName } = config;
  const needs = needsOf(config);
  const addresses = Object.fromEntries(nodes.map((node) => [node.name, node.address]));
  return offline && needs && new AirGap(name, { clusterName, offline, needs, sources, addresses }, { parent });
}

/** A stack's machines, and the kubeadm cluster on them if it has `kubernetes`. */
export function declareKubeadm(
  name: string,
  layout: MachineLayout,
  { secretSettings, airGap, passwords = {} }: Shared,
  parent: pulumi.Resource,
): ClusterOutputs {
  const kubeadm = kubeadmSettings(layout);
  const plan = kubeadm && planCluster(kubeadm, layout.nodes);
  const { placed, bastion, facilities, outputs } = declareMachines(name, layout, { parent, cluster: plan, airGap });

  const otherMachines = { ...machinesWith("none", placed), ...bastion };
  const { patching, addons, hooks } = layout.config;
  const dependsOn = declareHooks(
    `${name}/after-machines`,
    hooks?.afterMachines,
    { ...outputs, ...listMachines(placed) },
    { parent },
  );
  const nodes = kubeadm ? placed.filter(isNode).map(describeNode) : [];
  const cluster =
    kubeadm &&
    new KubeadmCluster(
      name,
      {
        ...kubeadm,
        ...facilities,
        secretSettings,
        nodes,
        etcdHosts: machinesWith("etcd", placed),
        poolOf: poolsOf(layout.nodes),
        otherMachines,
        patching,
        packages: hostPackagesOf(addons),
        ports: hostPortsOf(addons),
        offline: airGap,
      },
      { parent, dependsOn },
    );
  const logins = { settings: layout.config.passwords ?? {}, values: passwords };
  declareConsoleLogins(name, logins, { machines: placed, trust: cluster?.trust }, parent);
  return {
    ...outputs,
    kubeconfig: cluster?.kubeconfig,
    endpoint: cluster?.endpoint,
    mirror: airGap?.access,
    patching: cluster?.patching,
    ...listMachines(placed, cluster?.trust),
  };
}
