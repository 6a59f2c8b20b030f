// What a host's own firewall must let in for its node to work.
import { type Addressed, addressesOf, cidrsIn, familyOf, isAddress } from "./addresses";
import type { MirrorSpec } from "./bundle/mirror";
import type { ClusterSpec } from "./cluster-spec";
import { CRITICAL_FLAGS, valuesOf } from "./distributions/k3s-flags";
import type { DistributionSpec } from "./distributions/spec";
import { apiServerPort } from "./endpoint";
import { type Cni, VXLAN_PORTS } from "./mtu";

export type Port = `${number}/${"tcp" | "udp"}`;

/** `all` is any packet for the host itself, and `pods` is that and all that it forwards. */
export type Traffic = Port | "vrrp" | "all" | "pods";

export interface Opening {
  /** An address, a network, or `OPERATOR`. */
  from: string;
  traffic: Traffic;
}

/** Stands for the address from which SSH came when a host first got this opening. */
export const OPERATOR = "operator";

/** It names no node, so it stays the same as they come and go. */
export interface FirewallPolicy {
  betweenNodes: Traffic[];
  betweenControlPlanes: Traffic[];
  apiPort: number;
  /** Who may reach the API besides the nodes. */
  apiFrom: string[];
  podCidrs: string[];
}

export interface FirewallPeer extends Addressed {
  controlPlane: boolean;
  isEtcd?: true;
}

const KUBELET = "10250/tcp";
const ETCD: Traffic[] = ["2379/tcp", "2380/tcp"];

/** What each pod network sends between nodes. Of the user's own nothing is known, so all may pass. */
const POD_NETWORK_TRAFFIC: Record<Cni, Traffic[]> = {
  flannel: [`${VXLAN_PORTS.flannel}/udp`],
  calico: [`${VXLAN_PORTS.calico}/udp`],
  cilium: [`${VXLAN_PORTS.cilium}/udp`, "4240/tcp"],
  none: ["all"],
};

const K3S_BACKENDS: Record<string, Traffic[]> = {
  vxlan: POD_NETWORK_TRAFFIC.flannel,
  "wireguard-native": ["51820/udp"],
  "host-gw": [],
};

/** k3s's default where the nodes have no IPv4. */
const K3S_IPV6_PODS = "fd00:42::/56";

export function kubeadmPolicy(spec: ClusterSpec, apiFrom = [OPERATOR], more: Traffic[] = []): FirewallPolicy {
  const { host, routerId, localProxy } = spec.endpoint;
  const balancer = localProxy ? localProxy.outside?.host : routerId === undefined && host;
  return {
    betweenNodes: [KUBELET, ...POD_NETWORK_TRAFFIC[spec.cni], ...more],
    betweenControlPlanes: [...(spec.hasEtcdHosts ? [] : ETCD), ...(routerId === undefined ? [] : ["vrrp" as const])],
    apiPort: apiServerPort(spec),
    apiFrom: [...apiFrom, ...(balancer && isAddress(balancer) ? [balancer] : [])],
    podCidrs: cidrsIn(spec.podCidr),
  };
}

export function packagedPolicy(
  { distribution, k3s, isIpv6Only }: Pick<DistributionSpec, "distribution" | "k3s"> & { isIpv6Only?: boolean },
  apiFrom = [OPERATOR],
  more: Traffic[] = [],
): FirewallPolicy {
  if (distribution === "microk8s")
    return {
      // Its agent, and dqlite.
      betweenNodes: [KUBELET, "25000/tcp", ...POD_NETWORK_TRAFFIC.calico, ...more],
      betweenControlPlanes: ["19001/tcp"],
      apiPort: 16443,
      apiFrom,
      podCidrs: ["10.1.0.0/16"],
    };
  const flag = (name: string): string[] => {
    const given = valuesOf(k3s?.server ?? {}, name);
    return given.length > 0 ? given : [CRITICAL_FLAGS[name] ?? ""];
  };
  const registry: Traffic[] = flag("embedded-registry").includes("true") ? ["5001/tcp"] : [];
  const balancer = k3s?.endpoint;
  const hasOwnRanges = valuesOf(k3s?.server ?? {}, "cluster-cidr").length > 0;
  const podCidrs = isIpv6Only && !hasOwnRanges ? [K3S_IPV6_PODS] : flag("cluster-cidr");
  const backend = flag("flannel-backend").join();
  const hasSecondTunnel = backend === "wireguard-native" && podCidrs.some((cidr) => familyOf(cidr) === "IPv6");
  const tunnels: Traffic[] = [
    ...(K3S_BACKENDS[backend] ?? ["all"]),
    ...(hasSecondTunnel ? ["51821/udp" as const] : []),
  ];
  return {
    betweenNodes: [KUBELET, ...tunnels, ...registry, ...more],
    betweenControlPlanes: [...ETCD, ...(k3s?.virtualIp === undefined ? [] : ["vrrp" as const])],
    apiPort: Number(flag("https-listen-port")[0]) || 6443,
    apiFrom: [...apiFrom, ...(balancer && isAddress(balancer) ? [balancer] : [])],
    podCidrs,
  };
}

const each = (sources: string[], traffic: Traffic[]): Opening[] =>
  [...new Set(sources)].flatMap((from) => traffic.map((one) => ({ from, traffic: one })));

function etcdOpenings(others: FirewallPeer[]): Opening[] {
  const addresses = (key: "isEtcd" | "controlPlane"): string[] =>
    others.filter((peer) => peer[key]).map(({ address }) => address);
  return [...each(addresses("isEtcd"), ETCD), ...each(addresses("controlPlane"), ["2379/tcp"])];
}

/** `nodes` may have this one among them. */
export function openingsOf(node: FirewallPeer, nodes: FirewallPeer[], policy: FirewallPolicy): Opening[] {
  const others = nodes.filter(({ address }) => address !== node.address);
  if (node.isEtcd) return etcdOpenings(others);
  const peers = others.filter(({ isEtcd }) => !isEtcd);
  const addresses = peers.flatMap(addressesOf);
  const ofEveryNode = [...each(policy.podCidrs, ["pods"]), ...each(addresses, policy.betweenNodes)];
  if (!node.controlPlane) return ofEveryNode;
  const controlPlanes = peers.filter(({ controlPlane }) => controlPlane).map(({ address }) => address);
  return [
    ...ofEveryNode,
    ...each([...addresses, ...policy.apiFrom], [`${policy.apiPort}/tcp`]),
    ...each(controlPlanes, policy.betweenControlPlanes),
  ];
}

export function mirrorOpenings({ address, port, services }: MirrorSpec, machines: string[]): Opening[] {
  const byService: Record<MirrorSpec["services"][number], Traffic[]> = {
    registry: [`${port}/tcp`],
    apt: [`${port}/tcp`],
    files: [`${port}/tcp`],
    ntp: ["123/udp"],
    dns: ["53/udp", "53/tcp"],
  };
  const clients = machines.filter((other) => other !== address);
  return each(clients, [...new Set(services.flatMap((service) => byService[service]))]);
}
