import { canonical } from "../objects";
import { poolRefusals, type PoolRules } from "../pool-guard";
import type { Hardware } from "./domain-xml";

/** What a VM of a pool may not change lightly. */
export interface PoolGuard extends PoolRules {
  hypervisor: string;
  address: string;
  user: string;
}

export interface GuardedDomain {
  name: string;
  hardware: Hardware;
  guard?: PoolGuard;
}

function* guardRefusals(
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
  const droppedDisks = before.hardware.disks.flatMap(({ serial }) =>
    serial === undefined || hardware.disks.some((disk) => disk.serial === serial) ? [] : [serial],
  );
  yield* poolRefusals(before.guard, guard, {
    droppedDisks,
    restarts: canonical(before.hardware) !== canonical(hardware),
  });
}

/** Why a domain cannot be edited like this. */
export function refusedDomainChanges(before: GuardedDomain, after: GuardedDomain): string[] {
  const reasons: string[] = [];
  if (before.name !== after.name) reasons.push(`it cannot be renamed to ${after.name}. Put the old name back`);
  if (before.hardware.arch !== after.hardware.arch)
    reasons.push("its architecture cannot change. Make a new VM for the new one");
  if (before.guard && after.guard)
    reasons.push(...guardRefusals({ ...before, guard: before.guard }, { ...after, guard: after.guard }));
  return reasons.map((reason) => `${before.name}: ${reason}.`);
}
