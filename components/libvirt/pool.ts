import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { DEFAULT_URI, libvirtUri, objectName, poolPath } from "../../model/config/libvirt";
import { Managed } from "../managed";
import { validated } from "../user-errors";

export interface PoolArgs {
  /** Any libvirt URI. `qemu:///system` by default. */
  uri?: string;
  /** Its name in libvirt. The resource's name by default. */
  name?: string;
  /** Use the pool of that name, such as `default`, in place of making one. It is never deleted. */
  existing?: boolean;
  /** The folder of a pool to make. `/var/lib/libvirt/images/NAME` by default. */
  path?: string;
}

const schema = z
  .strictObject({
    uri: libvirtUri.default(DEFAULT_URI),
    name: objectName,
    existing: z.boolean().default(false),
    path: poolPath.optional(),
  })
  .refine(({ existing, path }) => !existing || path === undefined, "give existing or path, not both");

/** A directory pool for volumes. */
export class Pool extends pulumi.ComponentResource {
  readonly uri: string;
  readonly poolName: string;
  /** Marks the pool's volumes, and the domains that boot from them, as this stack's. */
  readonly owner: pulumi.Output<string>;

  constructor(name: string, args: PoolArgs = {}, options?: pulumi.ComponentResourceOptions) {
    const {
      uri,
      name: pool,
      existing,
      path = `/var/lib/libvirt/images/${pool}`,
    } = validated(name, schema, { ...args, name: args.name ?? name });
    super("kubestead:libvirt:Pool", name, {}, options);
    this.uri = uri;
    this.poolName = pool;
    this.owner = new Managed("Owner", name, {}, { parent: this, dependsOn: options?.dependsOn }).id;
    new Managed(
      "LibvirtPool",
      name,
      { uri, pool, owner: this.owner, path: existing ? undefined : path },
      { parent: this },
    );
    this.registerOutputs({});
  }
}
