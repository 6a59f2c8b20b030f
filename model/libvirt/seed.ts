import { type CloudInitConfig, readUserData } from "../config/cloud-init";
import { canonical, merge, type Tree } from "../objects";
import { toYaml } from "../render/yaml";
import { HOST_KEY_SCRIPT } from "./console";

export interface GuestNic {
  mac: string;
  /** With its prefix, such as 10.0.0.5/24. DHCP without it. */
  address?: string;
  gateway?: string;
  dns?: string[];
  mtu?: number;
}

export interface Seed extends CloudInitConfig {
  hostname: string;
  domain?: string;
  nics: GuestNic[];
}

/** What we both list is listed once. */
const joinLists = (ours: unknown[], theirs: unknown[]): unknown[] => [
  ...ours.filter((item) => !theirs.some((other) => canonical(other) === canonical(item))),
  ...theirs,
];

function userData(seed: Seed, hashPassword: (password: string) => string): Tree {
  const { hostname, domain, user, authorizedKeys, password, ntp, packages } = seed;
  const users = [{ name: user, authorizedKeys, password, sudo: true }, ...seed.users].map((each) => ({
    name: each.name,
    shell: "/bin/bash",
    sudo: each.sudo ? "ALL=(ALL) NOPASSWD:ALL" : undefined,
    lock_passwd: each.password === undefined,
    hashed_passwd: each.password && hashPassword(each.password),
    ssh_authorized_keys: each.authorizedKeys.length > 0 ? each.authorizedKeys : undefined,
  }));
  const ours = {
    hostname,
    fqdn: domain && `${hostname}.${domain}`,
    manage_etc_hosts: true,
    users,
    ssh_pwauth: false,
    ssh_genkeytypes: ["ed25519"],
    ntp: ntp.length > 0 ? { enabled: true, servers: ntp } : undefined,
    packages: packages.length > 0 ? packages : undefined,
    write_files: [
      { path: "/var/lib/cloud/scripts/per-boot/kubestead-host-key", permissions: "0755", content: HOST_KEY_SCRIPT },
    ],
  };
  return merge(ours, readUserData(seed.userData) as Tree, joinLists);
}

function ethernet({ mac, address, gateway, dns, mtu }: GuestNic, index: number, domain: string | undefined): Tree {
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
    ...(address === undefined ? dhcp : { addresses: [address] }),
    routes: gateway && [{ to: "0.0.0.0/0", via: gateway }],
    nameservers: dns && { addresses: dns, search: domain && [domain] },
  };
}

/** NoCloud's files. `instanceId` must last as long as the disk: with a new one, cloud-init makes new host keys. */
export function seedFiles(
  seed: Seed,
  instanceId: string,
  hashPassword: (password: string) => string,
): Record<string, string> {
  const ethernets = Object.fromEntries(
    seed.nics.map((nic, index) => [`eth${index}`, ethernet(nic, index, seed.domain)]),
  );
  return {
    "meta-data": toYaml({ "instance-id": instanceId, "local-hostname": seed.hostname }),
    "user-data": `#cloud-config\n${toYaml(userData(seed, hashPassword))}`,
    ...(seed.nics.length > 0 && { "network-config": toYaml({ version: 2, ethernets }) }),
  };
}
