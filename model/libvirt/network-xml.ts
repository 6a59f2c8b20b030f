import { type Addressed, addressesOf, AddressRange, isIpv4 } from "../addresses";
import type { NETWORK_MODES } from "../config/libvirt";
import type { Tree } from "../objects";
import { toXml, type Xml } from "./xml";

export interface NetworkSpec {
  mode: (typeof NETWORK_MODES)[number];
  cidr: string;
  secondCidr?: string;
  mtu: number;
  domain?: string;
  /** Addresses to hand to NICs that have no reservation. */
  dhcpRange?: string;
}

export type Reservations = Record<string, Addressed & { mac: string }>;

/** The parts of a network that change while it runs, by the name that `virsh net-update` has for each. */
export type HostEntries = Record<"ip-dhcp-host" | "dns-host", Tree[]>;

/** A VM with a static address takes no lease, so its name is given to DNS as well. DHCPv6 does not go by MACs. */
export function hostEntries(reservations: Reservations): HostEntries {
  const all = Object.entries(reservations).flatMap(([name, reservation]) =>
    addressesOf(reservation).map((address) => ({ name, mac: reservation.mac, address })),
  );
  return {
    "ip-dhcp-host": all
      .filter(({ address }) => isIpv4(address))
      .map(({ name, mac, address }) => ({ $mac: mac, $name: name, $ip: address })),
    "dns-host": all.map(({ name, address }) => ({ $ip: address, hostname: name })),
  };
}

export const hostEntriesIn = (network: Xml): HostEntries => ({
  "ip-dhcp-host": network
    .all("ip/dhcp/host")
    .map((host) => ({ $mac: host.text("$mac"), $name: host.text("$name"), $ip: host.text("$ip") })),
  "dns-host": network.all("dns/host").map((host) => ({ $ip: host.text("$ip"), hostname: host.text("hostname") })),
});

function addressBlock(network: AddressRange, dhcpRange: string | undefined, hosts: HostEntries): Tree {
  const dynamic = AddressRange.tryParse(dhcpRange ?? "");
  const range = dynamic?.family === network.family ? { $start: dynamic.at(0), $end: dynamic.at(-1) } : undefined;
  const own = { $address: network.at(1), $prefix: network.prefix };
  if (network.family === "IPv6") return { $family: "ipv6", ...own, dhcp: range && { range } };
  return { ...own, dhcp: { range, host: hosts["ip-dhcp-host"] } };
}

export function networkXml(
  name: string,
  uuid: string,
  { mode, cidr, secondCidr, mtu, domain, dhcpRange }: NetworkSpec,
  reservations: Reservations,
): string {
  const networks = [cidr, secondCidr].filter((each) => each !== undefined).map((each) => AddressRange.parse(each));
  // Unless it is told otherwise, libvirt routes IPv6 as it is.
  const nat = networks.some(({ family }) => family === "IPv6") ? { $ipv6: "yes" } : undefined;
  const hosts = hostEntries(reservations);
  return toXml({
    network: {
      name,
      uuid,
      forward: { nat: { $mode: "nat", nat }, routed: { $mode: "route" }, isolated: undefined }[mode],
      bridge: { $stp: "off" },
      mtu: { $size: mtu },
      domain: domain && { $name: domain, $localOnly: "yes" },
      dns: { host: hosts["dns-host"] },
      ip: networks.map((network) => addressBlock(network, dhcpRange, hosts)),
    },
  });
}
