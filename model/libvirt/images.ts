import type { BundleLocation } from "../bundle/manifest";
import { digest } from "./identifiers";

export interface ImageSource {
  /** A path, or an HTTP(S) URL. */
  source: string;
  /** SHA-256 or SHA-512, in lower-case hexadecimal. */
  checksum?: string;
  /** A bundle that has the file, so that `source` is only its name. */
  bundle?: BundleLocation;
}

export type DiskFormat = "qcow2" | "raw";
export type Wrapping = "gzip" | "xz" | "zstd" | "bzip2" | "tar";
export type Content = { disk: DiskFormat } | { wrapping: Wrapping } | { unusable: string };

/** A new image gets a new volume, because disks made from the old one go on reading it. */
export const imageVolumeName = (name: string, { source, checksum }: ImageSource): string =>
  `${name}-${digest(checksum ?? source).slice(0, 10)}.img`;

/** The name that the same image has with other content. */
export const withImageContent = (volume: string, checksum: string): string =>
  imageVolumeName(volume.replace(/-\w+\.img$/, ""), { source: "", checksum });

export const HEAD_BYTES = 512;

const convert = (format: string): Content => ({
  unusable: `a ${format} disk. Convert it with \`qemu-img convert -O qcow2\``,
});

const SIGNATURES: [offset: number, bytes: string, content: Content][] = [
  [0, "\x1f\x8b", { wrapping: "gzip" }],
  [0, "\xfd7zXZ\0", { wrapping: "xz" }],
  [0, "\x28\xb5\x2f\xfd", { wrapping: "zstd" }],
  [0, "BZh", { wrapping: "bzip2" }],
  [257, "ustar", { wrapping: "tar" }],
  [0, "PK\x03\x04", { unusable: "a zip archive. Unpack it first" }],
  [0, "KDMV", convert("VMDK")],
  [0, "vhdxfile", convert("VHDX")],
  [0, "conectix", convert("VHD")],
  [64, "\x7f\x10\xda\xbe", convert("VDI")],
];

/** What a file is, from its first bytes and its size. Its name says nothing: `.img` is used for both formats. */
export function identify(head: Buffer, bytes: number): Content {
  const has = (offset: number, text: string): boolean => head.toString("latin1", offset, offset + text.length) === text;
  if (has(0, "QFI\xfb") && head.length === HEAD_BYTES) {
    // A backing file would have the hypervisor open a path of the image's choosing.
    return head.readBigUInt64BE(8) === 0n
      ? { disk: "qcow2" }
      : { unusable: "a qcow2 overlay that needs a backing file" };
  }
  const known = SIGNATURES.find(([offset, text]) => has(offset, text));
  if (known !== undefined) return known[2];
  if (/^\s*</.test(head.toString("latin1"))) return { unusable: "a web page, not a disk image" };
  return bytes > 0 && bytes % 512 === 0 ? { disk: "raw" } : { unusable: "not a disk image, or is cut short" };
}

/** The disk inside a Vagrant box or another tarball. */
export const isDiskEntry = (name: string): boolean => /(^|\/)[^./][^/]*\.(img|qcow2|raw)$/i.test(name);
