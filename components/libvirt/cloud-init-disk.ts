import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { AddressRange } from "../../model/addresses";
import { cloudInitSchema, type CloudInitSettings } from "../../model/config/cloud-init";
import { address, checked, domainName, mac, mtu, nodeName } from "../../model/config/fields";
import { objectName } from "../../model/config/libvirt";
import type { GuestNic } from "../../model/libvirt/nocloud";
import { Managed } from "../managed";
import { validated } from "../user-errors";
import type { Pool } from "./pool";

export type { GuestNic };

/** Besides these, all that a stack file has under `libvirt.cloudInit`. */
export interface CloudInitDiskArgs extends Omit<CloudInitSettings, "authorizedKeys" | "password"> {
  pool: Pool;
  /** The volume's name, without an extension. The resource's name by default. */
  name?: string;
  hostname: string;
  /** The DNS domain. */
  domain?: string;
  /** Public keys that may log in as `user`. */
  authorizedKeys?: pulumi.Input<string>[];
  /** The password of `user`, for the console. Only its hash goes on the disk. */
  password?: pulumi.Input<string>;
  /** Matched to the domain's NICs by MAC. Without any, the first NIC uses DHCP. */
  nics?: GuestNic[];
  /** What preview tells the user to do to get changed settings into the VM. */
  renewal?: string;
}

const prefixed = checked(
  (text) => text.includes("/") && AddressRange.tryParse(text) !== undefined,
  "an address with its prefix, such as 10.0.0.5/24",
);

const nic = z.strictObject({
  mac,
  address: prefixed.optional(),
  gateway: address.optional(),
  secondAddress: prefixed.optional(),
  secondGateway: address.optional(),
  dns: z.array(address).optional(),
  mtu: mtu.optional(),
});

const schema = cloudInitSchema.extend({
  name: objectName,
  hostname: nodeName,
  domain: domainName.optional(),
  nics: z.array(nic).default([]),
  renewal: z.string().default("To use them, make a CloudInitDisk and a system disk with new names."),
});

/** A NoCloud disk. It takes effect at a VM's first boot, and has the VM print its host key on its console at each. */
export class CloudInitDisk extends pulumi.ComponentResource {
  readonly pool: Pool;
  /** Its name in the pool. */
  readonly volumeName: string;
  /** The static addresses that it gives, by MAC. */
  readonly addresses: Record<string, string | undefined>;

  constructor(
    name: string,
    { pool, authorizedKeys = [], password, ...args }: CloudInitDiskArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const plainKeys = authorizedKeys.filter((key) => typeof key === "string");
    const {
      name: stem,
      renewal,
      ...settings
    } = validated(name, schema, { ...args, name: args.name ?? name, authorizedKeys: plainKeys });
    super("kubestead:libvirt:CloudInitDisk", name, {}, options);
    this.pool = pool;
    this.volumeName = `${stem}.iso`;
    this.addresses = Object.fromEntries(settings.nics.map(({ mac, address }) => [mac, address?.split("/")[0]]));

    const keys = [...settings.authorizedKeys, ...authorizedKeys.filter((key) => typeof key !== "string")];
    // Secret as a whole, since a user's cloud-config can hold anything.
    const seed = pulumi.secret({ ...settings, authorizedKeys: keys, password });
    const inputs = { uri: pool.uri, owner: pool.owner, pool: pool.poolName, volume: this.volumeName, seed, renewal };
    new Managed("LibvirtSeed", name, inputs, { parent: this, dependsOn: pool, additionalSecretOutputs: ["written"] });
    this.registerOutputs({});
  }
}
