import { addressesOf, AddressRange, familyOf } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import type { NetworkConfig, OpenStackConfig } from "../config/openstack";
import { foreignSettings } from "../config/pools";
import { type Endpoint, vmEndpointOf } from "../endpoint";
import type { Problem } from "../errors";
import { GATEWAY_OFFSET, VIRTUAL_IP_OFFSET } from "./pool-addresses";
import { type PlannedVm, planPools } from "./pools";

const BASTION_OFFSET = 9;

export interface NovaVm extends PlannedVm {
  flavor: string;
  image: string;
  zone?: string;
}

export interface OpenStackPlan {
  openstack: OpenStackConfig;
  nodes: NovaVm[];
  endpoint: Endpoint | undefined;
  /** What the cloud must make for the endpoint. Nothing, when it is the user's own. */
  endpointKind?: "octavia" | "virtual-ip";
  bastionAddress: string;
}

export const subnetsOf = ({ cidr, secondCidr }: Pick<NetworkConfig, "cidr" | "secondCidr">): string[] =>
  secondCidr === undefined ? [cidr] : [cidr, secondCidr];

/** Where Neutron picks addresses: by default below the bastion and above the last default pool, so no node's is taken. */
export function dynamicRanges({
  cidr,
  allocationPool,
}: Pick<NetworkConfig, "cidr" | "allocationPool">): AddressRange[] {
  if (allocationPool !== undefined) return [AddressRange.parse(allocationPool)];
  const subnet = AddressRange.parse(cidr);
  const low = subnet.part(GATEWAY_OFFSET + 1, BASTION_OFFSET - 1);
  return subnet.size < 128 ? [low] : [low, subnet.part(-subnet.size / 32, -2)];
}

function* settingProblems({ pools, kubernetes, k3s }: ClusterConfig, openstack: OpenStackConfig): Generator<Problem> {
  const at = (key: string, message: string): Problem => ({ path: ["openstack", ...key.split(".")], message });
  const { network, bastion, allowFrom, cloudController, endpoint } = openstack;
  const subnet = AddressRange.parse(network.cidr);
  const hasServers = Object.keys(pools).length > 0 || bastion !== undefined;
  yield* foreignSettings(pools, "openstack");
  for (const [name, pool] of Object.entries(pools)) {
    if ((pool.flavor ?? openstack.flavor) === undefined)
      yield { path: ["pools", name, "flavor"], message: "is required, unless openstack.flavor is set" };
  }
  if (subnet.size < 32) yield at("network.cidr", "is too small: it needs at least a /27");
  if (dynamicRanges(network).some((range) => !subnet.part(GATEWAY_OFFSET, -1).surrounds(range)))
    yield at("network.allocationPool", `must lie inside ${network.cidr}, above its gateway`);
  if (hasServers && allowFrom.length === 0)
    yield at("allowFrom", "is required: list the networks that you and your CI connect from, such as 198.51.100.0/24");
  if (hasServers && allowFrom.length > 0 && !allowFrom.some((cidr) => familyOf(cidr) === subnet.family))
    yield at("allowFrom", `has no ${subnet.family} network, and the servers are reached by ${subnet.family}`);
  for (const [index, { from }] of openstack.openPorts.entries())
    if (!subnetsOf(network).some((cidr) => familyOf(cidr) === familyOf(from)))
      yield {
        path: ["openstack", "openPorts", index, "from"],
        message: `is ${familyOf(from)}, which the network has not`,
      };
  for (const [index, server] of network.dns.entries())
    if (!subnetsOf(network).some((cidr) => familyOf(cidr) === familyOf(server)))
      yield {
        path: ["openstack", "network", "dns", index],
        message: `is ${familyOf(server)}, which the network has not`,
      };
  if (bastion !== undefined && network.external === undefined && subnet.family === "IPv4")
    yield at("bastion", "needs network.external, for its floating IP");
  if (cloudController !== undefined && kubernetes === undefined) yield at("cloudController", "needs kubernetes");
  if (endpoint !== undefined && (kubernetes ?? k3s) === undefined) yield at("endpoint", "needs kubernetes or k3s");
  if ((cloudController?.credentialId === undefined) !== (cloudController?.credentialSecret === undefined))
    yield at("cloudController", "give both credentialId and credentialSecret, or neither");
  const { isOwn, virtualIp } = askedEndpoint({ kubernetes, k3s });
  if ((endpoint !== undefined && isOwn) || (endpoint === "octavia" && virtualIp !== undefined))
    yield at(
      "endpoint",
      `contradicts ${k3s ? "k3s.endpoint or k3s.virtualIp" : "kubernetes.endpoint"}; give one of them`,
    );
}

/** `isOwn`: the cloud has no part in it. */
function askedEndpoint({ kubernetes, k3s }: Pick<ClusterConfig, "kubernetes" | "k3s">): {
  isOwn: boolean;
  virtualIp?: string;
} {
  if (k3s !== undefined)
    return { isOwn: k3s.endpoint !== undefined && k3s.virtualIp === undefined, virtualIp: k3s.virtualIp };
  const { host, virtualIp, localProxy } = kubernetes?.endpoint ?? {};
  return { isOwn: (host ?? localProxy) !== undefined, virtualIp };
}

function planEndpoint(
  config: ClusterConfig,
  openstack: OpenStackConfig,
): Pick<OpenStackPlan, "endpoint" | "endpointKind"> {
  const endpoint = vmEndpointOf(config, AddressRange.parse(openstack.network.cidr).at(VIRTUAL_IP_OFFSET));
  const { isOwn, virtualIp } = askedEndpoint(config);
  if (endpoint === undefined || isOwn) return { endpoint };
  const endpointKind = openstack.endpoint ?? (virtualIp === undefined ? "octavia" : "virtual-ip");
  return {
    endpointKind,
    endpoint: endpointKind === "octavia" ? { host: endpoint.host, port: endpoint.port } : endpoint,
  };
}

export function planOpenStack(config: ClusterConfig, openstack: OpenStackConfig, problems: Problem[]): OpenStackPlan {
  const { network } = openstack;
  const subnet = AddressRange.parse(network.cidr);
  problems.push(...settingProblems(config, openstack));
  const { endpoint, endpointKind } = planEndpoint(config, openstack);
  const bastionAddress = subnet.at(BASTION_OFFSET);
  const reserved = {
    [subnet.at(GATEWAY_OFFSET)]: "the gateway",
    [bastionAddress]: "kept for a bastion",
    ...(endpointKind && endpoint && { [endpoint.host]: "the API's address" }),
  };
  const nodes = planPools(config, { ...network, path: ["openstack", "network"] }, reserved, problems).map((vm) => {
    const { flavor = openstack.flavor ?? "", image = openstack.image, zones } = vm.settings;
    return { ...vm, flavor, image, zone: zones?.[(vm.number - 1) % zones.length] };
  });
  const picked = [
    ...dynamicRanges(network),
    ...(network.secondCidr ? dynamicRanges({ cidr: network.secondCidr }) : []),
  ];
  for (const range of network.existing === undefined ? picked : []) {
    const inside = nodes.find((node) => addressesOf(node).some((address) => range.has(address)));
    if (inside === undefined) continue;
    const taken = addressesOf(inside).find((address) => range.has(address));
    const message = `${taken} is in ${String(range)}, where Neutron picks addresses. Set the pool's addresses, or openstack.network.allocationPool`;
    problems.push({ path: inside.path, message });
  }
  return { openstack, nodes, endpoint, endpointKind, bastionAddress };
}
