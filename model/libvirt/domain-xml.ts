import type { z } from "zod";
import type { hardwareOptions } from "../config/libvirt";
import { canonical, type Tree } from "../objects";
import { digest } from "./identifiers";
import { toXml, type Xml } from "./xml";

export const RECORD_NAMESPACE = "urn:kubestead:vm:1";

export interface Disk {
  pool: string;
  volume: string;
  kind: "disk" | "seed";
  /** The guest sees the disk as /dev/disk/by-id/virtio-SERIAL. */
  serial?: string;
}

export interface Nic {
  network?: string;
  bridge?: string;
  mac: string;
  mtu?: number;
}

/** All that takes a restart to change. */
export interface Hardware extends z.output<z.ZodObject<typeof hardwareOptions>> {
  cpus: number;
  memoryBytes: number;
  disks: Disk[];
  nics: Nic[];
  pciDevices?: string[];
}

/** Kept in the domain's own metadata, where a run that was killed left it for the next. */
export interface DomainRecord {
  /** A digest of the hardware that it was defined with. */
  hardware?: string;
  hostKey?: string;
  /** Set once it has come up for the first time. */
  established?: "yes";
}

export interface DomainDefinition {
  name: string;
  uuid: string;
  hardware: Hardware;
  /** For each disk, in order. */
  files: { path: string; format: string }[];
  consoleLog: string;
  record: DomainRecord;
}

export const hardwareDigest = (hardware: Hardware): string => digest(canonical(hardware)).slice(0, 16);
export const machineType = ({ arch }: Pick<Hardware, "arch">): { arch: string; machine: string } =>
  arch === "amd64" ? { arch: "x86_64", machine: "q35" } : { arch: "aarch64", machine: "virt" };

export const recordAttributes = ({ hardware, hostKey, established }: DomainRecord): Tree => ({
  $hardware: hardware,
  $hostKey: hostKey,
  $established: established,
});

export const recordIn = (domain: Xml): DomainRecord => ({
  hardware: domain.text("metadata/vm/$hardware"),
  hostKey: domain.text("metadata/vm/$hostKey"),
  established: domain.text("metadata/vm/$established") === "yes" ? "yes" : undefined,
});

/** Also notices the edits that people make by hand. */
export const hasHardware = (domain: Xml, hardware: Hardware): boolean =>
  recordIn(domain).hardware === hardwareDigest(hardware) &&
  domain.text("vcpu") === `${hardware.cpus}` &&
  domain.text("memory") === `${hardware.memoryBytes / 1024}`;

function cpu({ cpuMode, emulation, arch }: Hardware): Tree | undefined {
  if (cpuMode !== undefined || !emulation) return { $mode: cpuMode ?? "host-passthrough" };
  // QEMU's default for this board is a 32-bit CPU.
  return arch === "arm64" ? { $mode: "custom", model: "cortex-a57" } : undefined;
}

function os(hardware: Hardware): Tree {
  const { arch, machine } = machineType(hardware);
  const uefi = hardware.firmware === "uefi" || hardware.arch === "arm64";
  return {
    ...(uefi && { $firmware: "efi", firmware: { feature: { $enabled: "no", $name: "secure-boot" } } }),
    type: { $arch: arch, $machine: machine, "#text": "hvm" },
    boot: { $dev: "hd" },
  };
}

/** libvirt takes it from the hypervisor's driver as the VM starts, and gives it back afterwards. */
function hostDevice(address: string): Tree {
  const [$domain, $bus, $slot, $function] = address.split(/[:.]/).map((part) => `0x${part}`);
  return {
    $mode: "subsystem",
    $type: "pci",
    $managed: "yes",
    source: { address: { $domain, $bus, $slot, $function } },
  };
}

function devices({ hardware, files, consoleLog }: DomainDefinition): Tree {
  return {
    // By path: AppArmor's helper does not resolve a pool and volume name. The seed is virtio too, as cloud kernels lack SATA.
    disk: hardware.disks.map(({ kind, serial }, index) => ({
      $type: "file",
      $device: "disk",
      driver: {
        $name: "qemu",
        $type: files[index]?.format,
        $cache: hardware.diskCache,
        $discard: kind === "disk" ? "unmap" : undefined,
      },
      source: { $file: files[index]?.path },
      target: { $dev: `vd${String.fromCharCode(97 + index)}`, $bus: "virtio" },
      serial,
      readonly: kind === "seed" ? "" : undefined,
    })),
    interface: hardware.nics.map(({ network, bridge, mac, mtu }) => ({
      $type: bridge === undefined ? "network" : "bridge",
      mac: { $address: mac },
      source: { $network: network, $bridge: bridge },
      model: { $type: "virtio" },
      mtu: mtu && { $size: mtu },
    })),
    hostdev: hardware.pciDevices?.map(hostDevice),
    serial: { $type: "pty", log: { $file: consoleLog, $append: "off" } },
    channel: hardware.guestAgent
      ? { $type: "unix", target: { $type: "virtio", $name: "org.qemu.guest_agent.0" } }
      : undefined,
    graphics: hardware.vnc
      ? { $type: "vnc", $autoport: "yes", listen: { $type: "address", $address: hardware.vncAddress } }
      : undefined,
    // Debian's images do not boot by BIOS without a display adapter.
    video:
      hardware.arch === "amd64" || hardware.vnc
        ? { model: { $type: hardware.arch === "amd64" ? "vga" : "virtio" } }
        : undefined,
    rng: { $model: "virtio", backend: { $model: "random", "#text": "/dev/urandom" } },
  };
}

export function domainXml(definition: DomainDefinition): string {
  const { name, uuid, hardware, record } = definition;
  return toXml({
    domain: {
      $type: hardware.emulation ? "qemu" : "kvm",
      name,
      uuid,
      metadata: { "kubestead:vm": { "$xmlns:kubestead": RECORD_NAMESPACE, ...recordAttributes(record) } },
      memory: { $unit: "KiB", "#text": hardware.memoryBytes / 1024 },
      vcpu: hardware.cpus,
      os: os(hardware),
      features: { acpi: "", apic: hardware.arch === "amd64" ? "" : undefined },
      cpu: cpu(hardware),
      clock: { $offset: "utc" },
      devices: devices(definition),
    },
  });
}
