import { addressesOf, anywhere, familyOf } from "../addresses";
import type { Tree } from "../objects";
import { type GuestSettings, userData } from "../render/user-data";
import { toYaml } from "../render/yaml";

export interface GuestNic {
  mac: string;
  /** With its prefix, such as 10.0.0.5/24. DHCP without it. */
  address?: string;
  gateway?: string;
  /** The same two in the other family, for a dual stack. */
  secondAddress?: string;
  secondGateway?: string;
  dns?: string[];
  mtu?: number;
}

export interface NoCloudData extends GuestSettings {
  nics: GuestNic[];
}

function ethernet(nic: GuestNic, index: number, domain: string | undefined): Tree {
  const { mac, dns, mtu } = nic;
  const addresses = addressesOf(nic);
  const gateways = [nic.gateway, nic.secondGateway].filter((each) => each !== undefined);
  // By MAC: the default DHCP identity comes from the machine id, which clones can share.
  const dhcp = {
    dhcp4: true,
    "dhcp-identifier": "mac",
    ...(index > 0 && { "dhcp4-overrides": { "route-metric": 100 + index } }),
  };
  return {
    match: { macaddress: mac },
    "set-name": `eth${index}`,
    mtu,
    ...(addresses.length === 0 ? dhcp : { addresses }),
    // With an address from a router's advertisement too, its peers would not know it by its own.
    ...(addresses.some((address) => familyOf(address) === "IPv6") && { "accept-ra": false }),
    routes: gateways.length === 0 ? undefined : gateways.map((via) => ({ to: anywhere(familyOf(via)), via })),
    nameservers: dns && { addresses: dns, search: domain && [domain] },
  };
}

/** NoCloud's files. `instanceId` must last as long as the disk: with a new one, cloud-init makes new host keys. */
export function noCloudFiles(
  data: NoCloudData,
  instanceId: string,
  hashPassword: (password: string) => string,
): Record<string, string> {
  const ethernets = Object.fromEntries(
    data.nics.map((nic, index) => [`eth${index}`, ethernet(nic, index, data.domain)]),
  );
  return {
    "meta-data": toYaml({ "instance-id": instanceId, "local-hostname": data.hostname }),
    "user-data": userData(data, hashPassword),
    ...(data.nics.length > 0 && { "network-config": toYaml({ version: 2, ethernets }) }),
  };
}
