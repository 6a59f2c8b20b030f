import { type FileVersion, versionOf } from "../../clients/archive/content-digest";
import { StoragePool } from "../../clients/libvirt/storage-pool";
import { digest } from "../../model/libvirt/identifiers";
import { type ImageSource, withImageContent } from "../../model/libvirt/images";
import type { NoCloudData } from "../../model/libvirt/nocloud";
import { canonical } from "../../model/objects";
import { NO_PLAN } from "../../model/plan/plan";
import { formatSize } from "../../model/sizes";
import { volumeId } from "../../model/vm-inventory";
import { ensureDisk, ensureImage, ensureCloudInitDisk } from "../../operations/machines/libvirt/disks";
import { removeVolume, retireImage, type VolumeAccess, volumeExists } from "../../operations/machines/libvirt/volumes";
import { isKnown } from "../../model/unknown";
import type { Provider } from "../provider";
import { noteDeclared } from "../vm-inventory";
import { keep, unlessKept } from "./kept";
import { requireSameHypervisor } from "./relocation";

const refuseMove = (before: VolumeAccess, after: VolumeAccess): string[] =>
  before.pool === after.pool && before.volume === after.volume
    ? []
    : [`The volume ${before.volume} cannot be renamed or moved to another pool. Put the old value back.`];

const requireSamePlace = (before: VolumeAccess, after: VolumeAccess): Promise<void> =>
  requireSameHypervisor(`The volume ${before.volume}`, before, after, () =>
    volumeExists({ ...before, uri: after.uri }),
  );

const observe = async (access: VolumeAccess): Promise<object | "gone"> =>
  (await volumeExists(access)) === false ? "gone" : {};

const deleteVolume = (state: VolumeAccess): Promise<void> =>
  unlessKept(state, volumeId(state), () => removeVolume(state));

export interface ImageInputs extends VolumeAccess {
  image: ImageSource;
  /** Of a local file that has no checksum, as it was last seen. */
  file?: FileVersion;
}

/** A local file is known by its content. On a machine that lacks it, as one that only previews, it is as it was. */
async function withContent(before: ImageInputs | undefined, inputs: ImageInputs): Promise<ImageInputs> {
  const { source, checksum, bundle } = inputs.image;
  if ((checksum ?? bundle) !== undefined || /^https?:/i.test(source)) return inputs;
  const earlier = canonical(before?.image) === canonical(inputs.image) ? before : undefined;
  const file = (await versionOf(source, earlier?.file)) ?? earlier?.file;
  if (earlier !== undefined && (earlier.file ?? file)?.digest === file?.digest)
    return { ...inputs, file, volume: earlier.volume };
  return file === undefined ? inputs : { ...inputs, file, volume: withImageContent(inputs.volume, file.digest) };
}

/** A base image. Its volume is named after its source, so a new image is a new volume beside the old. */
export const libvirtImage: Provider<ImageInputs, { volume?: string }> = {
  examine: withContent,
  declared: (inputs) => keep(inputs, volumeId(inputs)),
  refusals: (before, after) => refuseMove(before, { ...after, volume: before.volume }),
  compared: ({ uri, volume }) => ({ uri, volume }),
  id: ({ volume }) => volume,

  async create(inputs) {
    await ensureImage(inputs, inputs.image);
    return {};
  },

  async update(before, after) {
    await requireSamePlace(before, after);
    if (before.volume === after.volume) return {};
    await ensureImage(after, after.image);
    await retireImage({ ...before, uri: after.uri });
    return {};
  },

  read: observe,
  delete: (state) => unlessKept(state, volumeId(state), () => retireImage(state)),
};

/** How the user asks for a new disk, for messages. */
export interface Renewable {
  renewal: string;
}

/** An overlay or a blank disk. It grows in place, and keeps the image that it was made from. */
export const libvirtDisk: Provider<
  VolumeAccess & Renewable & { bytes: number; backing?: string },
  { madeFrom?: string }
> = {
  declared(inputs, before) {
    keep(inputs, volumeId(inputs));
    noteDeclared(volumeId(inputs), before === undefined);
  },
  refusals(before, after) {
    const shrinks = `${before.volume} cannot shrink from ${formatSize(before.bytes)} to ${formatSize(after.bytes)}: that would cut off its data. Put the old size back.`;
    return [...refuseMove(before, after), ...(after.bytes < before.bytes ? [shrinks] : [])];
  },
  plan: (state, { volume, backing, renewal }) =>
    state === undefined || state.madeFrom === backing
      ? NO_PLAN
      : { steps: [], notes: [`${volume} keeps its old image; the new one applies to new disks only. ${renewal}`] },
  compared: ({ uri, bytes }) => ({ uri, bytes }),
  id: ({ volume }) => volume,
  create: async (inputs) => ({ madeFrom: await ensureDisk(inputs, inputs.bytes, inputs.backing) }),

  async update(before, after) {
    await requireSamePlace(before, after);
    return this.create(after, after.volume, NO_PLAN);
  },

  async read(state) {
    const exists = await volumeExists(state);
    if (!exists) return exists === false ? "gone" : {};
    const { bytes } = await StoragePool.at(state).describe(state.volume);
    return { drift: bytes < state.bytes ? `it has only ${formatSize(bytes)}` : undefined };
  },

  delete: deleteVolume,
};

/** A NoCloud disk. cloud-init acts on it once, so it is never rewritten. `written` is a digest, and may be of a secret. */
export const libvirtCloudInitDisk: Provider<VolumeAccess & Renewable & { seed: NoCloudData }, { written: string }> = {
  declared: (inputs) => keep(inputs, volumeId(inputs)),
  refusals: refuseMove,
  plan: (state, { seed, renewal }) =>
    state === undefined || !isKnown(seed) || state.written === digest(canonical(seed))
      ? NO_PLAN
      : {
          steps: [],
          notes: [`${seed.hostname} keeps its old cloud-init settings; the new ones apply to new VMs only. ${renewal}`],
        },
  compared: ({ uri }) => uri,
  id: ({ volume }) => volume,

  async create(inputs) {
    await ensureCloudInitDisk(inputs, inputs.seed);
    return { written: digest(canonical(inputs.seed)) };
  },

  async update(before, after) {
    await requireSamePlace(before, after);
    return { written: before.written };
  },

  read: observe,
  delete: deleteVolume,
};
