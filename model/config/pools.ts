import { z } from "zod";
import type { Problem } from "../errors";
import { ROLES } from "../machine";
import { addressRun, cidr, mtu, nodeMarks, nodeName, shaped, shortName, size } from "./fields";
import { bridgeName, checksum, imageSource, objectName, pciAddress } from "./libvirt";
import { ANTI_AFFINITY, cloudName } from "./openstack";

/** Short, because it is also the disk's serial number. */
export const diskName = shaped(
  /^[a-z][a-z\d-]{0,19}$/,
  "a disk name: use up to 20 lower-case letters, digits and hyphens",
);

/** In `discardDisks`: a disk's name, or `VM.DISK` for that of one VM. */
export const discardedDisk = shaped(
  /^([\w.-]+\.)?[a-z][a-z\d-]{0,19}$/,
  "a disk name, such as data, or a VM's disk, such as staging-worker-3.data",
);

const nic = z
  .strictObject({
    network: objectName.optional().describe("A libvirt network."),
    bridge: bridgeName.optional().describe("A bridge on the hypervisor."),
    mtu: mtu.optional().describe("Its MTU."),
    cidr: cidr.optional().describe("Its network, with `addresses`."),
    addresses: addressRun.optional().describe("Node n gets the nth of these. By default, one by DHCP."),
  })
  .refine(
    ({ cidr, addresses }) => (cidr === undefined) === (addresses === undefined),
    "give both cidr and addresses, or neither",
  )
  .refine(
    ({ network, bridge }) => (network === undefined) !== (bridge === undefined),
    "give one of network and bridge",
  );

const machineSettings = {
  count: z.int().min(0).optional().describe("How many VMs. 1 by default."),
  cpus: z.int().min(1).max(1024).optional().describe("vCPUs for each. 2 by default."),
  memory: size.optional().describe("Memory for each. 2Gi by default."),
  disk: size
    .optional()
    .describe("The system disk of each. libvirt: 20Gi by default. OpenStack: boots from a volume of this size."),
  addresses: addressRun
    .optional()
    .describe("The pool's own address range. By default it follows from the pool's name."),
  remove: z.array(nodeName).optional().describe("Nodes to leave out, by name or number. `count` counts the others."),
  rebuild: z
    .int()
    .min(0)
    .optional()
    .describe("Raise it to give each VM a new system disk, one at a time. 0 by default."),
  image: imageSource.optional().describe("Overrides `libvirt.image` or `openstack.image`."),
  imageChecksum: checksum.optional().describe("The checksum of the pool's own image."),
  dataDisks: z
    .record(diskName, size)
    .optional()
    .describe("Blank disks by name. They grow in place and survive a rebuild."),
  discardDisks: z
    .array(discardedDisk)
    .optional()
    .describe("Data disks that one edit may delete, by name or as `VM.DISK`: dropped ones, or those of VMs that go."),
  nics: z.array(nic).optional().describe("More NICs."),
  pciDevices: z
    .record(nodeName, z.array(pciAddress))
    .optional()
    .describe("Devices of the hypervisor to pass through, such as GPUs, by a node's name or number."),
  hypervisors: z
    .array(shortName)
    .min(1)
    .optional()
    .describe("Node n goes on the nth of these, wrapping round. All by default."),
  flavor: cloudName.optional().describe("OpenStack: the flavor, in place of `cpus` and `memory`."),
  zones: z.array(cloudName).min(1).optional().describe("OpenStack: node n goes in the nth of these, wrapping round."),
  antiAffinity: z
    .enum(ANTI_AFFINITY)
    .optional()
    .describe("OpenStack: `soft` by default. `hard` never puts two on one host."),
  volumeType: cloudName.optional().describe("OpenStack: the type of its volumes."),
};

const BACKEND_SETTINGS = {
  libvirt: ["cpus", "memory", "imageChecksum", "nics", "pciDevices", "hypervisors"],
  openstack: ["flavor", "zones", "antiAffinity", "volumeType"],
} as const;

/** Settings that would do nothing on this backend. */
export function foreignSettings(pools: Record<string, PoolConfig>, backend: keyof typeof BACKEND_SETTINGS): Problem[] {
  const other = backend === "libvirt" ? "openstack" : "libvirt";
  return Object.entries(pools).flatMap(([name, pool]) =>
    BACKEND_SETTINGS[other]
      .filter((key) => pool[key] !== undefined)
      .map((key) => ({ path: ["pools", name, key], message: `applies to ${other} only` })),
  );
}

/** Settings that mean nothing for hosts that exist already. */
export const MACHINE_SETTINGS = Object.keys(machineSettings) as (keyof typeof machineSettings)[];

export const poolSchema = z.strictObject({
  role: z
    .enum(ROLES)
    .default("worker")
    .describe("`both` is a control plane that also runs workloads. `etcd` runs only etcd. `none` is no node."),
  ...nodeMarks.shape,
  ...machineSettings,
});

export type PoolConfig = z.output<typeof poolSchema>;
