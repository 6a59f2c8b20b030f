import { canonical } from "../objects";
import { possibleRestartCauses, type MachineEdit } from "../plan/machines";
import { type PoolMember, type RuledVm, settingOf, vmRefusals } from "../pool-guard";
import type { Disk, Hardware } from "./domain-xml";

/** What a VM of a pool may not change lightly. */
export interface PoolGuard extends PoolMember {
  rebuild: number;
  hypervisor: string;
  address: string;
  user: string;
}

export interface GuardedDomain extends Pick<RuledVm, "name" | "discardDisks" | "node"> {
  hardware: Hardware;
  guard?: PoolGuard;
}

/** The one drift that takes a restart to undo. */
export const HARDWARE_DRIFT = "its hardware was changed";

export const systemDiskOf = ({ hardware }: GuardedDomain): Disk | undefined => hardware.disks[0];
export const dataDisksOf = ({ hardware }: GuardedDomain): Disk[] =>
  hardware.disks.filter(({ serial }) => serial !== undefined);

/** The hardware, by the argument of a Domain that each part comes from. */
function argumentsOf(domain: GuardedDomain): Record<string, unknown> {
  const { memoryBytes, disks, ...others } = domain.hardware;
  return {
    ...others,
    memory: memoryBytes,
    systemDisk: systemDiskOf(domain),
    dataDisks: dataDisksOf(domain),
    cloudInit: disks.find(({ kind }) => kind === "seed"),
  };
}

function settingFor({ name, guard }: GuardedDomain, argument: string): string {
  const vm = { name, pool: guard?.pool };
  if (guard === undefined || ["cpus", "memory", "dataDisks", "nics", "pciDevices"].includes(argument))
    return settingOf(vm, argument);
  return ["systemDisk", "cloudInit"].includes(argument) ? settingOf(vm, "rebuild") : `libvirt.${argument}`;
}

export function domainEdit(stored: GuardedDomain & { drift?: string }, wanted: GuardedDomain): MachineEdit {
  const before = argumentsOf(stored);
  const after = argumentsOf(wanted);
  const settings = Object.keys({ ...before, ...after })
    .filter((argument) => canonical(before[argument]) !== canonical(after[argument]))
    .map((argument) => settingFor(wanted, argument));
  const rebuilding = settingFor(wanted, "systemDisk");
  return {
    name: wanted.name,
    rebuiltBy: settings.includes(rebuilding) ? [rebuilding] : [],
    restartedBy: settings.filter((setting) => setting !== rebuilding).sort(),
    mayRestartFor: possibleRestartCauses(
      stored.node,
      wanted.node,
      stored.drift === HARDWARE_DRIFT ? HARDWARE_DRIFT : undefined,
    ),
  };
}

function* guardRefusals(before: PoolGuard, after: PoolGuard): Generator<string> {
  const setting = (key: string): string => `pools.${after.pool}.${key}`;
  if (before.hypervisor !== after.hypervisor)
    yield `it would move from ${before.hypervisor} to ${after.hypervisor} and lose its disks. List each node's hypervisor in ${setting("hypervisors")}`;
  if (before.address !== after.address)
    yield `its address would change from ${before.address} to ${after.address}. Put the old value back, or replace the node: list it in ${setting("remove")}`;
  if (before.user !== after.user)
    yield "libvirt.cloudInit.user cannot change. Add the new user under libvirt.cloudInit.users";
}

/** Another volume under a disk's old name drops the old volume too. */
function droppedDisks(before: GuardedDomain, after: GuardedDomain): string[] {
  const isKept = ({ pool, volume }: Disk): boolean =>
    after.hardware.disks.some((disk) => disk.pool === pool && disk.volume === volume);
  return dataDisksOf(before).flatMap((disk) => (isKept(disk) ? [] : (disk.serial ?? [])));
}

function mainNetworkOf({ hardware }: GuardedDomain): string {
  const [nic] = hardware.nics;
  return canonical([nic?.network, nic?.bridge]);
}

const ruled = ({ name, guard, discardDisks, node }: GuardedDomain): RuledVm => ({ ...guard, name, discardDisks, node });

/** Why a domain cannot be edited like this. */
export function refusedDomainChanges(before: GuardedDomain, after: GuardedDomain): string[] {
  const reasons: string[] = [];
  if (before.name !== after.name) reasons.push(`it cannot be renamed to ${after.name}. Put the old name back`);
  if (before.hardware.arch !== after.hardware.arch)
    reasons.push("its architecture cannot change. Make a new VM for the new one");
  if (before.guard && after.guard) reasons.push(...guardRefusals(before.guard, after.guard));
  if (before.guard && mainNetworkOf(before) !== mainNetworkOf(after))
    reasons.push("it would be cut off from the other nodes. Put the old libvirt.network back");
  reasons.push(...vmRefusals(ruled(before), ruled(after), domainEdit(before, after), droppedDisks(before, after)));
  return reasons.map((reason) => `${before.name}: ${reason}.`);
}
