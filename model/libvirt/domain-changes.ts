import { canonical } from "../objects";
import type { Hardware } from "./domain-xml";

/** What a VM of a pool may not change lightly. */
export interface PoolGuard {
  pool: string;
  hypervisor: string;
  address: string;
  user: string;
  rebuild: number;
  discardDisks: string[];
  isMirror?: boolean;
  /** For a control plane: how many there are, and whether the API may stop. */
  controlPlanes?: { count: number; allowApiDowntime: boolean };
}

export interface GuardedDomain {
  name: string;
  hardware: Hardware;
  guard?: PoolGuard;
}

function* poolRefusals(
  before: Required<GuardedDomain>,
  { hardware, guard }: Required<GuardedDomain>,
): Generator<string> {
  const setting = (key: string): string => `pools.${guard.pool}.${key}`;
  const replace = `Put the old value back, or replace the node: list it in ${setting("remove")}`;
  if (before.guard.hypervisor !== guard.hypervisor) {
    yield `it would move from ${before.guard.hypervisor} to ${guard.hypervisor} and lose its disks. List each node's hypervisor in ${setting("hypervisors")}`;
  }
  if (before.guard.address !== guard.address)
    yield `its address would change from ${before.guard.address} to ${guard.address}. ${replace}`;
  if (before.guard.user !== guard.user)
    yield "libvirt.cloudInit.user cannot change. Add the new user under libvirt.cloudInit.users";
  if (guard.rebuild < before.guard.rebuild)
    yield `${setting("rebuild")} is ${before.guard.rebuild}, and may only be raised`;
  for (const { serial } of before.hardware.disks) {
    if (
      serial === undefined ||
      hardware.disks.some((disk) => disk.serial === serial) ||
      guard.discardDisks.includes(serial)
    )
      continue;
    yield `its disk "${serial}" and all its data would be deleted. To agree, list it in ${setting("discardDisks")}`;
  }

  const { count = Infinity, allowApiDowntime = false } = guard.controlPlanes ?? {};
  // Control planes that this same edit adds join too late to help.
  const running = Math.min(count, before.guard.controlPlanes?.count ?? count);
  if (guard.rebuild > before.guard.rebuild) {
    if (before.guard.isMirror)
      yield "it is the offline mirror, which a rebuilt node installs from. Move offline.mirror to another pool first";
    if (running === 1)
      yield "it is the only control plane, so a rebuild would erase the cluster. Add control planes first";
  } else if (running < 3 && !allowApiDowntime && canonical(before.hardware) !== canonical(hardware)) {
    yield "restarting it would stop the API, as there are fewer than three control planes. Add some first, or set kubernetes.allowApiDowntime";
  }
}

/** Why a domain cannot be edited like this. */
export function refusedDomainChanges(before: GuardedDomain, after: GuardedDomain): string[] {
  const reasons: string[] = [];
  if (before.name !== after.name) reasons.push(`it cannot be renamed to ${after.name}. Put the old name back`);
  if (before.hardware.arch !== after.hardware.arch)
    reasons.push("its architecture cannot change. Make a new VM for the new one");
  if (before.guard && after.guard)
    reasons.push(...poolRefusals({ ...before, guard: before.guard }, { ...after, guard: after.guard }));
  return reasons.map((reason) => `${before.name}: ${reason}.`);
}
