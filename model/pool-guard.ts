// The rules for editing a VM, on any backend, whether it is a pool's or a component.
import { type MachineEdit, type NodePlace, runningControlPlanes, stopsApi } from "./plan/machines";
import { isNewer, minorOf } from "./versions";

/** What a VM knows of the stack file's pool that it belongs to. */
export interface PoolMember {
  pool: string;
  /** It serves the offline mirror. */
  isMirror?: boolean;
  isEtcd?: boolean;
}

export interface RuledVm {
  name: string;
  /** Absent for a component. */
  pool?: string;
  isMirror?: boolean;
  isEtcd?: boolean;
  /** Absent where a new system disk is not asked for by a number. */
  rebuild?: number;
  discardDisks?: string[];
  node?: NodePlace & {
    /** The cluster's key for `allowApiDowntime`. */
    downtimeSetting?: string;
    /** Why its node could not be brought back from a restart or a rebuild. */
    whyNoRestart?: string;
    whyNoRebuild?: string;
    /** It is unknown at preview while any of the cluster's settings is. */
    upkeep?: { settings?: { spec: { version: string; distribution?: string } } };
  };
}

export const REPLACE_ETCD_HOST =
  "it is a member of etcd, whose data a rebuild would erase. List it in its pool's remove, and a new VM joins before it leaves";

/** A setting as the user wrote it: a pool's key, or a component's argument. */
export const settingOf = ({ name, pool }: Pick<RuledVm, "name" | "pool">, key: string): string =>
  pool === undefined ? `${name}.${key}` : `pools.${pool}.${key}`;

/** The entries of `discardDisks` that agree to the loss of a disk: that of one VM, and that of any. */
export const consentsTo = (vm: string, disk: string): string[] => [`${vm}.${disk}`, disk];

/** VMs change before the cluster does, and no node joins with a newer version. k3s and MicroK8s go by the minor one. */
function wouldJoinTooNew(before: RuledVm["node"], after: RuledVm["node"]): boolean {
  const running = before?.upkeep?.settings?.spec;
  const wanted = after?.upkeep?.settings?.spec;
  if (running === undefined || wanted === undefined) return false;
  if (wanted.distribution === undefined) return isNewer(wanted.version, running.version);
  return minorOf(wanted.version) > minorOf(running.version);
}

function* nodeRefusals(before: RuledVm, { node }: RuledVm, edit: MachineEdit): Generator<string> {
  const rebuilds = edit.rebuiltBy.length > 0;
  if (node === undefined || (!rebuilds && edit.restartedBy.length === 0)) return;
  if (node.whyNoRestart !== undefined) yield node.whyNoRestart;
  else if (rebuilds && node.whyNoRebuild !== undefined) yield node.whyNoRebuild;

  if (rebuilds && wouldJoinTooNew(before.node, node))
    yield "it would join with a newer version than the cluster has. Upgrade in one `pulumi up`, and rebuild it in the next";
  if (rebuilds && node.controlPlane && runningControlPlanes(before.node, node) === 1)
    yield "it is the only control plane, so a rebuild would erase the cluster. Add control planes first";
  if (!rebuilds && stopsApi(before.node, node) && !node.allowApiDowntime)
    yield `restarting it would stop the API, as there are fewer than three control planes. Add some first, or set ${node.downtimeSetting ?? "allowApiDowntime"}`;
}

export function* vmRefusals(
  before: RuledVm,
  after: RuledVm,
  edit: MachineEdit,
  droppedDisks: string[],
): Generator<string> {
  if ((after.rebuild ?? Infinity) < (before.rebuild ?? 0))
    yield `${settingOf(after, "rebuild")} is ${before.rebuild}, and may only be raised`;
  for (const disk of droppedDisks) {
    if (!consentsTo(after.name, disk).some((entry) => after.discardDisks?.includes(entry)))
      yield `its disk "${disk}" and all its data would be deleted. To agree, list it in ${settingOf(after, "discardDisks")}`;
  }
  if (edit.rebuiltBy.length > 0 && before.isMirror)
    yield "it is the offline mirror, which a rebuilt node installs from. Move offline.mirror to another pool first";
  if (edit.rebuiltBy.length > 0 && before.isEtcd) yield REPLACE_ETCD_HOST;
  yield* nodeRefusals(before, after, edit);
}
