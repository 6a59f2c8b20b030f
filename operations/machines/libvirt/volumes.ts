import { StoragePool } from "../../../clients/libvirt/storage-pool";
import { report } from "../../../clients/progress";
import { messageOf, UserError } from "../../../model/errors";
import { recordIn } from "../../../model/libvirt/domain-xml";
import { markerSuffix, uuidOf } from "../../../model/libvirt/identifiers";
import { formatSize, MIB } from "../../../model/sizes";
import { removeDomain } from "./domains";

/** Room for a new qcow2's tables and a first boot's writes. Disks are sparse, so their full size is not asked for. */
const MIN_FREE_BYTES = 64 * MIB;

export interface PoolAccess {
  uri: string;
  owner: string;
  pool: string;
}

export interface VolumeAccess extends PoolAccess {
  volume: string;
}

const marker = ({ owner, volume }: VolumeAccess, kind: "owner" | "retired"): string =>
  volume + markerSuffix(owner, kind);
const mark = (access: VolumeAccess, kind: "owner" | "retired"): Promise<void> =>
  StoragePool.at(access).create({ name: marker(access, kind), format: "raw", bytes: 0 });
const markedVolumes = (volumes: string[], suffix: string): string[] =>
  volumes.filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, -suffix.length));

/** Whether the volume is there. Undefined when the pool cannot say. One that is not ours is refused. */
export async function volumeExists(access: VolumeAccess): Promise<boolean | undefined> {
  const pool = StoragePool.at(access);
  const volumes = await pool.volumes();
  if (volumes === undefined || !volumes.includes(access.volume)) return volumes && false;
  if (volumes.includes(marker(access, "owner"))) return true;
  throw new UserError(
    `The pool ${pool.name} on ${pool.virsh.name} has a volume named ${access.volume} that this stack did not make. It was left alone. Remove it, or use another name.`,
  );
}

/** Marks the name as ours, then makes the volume. A failure takes both away again. */
export async function makeVolume(access: VolumeAccess, neededBytes: number, make: () => Promise<void>): Promise<void> {
  const pool = StoragePool.at(access);
  const volumes = await pool.requireVolumes();
  // Its pool could not say so a moment ago. The failure to make it again would erase it.
  if (volumes.includes(access.volume)) throw new UserError(`${access.volume} is there already. Run again.`);
  const free = await pool.freeBytes();
  const needed = Math.max(neededBytes, MIN_FREE_BYTES);
  if (free < needed) {
    throw new UserError(
      `The pool ${pool.name} on ${pool.virsh.name} is too full: ${access.volume} needs ${formatSize(needed)}, and ${formatSize(free)} is free.`,
    );
  }
  try {
    if (!volumes.includes(marker(access, "owner"))) await mark(access, "owner");
    await make();
  } catch (error) {
    await erase(access).catch(() => undefined);
    throw new UserError(`Cannot make the volume ${access.volume}: ${messageOf(error)}`);
  }
}

/** The owner's mark goes last, so that a killed run never leaves a volume that looks like someone else's. */
export async function erase(access: VolumeAccess): Promise<void> {
  const pool = StoragePool.at(access);
  const volumes = await pool.requireVolumes();
  if (!volumes.includes(marker(access, "owner"))) return;
  for (const name of [access.volume, marker(access, "retired"), marker(access, "owner")])
    if (volumes.includes(name)) await pool.delete(name);
}

/** The overlays that read from a volume, and the domains that have it as a disk. */
export async function dependentsOf(access: VolumeAccess): Promise<string[]> {
  const pool = StoragePool.at(access);
  const volumes = await pool.requireVolumes();
  if (!volumes.includes(access.volume)) return [];
  const { path } = await pool.describe(access.volume);
  const dependents = (await pool.usersOf(path)).map(({ domain }) => domain);
  for (const other of volumes.filter((name) => !/\.(owner|retired)-\w{12}$/.test(name))) {
    if ((await pool.describe(other)).backingPath === path) dependents.push(other);
  }
  return dependents;
}

/** Deletions look at each other's volumes, so they take turns. */
const deleting = (access: PoolAccess, work: () => Promise<void>): Promise<void> =>
  StoragePool.at(access).deletions.runExclusive(async () => {
    const { virsh, name } = StoragePool.at(access);
    if ((await virsh.find("pool", name)) === undefined) return;
    if (!(await virsh.isActive("pool", name))) await virsh.run(["pool-start", name]);
    await work();
  });

async function eraseUnusedImages(access: PoolAccess): Promise<void> {
  for (const volume of markedVolumes(
    await StoragePool.at(access).requireVolumes(),
    markerSuffix(access.owner, "retired"),
  )) {
    if ((await dependentsOf({ ...access, volume })).length === 0) await erase({ ...access, volume });
  }
}

/** Deletes a base image now, or else when the last disk made from it goes. */
export function retireImage(access: VolumeAccess): Promise<void> {
  return deleting(access, async () => {
    const dependents = await dependentsOf(access);
    if (dependents.length === 0) return erase(access);
    if (!(await StoragePool.at(access).requireVolumes()).includes(marker(access, "retired")))
      await mark(access, "retired");
    report(
      access.volume,
      `stays for as long as ${dependents.length === 1 ? "a disk needs" : `${dependents.length} disks need`} it`,
    );
  });
}

export async function reinstateImage(access: VolumeAccess): Promise<void> {
  const pool = StoragePool.at(access);
  if ((await pool.requireVolumes()).includes(marker(access, "retired"))) await pool.delete(marker(access, "retired"));
}

/** Removes a domain whose making was killed, which Pulumi knows nothing of. Any other keeps its disk. */
async function releaseFromDomains(access: VolumeAccess): Promise<void> {
  const pool = StoragePool.at(access);
  for (const { domain } of await pool.usersOf((await pool.describe(access.volume)).path)) {
    const uuid = uuidOf(access.owner, "domain", domain);
    const found = await pool.virsh.find("domain", domain);
    if (found !== undefined && (found.text("uuid") !== uuid || recordIn(found).established)) {
      throw new UserError(`The volume ${access.volume} was not deleted, because the domain ${domain} uses it.`);
    }
    await removeDomain({ uri: access.uri, name: domain, uuid, pool: access.pool });
  }
}

export function removeVolume(access: VolumeAccess): Promise<void> {
  return deleting(access, async () => {
    const volumes = await StoragePool.at(access).requireVolumes();
    if ([access.volume, marker(access, "owner")].every((name) => volumes.includes(name)))
      await releaseFromDomains(access);
    await erase(access);
    await eraseUnusedImages(access);
  });
}

/** When a pool goes: our volumes that a killed run made and Pulumi never heard of. Twice, for overlays and then bases. */
export function removeLeftovers(access: PoolAccess): Promise<void> {
  return deleting(access, async () => {
    for (let pass = 0; pass < 2; pass++) {
      for (const volume of markedVolumes(
        await StoragePool.at(access).requireVolumes(),
        markerSuffix(access.owner, "owner"),
      )) {
        if ((await dependentsOf({ ...access, volume })).length === 0) await erase({ ...access, volume });
      }
    }
  });
}
