import { type Family, familyOf, singleHost } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import type { OpenStackConfig } from "../config/openstack";
import { packagedPolicy, type Traffic } from "../firewall";
import { type OpenStackPlan, subnetsOf } from "../layout/openstack";
import { type Cni, VXLAN_PORTS } from "../mtu";

/** What a security group lets in. */
export interface IngressRule {
  /** Any, if absent. */
  protocol?: "tcp" | "udp" | "icmp" | "vrrp";
  port?: number;
  lastPort?: number;
  /** A network, or `group` for the group's own members. */
  from: string;
  /** With `group`. IPv4 by default. */
  family?: Family;
}

/** What each pod network sends between nodes. Of the user's own nothing is known, so all may pass. */
const BETWEEN_NODES: Record<Cni, Omit<IngressRule, "from">[]> = {
  flannel: [{ protocol: "udp", port: VXLAN_PORTS.flannel }],
  calico: [{ protocol: "udp", port: VXLAN_PORTS.calico }],
  cilium: [
    { protocol: "udp", port: VXLAN_PORTS.cilium },
    { protocol: "tcp", port: 4240 },
  ],
  none: [{}],
};

export const sshFrom = (networks: string[]): IngressRule[] =>
  networks.map((from) => ({ protocol: "tcp", port: 22, from }));

const fromGroup = (rules: Omit<IngressRule, "from">[], { network }: OpenStackConfig): IngressRule[] =>
  subnetsOf(network).flatMap((cidr) => rules.map((rule) => ({ ...rule, from: "group", family: familyOf(cidr) })));

function ruleFor(traffic: Traffic): Omit<IngressRule, "from"> {
  const [port, protocol] = traffic.split("/");
  return protocol === "tcp" || protocol === "udp" ? { protocol, port: Number(port) } : {};
}

/** Every server of a pool has these. */
export function nodeRules(
  { kubernetes, k3s, offline }: ClusterConfig,
  { openstack, bastionAddress }: OpenStackPlan,
): IngressRule[] {
  const { bastion, allowFrom, openPorts, cloudController, network } = openstack;
  const rules = [...sshFrom(bastion === undefined ? allowFrom : [singleHost(bastionAddress)]), ...openPorts];
  if (kubernetes !== undefined)
    rules.push(
      ...fromGroup(
        [{ protocol: "icmp" }, { protocol: "tcp", port: 10250 }, ...BETWEEN_NODES[kubernetes.cni]],
        openstack,
      ),
    );
  if (k3s !== undefined) {
    const { betweenNodes } = packagedPolicy({
      distribution: "k3s",
      k3s,
      isIpv6Only: familyOf(network.cidr) === "IPv6",
    });
    rules.push(...fromGroup([{ protocol: "icmp" }, ...betweenNodes.map(ruleFor)], openstack));
  }
  if (offline?.mirror !== undefined) {
    const named = [53, 123].map((port) => ({ protocol: "udp" as const, port }));
    rules.push(
      ...fromGroup([{ protocol: "tcp", port: offline.port }, { protocol: "tcp", port: 53 }, ...named], openstack),
    );
    // The bastion is patched from the mirror too.
    if (bastion !== undefined) rules.push({ protocol: "tcp", port: offline.port, from: singleHost(bastionAddress) });
  }
  if (cloudController === undefined || cloudController.loadBalancers === false) return rules;
  // An amphora reaches the Services' node ports from the subnet. OVN passes on the client's own address.
  const clients = openstack.loadBalancerProvider === "ovn" ? (cloudController.clients ?? allowFrom) : [];
  for (const from of new Set([...subnetsOf(network), ...clients]))
    for (const protocol of ["tcp", "udp"] as const) rules.push({ protocol, port: 30000, lastPort: 32767, from });
  return rules;
}

/** Control planes have these as well. */
export function controlPlaneRules({ openstack, endpointKind }: OpenStackPlan, port: number): IngressRule[] {
  // An amphora connects from the subnet. In every other case the client's own address arrives.
  const isProxied = endpointKind === "octavia" && openstack.loadBalancerProvider !== "ovn";
  const clients = [...subnetsOf(openstack.network), ...(isProxied ? [] : openstack.allowFrom)];
  return [
    ...clients.map((from) => ({ protocol: "tcp" as const, port, from })),
    ...fromGroup([{ protocol: "tcp", port: 2379, lastPort: 2380 }], openstack),
    ...fromGroup(endpointKind === "virtual-ip" ? [{ protocol: "vrrp" }] : [], openstack),
  ];
}
