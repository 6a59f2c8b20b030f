import { encrypt } from "unixcrypt";
import { type DiskFile, fetchImage } from "../../../clients/image-file";
import { StoragePool } from "../../../clients/libvirt/storage-pool";
import { report, step } from "../../../clients/progress";
import { withScratchFile, withScratchFolder } from "../../../clients/scratch";
import { UserError } from "../../../model/errors";
import { digest } from "../../../model/libvirt/identifiers";
import type { ImageSource } from "../../../model/libvirt/images";
import { isoImage } from "../../../model/libvirt/iso9660";
import { type NoCloudData, noCloudFiles } from "../../../model/libvirt/nocloud";
import { canonical } from "../../../model/objects";
import { formatSize } from "../../../model/sizes";
import { dependentsOf, erase, makeVolume, reinstateImage, type VolumeAccess, volumeExists } from "./volumes";

interface SharedFetch {
  file: Promise<DiskFile>;
  users: number;
  release(): void;
}

const fetches = new Map<string, SharedFetch>();

/** Hypervisors that want an image at the same time share one download. */
async function withImage(image: ImageSource, work: (file: DiskFile) => Promise<void>): Promise<void> {
  const key = canonical(image);
  let shared = fetches.get(key);
  if (shared === undefined) {
    let release = (): void => undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    const file = new Promise<DiskFile>((resolve, reject) => {
      withScratchFolder(async (folder) => {
        resolve(await fetchImage(image, folder));
        await released;
      }).catch(reject);
    });
    fetches.set(key, (shared = { file, users: 0, release }));
  }
  shared.users += 1;
  try {
    await work(await shared.file);
  } finally {
    if (--shared.users === 0 && fetches.delete(key)) shared.release();
  }
}

function upload(access: VolumeAccess, file: string, bytes: number): Promise<void> {
  const pool = StoragePool.at(access);
  return makeVolume(access, bytes, async () => {
    await pool.create({ name: access.volume, format: "raw", bytes });
    await pool.upload(access.volume, file);
  });
}

/** An upload that was killed cannot be told from a whole one, unless something has been built on it. */
async function keepIfInUse(access: VolumeAccess): Promise<boolean> {
  if (!(await volumeExists(access))) return false;
  if ((await dependentsOf(access)).length > 0) return true;
  await erase(access);
  return false;
}

export async function ensureImage(access: VolumeAccess, image: ImageSource): Promise<void> {
  const { virsh, deletions } = StoragePool.at(access);
  if (await deletions.runExclusive(() => keepIfInUse(access))) return reinstateImage(access);
  report("image", `reading ${image.source}`);
  await withImage(image, ({ path, bytes, format }) =>
    step("image", `uploading ${formatSize(bytes)} of ${format} to ${virsh.name}`, () => upload(access, path, bytes)),
  );
}

/** Returns the image that the disk reads from, which for one that existed may be an older one. */
export async function ensureDisk(
  access: VolumeAccess,
  bytes: number,
  backingVolume?: string,
): Promise<string | undefined> {
  const pool = StoragePool.at(access);
  if (!(await volumeExists(access))) {
    const backing = backingVolume === undefined ? undefined : await pool.describe(backingVolume);
    if (backing !== undefined && backing.bytes > bytes) {
      throw new UserError(
        `${access.volume}: a disk of ${formatSize(bytes)} is smaller than its image, which needs ${formatSize(backing.bytes)}.`,
      );
    }
    await makeVolume(access, 0, () => pool.create({ name: access.volume, format: "qcow2", bytes, backing }));
  }
  const disk = await pool.describe(access.volume);
  if (disk.bytes < bytes) {
    report(access.volume, `growing to ${formatSize(bytes)}`);
    // A running VM's disk is locked, and only its own QEMU may grow it.
    const user = (await pool.usersOf(disk.path)).find(({ running }) => running);
    await pool.virsh.run(
      user
        ? ["blockresize", user.domain, disk.path, `${bytes}B`]
        : ["vol-resize", "--pool", pool.name, access.volume, `${bytes}`],
    );
  }
  return disk.backingPath?.replace(/.*\//, "");
}

export async function ensureCloudInitDisk(access: VolumeAccess, data: NoCloudData): Promise<void> {
  if (await StoragePool.at(access).deletions.runExclusive(() => keepIfInUse(access))) return;
  const instanceId = `${data.hostname}-${digest(access.owner, access.volume).slice(0, 8)}`;
  const image = isoImage("cidata", noCloudFiles(data, instanceId, encrypt));
  await withScratchFile(image, (file) => upload(access, file, image.length));
}
