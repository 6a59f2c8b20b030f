import { type CloudInitConfig, readUserData } from "../config/cloud-init";
import { HOST_KEY_SCRIPT } from "../guest-console";
import { canonical, merge, type Tree } from "../objects";
import { toYaml } from "./yaml";

export interface GuestSettings extends CloudInitConfig {
  hostname: string;
  domain?: string;
}

/** What we both list is listed once. */
const joinLists = (ours: unknown[], theirs: unknown[]): unknown[] => [
  ...ours.filter((item) => !theirs.some((other) => canonical(other) === canonical(item))),
  ...theirs,
];

export function userData(seed: GuestSettings, hashPassword: (password: string) => string): string {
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
  return `#cloud-config\n${toYaml(merge(ours, readUserData(seed.userData) as Tree, joinLists))}`;
}
