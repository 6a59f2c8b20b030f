import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { mac, size } from "../../model/config/fields";
import { hardwareOptions, objectName, refuseImpossibleHardware } from "../../model/config/libvirt";
import { diskName } from "../../model/config/pools";
import type { Disk } from "../../model/libvirt/domain-xml";
import { macAddress } from "../../model/libvirt/identifiers";
import { toBytes } from "../../model/sizes";
import type { DomainInputs } from "../../providers/libvirt/domain";
import { type SshArgs, withSecretsHidden } from "../machine";
import { type DeepInput, Managed } from "../managed";
import { validated } from "../user-errors";
import type { CloudInitDisk } from "./cloud-init-disk";
import type { Network } from "./network";
import type { Volume } from "./volume";

/** Besides these, a stack file's `libvirt.emulation`, `arch`, `firmware`, `cpuMode`, `diskCache`, `guestAgent` and `vnc`. */
export interface DomainArgs extends z.input<z.ZodObject<typeof hardwareOptions>> {
  /** Its name in libvirt. The resource's name by default. */
  name?: string;
  /** 2 by default. */
  cpus?: number;
  /** `2Gi` by default. */
  memory?: string;
  /** The disk to boot from. The domain runs on this volume's hypervisor. */
  systemDisk: Volume;
  /** By name. The guest finds each at `/dev/disk/by-id/virtio-NAME`. */
  dataDisks?: Record<string, Volume>;
  cloudInit?: CloudInitDisk;
  /** By default a MAC follows from the stack's and the domain's names. */
  nics: { network: Network; mac?: string }[];
  /** Start it when the hypervisor starts. True by default. */
  autostart?: boolean;
  /** With `cloudInit`: wait until this login works and cloud-init has finished, and learn `hostKey`. */
  ssh?: SshArgs;
  /** 900 by default. */
  bootTimeoutSeconds?: number;
}

/** What a cluster adds to each of its domains. */
export type ClusterDuties = { [Key in "guard" | "node"]?: DeepInput<DomainInputs[Key]> };

const schema = z
  .strictObject({
    name: objectName,
    cpus: z.int().min(1).max(1024).default(2),
    memory: size.default("2Gi"),
    ...hardwareOptions,
    autostart: z.boolean().default(true),
    bootTimeoutSeconds: z.int().min(1).default(900),
    nics: z.array(z.strictObject({ mac })),
    dataDisks: z.array(diskName).max(24),
  })
  .superRefine(refuseImpossibleHardware);

const attach = ({ pool, volumeName }: Volume | CloudInitDisk, kind: Disk["kind"], serial?: string): Disk => ({
  pool: pool.poolName,
  volume: volumeName,
  kind,
  serial,
});

function refuseUnusable(name: string, { systemDisk, dataDisks = {}, cloudInit, ssh }: DomainArgs): void {
  const refuse = (cause: string): never => {
    throw new pulumi.RunError(`${name}: ${cause}.`);
  };
  const disks = [systemDisk, ...Object.values(dataDisks)];
  if (disks.some(({ bytes }) => bytes === undefined))
    refuse("a base image cannot be a disk. Make a Volume with it as `backing`");
  if ([...disks, cloudInit ?? systemDisk].some(({ pool }) => pool.uri !== systemDisk.pool.uri))
    refuse("its disks must be on one hypervisor");
  if (ssh !== undefined && cloudInit === undefined)
    refuse("`ssh` needs `cloudInit`, which has the VM tell its host key");
}

/** A VM. A change to its hardware restarts it, one domain at a time, and it is never replaced. */
export class Domain extends pulumi.ComponentResource {
  /** Those of its NICs, in order. */
  readonly macs: string[];
  /** With `ssh`: the guest's SSH host key, as read from its console. Known once the guest is up. */
  readonly hostKey: pulumi.Output<string | undefined>;

  constructor(name: string, args: DomainArgs, options?: pulumi.ComponentResourceOptions, duties: ClusterDuties = {}) {
    const { systemDisk, dataDisks = {}, cloudInit, nics, ssh, name: domain = name, ...plain } = args;
    const macs = nics.map((nic, index) => ({ mac: nic.mac ?? macAddress(pulumi.getStack(), domain, index) }));
    const data = Object.entries(dataDisks).sort(([a], [b]) => (a < b ? -1 : 1));
    const settings = validated(name, schema, {
      ...plain,
      name: domain,
      nics: macs,
      dataDisks: data.map(([serial]) => serial),
    });
    refuseUnusable(name, args);
    super("kubestead:libvirt:Domain", name, {}, options);

    const {
      name: checkedName,
      memory,
      autostart,
      bootTimeoutSeconds,
      dataDisks: serials,
      nics: checkedNics,
      ...kind
    } = settings;
    this.macs = checkedNics.map((nic) => nic.mac);
    const hardware = {
      ...kind,
      memoryBytes: toBytes(memory),
      disks: [
        attach(systemDisk, "disk"),
        ...data.map(([serial, disk]) => attach(disk, "disk", serial)),
        ...(cloudInit ? [attach(cloudInit, "seed")] : []),
      ],
      nics: nics.map(({ network }, index) => ({ ...network.attachment, mac: this.macs[index] ?? "" })),
    };
    const { uri, owner } = systemDisk.pool;
    const guest = ssh && { ssh: withSecretsHidden(ssh), bootTimeoutSeconds };
    const inputs = {
      uri,
      owner,
      name: checkedName,
      hardware,
      autostart,
      guest,
      systemDiskBytes: systemDisk.bytes,
      ...duties,
    };
    const dependsOn = [
      systemDisk,
      ...Object.values(dataDisks),
      ...(cloudInit ? [cloudInit] : []),
      ...nics.map(({ network }) => network),
    ];
    this.hostKey = new Managed("LibvirtDomain", name, inputs, { parent: this, dependsOn }, ["hostKey"]).output(
      "hostKey",
    );
    this.registerOutputs({});
  }
}
