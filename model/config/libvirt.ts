import { z } from "zod";
import { cloudInitSchema } from "./cloud-init";
import { address, checked, cidr, domainName, mtu, shaped, shortName } from "./fields";

/** As `lspci -D` prints it. */
export const pciAddress = shaped(
  /^[\da-f]{4}:[\da-f]{2}:[01][\da-f]\.[0-7]$/i,
  "a PCI address as `lspci -D` prints it, such as 0000:3b:00.0",
).toLowerCase();

export const DEFAULT_URI = "qemu:///system";

export const libvirtUri = checked(
  (text) => /^[a-z][a-z+\d]*:\/\/(?!-)\S*$/.test(text) && URL.canParse(text),
  "a libvirt URI, such as qemu:///system or qemu+ssh://me@host/system",
);
export const objectName = shaped(
  /^\w[\w.+-]{0,127}$/,
  "a libvirt name: use letters, digits, dots, hyphens and underscores",
);
export const bridgeName = shaped(/^\w[\w.-]{0,14}$/, "the name of a network interface");
export const poolPath = shaped(/^\/(\t|\P{Cc})+$/u, "an absolute path");

export const imageSource = z
  .string()
  .min(1)
  .refine((text) => !/^[a-z]+:\/\//i.test(text) || (/^https?:\/\/[^/@]+\//i.test(text) && URL.canParse(text)), {
    error: "must be a file's path, or an http:// or https:// URL without credentials",
  });

export const checksum = shaped(
  /^((sha|SHA)(256|512):)?([\da-fA-F]{64}|[\da-fA-F]{128})$/,
  "a SHA-256 or SHA-512 digest in hexadecimal",
).overwrite((text) => text.replace(/^.*:/, "").toLowerCase());

export const NETWORK_MODES = ["nat", "routed", "isolated"] as const;

export const VNC_ADDRESS = "127.0.0.1";

export const hardwareOptions = {
  emulation: z.boolean().default(false).describe("Run without KVM, in software. It is many times slower."),
  arch: z.enum(["amd64", "arm64"]).default("amd64").describe("The VMs' architecture, which must be the image's."),
  firmware: z.enum(["bios", "uefi"]).optional().describe("`bios` on amd64 by default. arm64 has only `uefi`."),
  cpuMode: z
    .enum(["host-passthrough", "host-model", "maximum"])
    .optional()
    .describe("`host-passthrough` by default, with KVM."),
  diskCache: z
    .enum(["none", "writeback", "writethrough", "unsafe"])
    .optional()
    .describe("QEMU's cache mode for the disks."),
  guestAgent: z.boolean().default(true).describe("Adds the channel for qemu-guest-agent."),
  vnc: z
    .boolean()
    .optional()
    .describe(
      "Adds a VNC display, open to every user of the hypervisor. A new VM has none, unless `vncAddress` is set.",
    ),
  vncAddress: address.default(VNC_ADDRESS).describe("Where VNC listens on the hypervisor. It has no password."),
};

export function refuseImpossibleHardware(
  { arch, firmware, emulation, cpuMode }: z.output<z.ZodObject<typeof hardwareOptions>>,
  context: z.RefinementCtx,
): void {
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if (arch === "arm64" && firmware === "bios") refuse("firmware", "arm64 has no BIOS; use uefi");
  if (emulation && cpuMode === "host-passthrough") refuse("cpuMode", "host-passthrough needs KVM, and emulation is on");
}

const network = z
  .strictObject({
    cidr: cidr.describe("The VMs' network, in IPv4 or IPv6."),
    secondCidr: cidr.optional().describe("For a dual stack, its addresses in the other family."),
    mtu: mtu.default(1500).describe("Its MTU, which the VMs' NICs and the pod network follow."),
    mode: z.enum(NETWORK_MODES).optional().describe("For a network that kubestead makes. `nat` by default."),
    existing: objectName.optional().describe("A libvirt network to use as it is, in place of making one."),
    bridge: bridgeName.optional().describe("A bridge on the hypervisors to use, in place of making a network."),
    domain: domainName.optional().describe("The VMs' DNS domain."),
    gateway: address.optional().describe("With `existing` or `bridge`. The network's first address by default."),
    secondGateway: address.optional().describe("The same, for `secondCidr`."),
    dns: z.array(address).optional().describe("The VMs' DNS servers. The gateway by default."),
  })
  .superRefine(({ mode, existing, bridge, gateway, secondGateway, secondCidr }, context) => {
    if ([mode, existing, bridge].filter(Boolean).length > 1)
      context.addIssue("give only one of mode, existing and bridge");
    if (secondGateway !== undefined && secondCidr === undefined) context.addIssue("secondGateway goes with secondCidr");
    if ((gateway ?? secondGateway) !== undefined && (existing ?? bridge) === undefined) {
      context.addIssue(
        "gateway goes with existing or bridge; a network that kubestead makes has it on its first address",
      );
    }
  });

const storagePool = z
  .strictObject({
    existing: objectName.optional().describe("A directory pool to use, such as `default`. It is never deleted."),
    path: poolPath.optional().describe("The folder of a pool to make. `/var/lib/libvirt/images/CLUSTER` by default."),
  })
  .refine(({ existing, path }) => existing === undefined || path === undefined, "give existing or path, not both");

const jumpHost = shaped(/^(\w[\w.-]*@)?\w[\w.-]*(:\d+)?$/, "a host for ssh, such as me@host:22");

const hypervisor = z.strictObject({
  name: shortName.describe("What pools call it. A stack that had only `uri` knew that one as `default`."),
  uri: libvirtUri.describe("Its libvirt URI."),
});

export const libvirtSchema = z
  .strictObject({
    uri: libvirtUri.optional().describe(`The hypervisor. \`${DEFAULT_URI}\` by default.`),
    hypervisors: z
      .array(hypervisor)
      .min(1)
      .optional()
      .describe("Several hypervisors on a shared bridge, in place of `uri`."),
    jumpHost: jumpHost
      .optional()
      .describe("A host that your `ssh` reaches the VMs through. By default, that of a `qemu+ssh` URI."),
    image: imageSource.describe(
      "A cloud image: a path or an HTTP(S) URL. qcow2, raw, compressed, or a Vagrant `.box`.",
    ),
    imageChecksum: checksum.optional().describe("The SHA-256 or SHA-512 of the file as it is published."),
    network: network.describe("The network that the VMs join."),
    storagePool: storagePool.prefault({}).describe("Where the disks go."),
    cloudInit: cloudInitSchema.prefault({}).describe("What a new VM is set up with."),
    ...hardwareOptions,
    autostart: z.boolean().default(true).describe("Start the VMs when the hypervisor starts."),
    bootTimeoutSeconds: z.int().min(1).default(900).describe("How long a VM may take to come up."),
  })
  .refine(({ uri, hypervisors }) => uri === undefined || hypervisors === undefined, "give uri or hypervisors, not both")
  .superRefine(refuseImpossibleHardware);

export type LibvirtConfig = z.output<typeof libvirtSchema>;
