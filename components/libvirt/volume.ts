import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import type { BundleLocation } from "../../model/bundle/manifest";
import { size } from "../../model/config/fields";
import { checksum, imageSource, objectName } from "../../model/config/libvirt";
import { imageVolumeName } from "../../model/libvirt/images";
import { toBytes } from "../../model/sizes";
import { volumeId } from "../../model/vm-inventory";
import { Managed } from "../managed";
import { claimName } from "../unique-names";
import { validated } from "../user-errors";
import { listInInventory } from "../vm-inventory";
import type { Pool } from "./pool";

interface SharedArgs {
  pool: Pool;
  /** The volume's name, without an extension. The resource's name by default. */
  name?: string;
}

export interface ImageVolumeArgs extends SharedArgs {
  /** A path or an HTTP(S) URL. qcow2 or raw; plain, compressed, or in a Vagrant `.box`. */
  source: string;
  /** The SHA-256 or SHA-512 of the file as it is published. */
  checksum?: string;
  /** Takes the file from a bundle that was made with `offline.vmImage`, in place of fetching `source`. */
  bundle?: BundleLocation;
}

export interface DiskVolumeArgs extends SharedArgs {
  /** Such as `40Gi`. It can grow, and never shrink. */
  size: string;
  /** A base image in the same pool to start from, copy-on-write. Without it the disk is blank. */
  backing?: Volume;
  /** What preview tells the user to do to get a newer base image onto this disk. */
  renewal?: string;
}

export type VolumeArgs = ImageVolumeArgs | DiskVolumeArgs;

const imageSchema = z.strictObject({
  name: objectName,
  source: imageSource,
  checksum: checksum.optional(),
  bundle: z.custom<BundleLocation>().optional(),
});
const diskSchema = z.strictObject({
  name: objectName,
  size,
  renewal: z.string().default("To use it, make a Volume with a new name."),
});

/** A base image, an overlay on one, or a blank disk. */
export class Volume extends pulumi.ComponentResource {
  readonly pool: Pool;
  /** Its name in the pool. That of a base image from a local file with no checksum has another ending there. */
  readonly volumeName: string;
  /** Of a base image, as it is in the pool. */
  private readonly imageName?: pulumi.Output<string | undefined>;
  /** Absent for a base image, which no VM may write to. */
  readonly bytes?: number;

  constructor(name: string, args: VolumeArgs, options?: pulumi.ComponentResourceOptions) {
    super("kubestead:libvirt:Volume", name, {}, options);
    const { pool, backing, ...settings } = { backing: undefined, ...args, name: args.name ?? name };
    const place = { uri: pool.uri, owner: pool.owner, pool: pool.poolName };
    const childOptions = { parent: this, dependsOn: backing ? [pool, backing] : [pool] };
    this.pool = pool;

    if ("source" in settings) {
      const { name: stem, ...image } = validated(name, imageSchema, settings);
      this.volumeName = imageVolumeName(stem, image);
      const inputs = { ...place, volume: this.volumeName, image };
      this.imageName = new Managed("LibvirtImage", name, inputs, childOptions, ["volume"]).output("volume");
    } else {
      const disk = validated(name, diskSchema, settings);
      if (backing !== undefined && (backing.pool !== pool || backing.bytes !== undefined)) {
        throw new pulumi.RunError(`${name}.backing: must be a Volume with a source, in the same Pool.`);
      }
      this.volumeName = `${disk.name}.qcow2`;
      this.bytes = toBytes(disk.size);
      const inputs = {
        ...place,
        volume: this.volumeName,
        bytes: this.bytes,
        backing: backing?.imageName,
        renewal: disk.renewal,
      };
      claimName(`volume in the pool ${pool.poolName} on ${pool.uri.replace(/\?.*/, "")}`, this.volumeName, name);
      const resource = new Managed("LibvirtDisk", name, inputs, childOptions);
      listInInventory({ ids: [volumeId(inputs)], component: this, parent: options?.parent, resource });
    }
    this.registerOutputs({});
  }
}
