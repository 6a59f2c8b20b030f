import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { mac, size } from "../../model/config/fields";
import {
  hardwareOptions,
  objectName,
  pciAddress,
  refuseImpossibleHardware,
  VNC_ADDRESS,
} from "../../model/config/libvirt";
import { discardedDisk, diskName } from "../../model/config/pools";
import type { PoolGuard } from "../../model/libvirt/domain-changes";
import type { Disk } from "../../model/libvirt/domain-xml";
import { macAddress } from "../../model/libvirt/identifiers";
import { toBytes } from "../../model/sizes";
import { domainId, volumeId } from "../../model/vm-inventory";
import { type SshArgs, withSecretsHidden } from "../machine";
import { Managed } from "../managed";
import { claimName } from "../unique-names";
import { ClaimableVm } from "../upkeep";
import { validated } from "../user-errors";
import { listInInventory } from "../vm-inventory";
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
  /** The disk to boot from. The domain runs on this volume's hypervisor. Another one is a rebuild. */
  systemDisk: Volume;
  /** By name. The guest finds each at `/dev/disk/by-id/virtio-NAME`. */
  dataDisks?: Record<string, Volume>;
  /** Data disks that one edit may delete: dropped ones, or in a later run those of this domain when it goes. */
  discardDisks?: string[];
  cloudInit?: CloudInitDisk;
  /** By default a MAC follows from the stack's and the domain's names. */
  nics: { network: Network; mac?: string }[];
  /** Devices of the hypervisor to pass through, such as `0000:3b:00.0`. */
  pciDevices?: string[];
  /** Start it when the hypervisor starts. True by default. */
  autostart?: boolean;
  /** With `cloudInit`: wait until this login works and cloud-init has finished, and learn `hostKey`. */
  ssh?: SshArgs;
  /** 900 by default. */
  bootTimeoutSeconds?: number;
  /** Restart or rebuild it without asking its guest whether it has joined a cluster that this program does not have. */
  allowUndrained?: boolean;
  /** For a VM of a stack file's pool: messages then name the pool's settings, and what is given here is held. */
  poolMember?: PoolGuard;
}

const schema = z
  .strictObject({
    name: objectName,
    cpus: z.int().min(1).max(1024).default(2),
    memory: size.default("2Gi"),
    ...hardwareOptions,
    autostart: z.boolean().default(true),
    bootTimeoutSeconds: z.int().min(1).default(900),
    nics: z.array(z.strictObject({ mac })),
    pciDevices: z.array(pciAddress).default([]),
    dataDisks: z.array(diskName).max(24),
    discardDisks: z.array(discardedDisk).default([]),
    allowUndrained: z.boolean().optional(),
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

/** A VM. A change to its hardware restarts it in its turn, drained if it is a cluster's node. It is never replaced. */
export class Domain extends pulumi.ComponentResource {
  /** Those of its NICs, in order. */
  readonly macs: string[];
  /** With `ssh`: the guest's SSH host key, as read from its console. Known once the guest is up. */
  readonly hostKey: pulumi.Output<string | undefined>;

  constructor(resourceName: string, args: DomainArgs, options?: pulumi.ComponentResourceOptions) {
    const {
      systemDisk,
      dataDisks = {},
      cloudInit,
      nics,
      ssh,
      poolMember,
      name: wanted = resourceName,
      ...plain
    } = args;
    const data = Object.entries(dataDisks).sort(([a], [b]) => (a < b ? -1 : 1));
    const settings = validated(resourceName, schema, {
      ...plain,
      name: wanted,
      nics: nics.map((nic, index) => ({ mac: nic.mac ?? macAddress(pulumi.getStack(), wanted, index) })),
      dataDisks: data.map(([serial]) => serial),
    });
    refuseUnusable(resourceName, args);
    const { uri, owner } = systemDisk.pool;
    claimName(`domain on ${uri.replace(/\?.*/, "")}`, settings.name, resourceName);
    super("kubestead:libvirt:Domain", resourceName, {}, options);

    const { name, memory, autostart, bootTimeoutSeconds, discardDisks, allowUndrained, ...parts } = settings;
    const { dataDisks: serials, nics: checkedNics, pciDevices, ...kind } = parts;
    this.macs = checkedNics.map((nic) => nic.mac);
    const hardware = {
      ...kind,
      vnc: kind.vnc ?? (kind.vncAddress === VNC_ADDRESS ? undefined : true),
      memoryBytes: toBytes(memory),
      disks: [
        attach(systemDisk, "disk"),
        ...data.map(([serial, disk]) => attach(disk, "disk", serial)),
        ...(cloudInit ? [attach(cloudInit, "seed")] : []),
      ],
      nics: nics.map(({ network }, index) => ({ ...network.attachment, mac: this.macs[index] ?? "" })),
      // Absent without any, since a VM is restarted when the digest of its hardware changes.
      pciDevices: pciDevices.length > 0 ? pciDevices.toSorted() : undefined,
    };
    const vm = new ClaimableVm({
      name,
      reference: { domain: { uri, name } },
      addresses: this.macs.flatMap(
        (mac, index) => cloudInit?.addresses[mac] ?? nics[index]?.network.addresses[mac] ?? [],
      ),
      ssh,
      loginArgument: "ssh",
      disruptive: hardware,
    });
    const inputs = {
      uri,
      owner,
      name,
      hardware,
      autostart,
      guest: ssh && { ssh: withSecretsHidden(ssh), bootTimeoutSeconds },
      systemDiskBytes: systemDisk.bytes,
      discardDisks,
      allowUndrained,
      guard: poolMember,
      node: vm.node,
    };
    const dependsOn = [
      systemDisk,
      ...Object.values(dataDisks),
      ...(cloudInit ? [cloudInit] : []),
      ...nics.map(({ network }) => network),
    ];
    const resource = new Managed("LibvirtDomain", resourceName, inputs, { parent: this, dependsOn }, ["hostKey"]);
    this.hostKey = resource.output("hostKey");
    vm.hostKey = this.hostKey;

    listInInventory({
      ids: [domainId(name)],
      component: this,
      parent: options?.parent,
      resource,
      dataDisks: data.map(([disk, volume]) => ({
        id: volumeId(attach(volume, "disk")),
        vm: name,
        disk,
        pool: poolMember?.pool,
      })),
      consents: poolMember ? undefined : { [name]: discardDisks },
    });
    this.registerOutputs({});
  }
}
