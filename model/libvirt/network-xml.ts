import { AddressRange } from "../addresses";
import type { NETWORK_MODES } from "../config/libvirt";
import type { Tree } from "../objects";
import { toXml, type Xml } from "./xml";

export interface NetworkSpec {
  mode: (typeof NETWORK_MODES)[number];
  cidr: string;
  mtu: number;
  domain?: string;
  /** Addresses to hand to NICs that have no reservation. */
  dhcpRange?: string;
}

export type Reservations = Record<string, { mac: string; address: string }>;

/** The parts of a network that change while it runs, by the name that `virsh net-update` has for each. */
export type HostEntries = Record<"ip-dhcp-host" | "dns-host", Tree[]>;

/** A VM with a static address takes no lease, so its name is given to DNS as well. */
export const hostEntries = (reservations: Reservations): HostEntries => ({
  "ip-dhcp-host": Object.entries(reservations).map(([name, { mac, address }]) => ({
    $mac: mac,
    $name: name,
    $ip: address,
  })),
  "dns-host": Object.entries(reservations).map(([name, { address }]) => ({ $ip: address, hostname: name })),
});

export const hostEntriesIn = (network: Xml): HostEntries => ({
  "ip-dhcp-host": network
    .all("ip/dhcp/host")
    .map((host) => ({ $mac: host.text("$mac"), $name: host.text("$name"), $ip: host.text("$ip") })),
  "dns-host": network.all("dns/host").map((host) => ({ $ip: host.text("$ip"), hostname: host.text("hostname") })),
});

export function networkXml(
  name: string,
  uuid: string,
  { mode, cidr, mtu, domain, dhcpRange }: NetworkSpec,
  reservations: Reservations,
): string {
  const network = AddressRange.parse(cidr);
  const dynamic = dhcpRange === undefined ? undefined : AddressRange.parse(dhcpRange);
  const range = dynamic && { $start: dynamic.at(0), $end: dynamic.at(dynamic.size - 1) };
  const hosts = hostEntries(reservations);
  return toXml({
    network: {
      name,
      uuid,
      forward: { nat: { $mode: "nat" }, routed: { $mode: "route" }, isolated: undefined }[mode],
      bridge: { $stp: "off" },
      mtu: { $size: mtu },
      domain: domain && { $name: domain, $localOnly: "yes" },
      dns: { host: hosts["dns-host"] },
      ip: { $address: network.at(1), $prefix: network.prefix, dhcp: { range, host: hosts["ip-dhcp-host"] } },
    },
  });
}
