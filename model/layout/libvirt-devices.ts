// What each VM of a pool has for itself: fixed addresses on its further NICs, and PCI devices.
import { AddressRange } from "../addresses";
import type { PoolConfig } from "../config/pools";
import type { ConfigPath, Problem } from "../errors";
import { groupBy } from "../objects";
import type { PlannedVm } from "./pools";

type Nic = NonNullable<PoolConfig["nics"]>[number];

/** With its prefix. Undefined for a NIC that uses DHCP. */
export function nicAddressOf({ number }: PlannedVm, { cidr, addresses }: Nic): string | undefined {
  if (cidr === undefined || addresses === undefined) return undefined;
  return `${AddressRange.parse(addresses).at(number - 1)}/${AddressRange.parse(cidr).prefix}`;
}

const keysOf = ({ name, number }: PlannedVm): string[] => [name, String(number)];

export function pciDevicesOf(vm: PlannedVm): string[] {
  const entries = Object.entries(vm.settings.pciDevices ?? {});
  return entries.flatMap(([key, devices]) => (keysOf(vm).includes(key) ? devices : []));
}

function whyUnusable({ cidr, addresses }: Nic, highestNumber: number, mainNetwork: string): string | undefined {
  if (cidr === undefined || addresses === undefined) return undefined;
  const network = AddressRange.parse(cidr);
  const range = AddressRange.parse(addresses);
  if (network.overlaps(AddressRange.parse(mainNetwork))) return `${cidr} overlaps libvirt.network.cidr`;
  if (!network.surrounds(range)) return `${addresses} does not fit in ${cidr}`;
  return range.size < highestNumber ? `${addresses} has no address for node ${highestNumber}` : undefined;
}

interface Use {
  vm: string;
  /** What only one VM can have. */
  what: string;
  path: ConfigPath;
}

function usesOf(vm: PlannedVm & { hypervisor: { name: string } }): Use[] {
  const addresses = (vm.settings.nics ?? []).flatMap((nic, index) => {
    const address = nicAddressOf(vm, nic)?.replace(/\/.*/, "");
    const what = `${address ?? ""} on ${nic.network ?? nic.bridge ?? ""}`;
    return address === undefined ? [] : [{ vm: vm.name, what, path: [...vm.path, "nics", index, "addresses"] }];
  });
  const path = [...vm.path, "pciDevices"];
  const devices = pciDevicesOf(vm).map((device) => ({
    vm: vm.name,
    what: `${device} of the hypervisor ${vm.hypervisor.name}`,
    path,
  }));
  return [...addresses, ...devices];
}

export function* deviceProblems(vms: Parameters<typeof usesOf>[0][], mainNetwork: string): Generator<Problem> {
  for (const [pool, members] of groupBy(vms, (vm) => vm.pool)) {
    const { nics = [], pciDevices = {} } = members[0]?.settings ?? {};
    for (const [index, nic] of nics.entries()) {
      const message = whyUnusable(nic, members.at(-1)?.number ?? 0, mainNetwork);
      if (message !== undefined) yield { path: ["pools", pool, "nics", index], message };
    }
    for (const key of Object.keys(pciDevices).filter((each) => !members.flatMap(keysOf).includes(each)))
      yield { path: ["pools", pool, "pciDevices", key], message: "is not a node of this pool" };
  }
  for (const [what, [first, second]] of groupBy(vms.flatMap(usesOf), (use) => use.what))
    if (first && second) yield { path: second.path, message: `${first.vm} and ${second.vm} would both have ${what}` };
}
