// The rules for editing a pool's VM, on any backend.

export interface PoolRules {
  pool: string;
  rebuild: number;
  discardDisks: string[];
  isMirror?: boolean;
  /** For a control plane: how many there are, and whether the API may stop. */
  controlPlanes?: { count: number; allowApiDowntime: boolean };
}

export interface PoolEdit {
  /** The data disks that it would lose. */
  droppedDisks: string[];
  restarts: boolean;
}

export function* poolRefusals(
  before: PoolRules,
  after: PoolRules,
  { droppedDisks, restarts }: PoolEdit,
): Generator<string> {
  const setting = (key: string): string => `pools.${after.pool}.${key}`;
  if (after.rebuild < before.rebuild) yield `${setting("rebuild")} is ${before.rebuild}, and may only be raised`;
  for (const disk of droppedDisks.filter((each) => !after.discardDisks.includes(each)))
    yield `its disk "${disk}" and all its data would be deleted. To agree, list it in ${setting("discardDisks")}`;

  const { count = Infinity, allowApiDowntime = false } = after.controlPlanes ?? {};
  // Control planes that this same edit adds join too late to help.
  const running = Math.min(count, before.controlPlanes?.count ?? count);
  if (after.rebuild > before.rebuild) {
    if (before.isMirror)
      yield "it is the offline mirror, which a rebuilt node installs from. Move offline.mirror to another pool first";
    if (running === 1)
      yield "it is the only control plane, so a rebuild would erase the cluster. Add control planes first";
  } else if (running < 3 && !allowApiDowntime && restarts) {
    yield "restarting it would stop the API, as there are fewer than three control planes. Add some first, or set kubernetes.allowApiDowntime";
  }
}
