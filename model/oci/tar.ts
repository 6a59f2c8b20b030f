// Tar headers, for an archive that is read in place by seeking. Stream parsers would have to read every byte to index one.
import { UserError } from "../errors";

export const BLOCK = 512;
export const padded = (bytes: number): number => Math.ceil(bytes / BLOCK) * BLOCK;

export interface TarHeader {
  name: string;
  size: number;
  type: string;
  link: string;
}

const checksumOf = (block: Buffer): number =>
  block.reduce((sum, byte, index) => sum + (index >= 148 && index < 156 ? 32 : byte), 0);

/** Undefined for the empty block that ends an archive. */
export function parseHeader(block: Buffer): TarHeader | undefined {
  if (block.every((byte) => byte === 0)) return undefined;
  const text = (offset: number, length: number): string =>
    block.toString("utf8", offset, offset + length).split("\0")[0] ?? "";
  // From 8 GiB on, the size is binary.
  const size = block[124] === 0x80 ? Number(block.readBigUInt64BE(128)) : parseInt(text(124, 12).trim() || "0", 8);
  if (parseInt(text(148, 8), 8) !== checksumOf(block) || !Number.isSafeInteger(size) || size < 0)
    throw new UserError("a tar header is damaged");
  const prefix = block.toString("latin1", 257, 263) === "ustar\0" ? text(345, 155) : "";
  return {
    name: [prefix, text(0, 100)].filter(Boolean).join("/"),
    size,
    type: text(156, 1) || "0",
    link: text(157, 100),
  };
}

/** What a GNU long-name entry or a pax header says of the entry that follows it. */
export function overridesIn(type: string, body: string): Partial<TarHeader> {
  if (type === "L") return { name: body.split("\0")[0] };
  if (type === "K") return { link: body.split("\0")[0] };
  const record = (key: string): string | undefined => new RegExp(`^\\d+ ${key}=(.*)$`, "m").exec(body)?.[1];
  const name = record("path");
  const link = record("linkpath");
  const size = record("size");
  return {
    ...(name && { name }),
    ...(link && { link }),
    ...(size && /^\d{1,15}$/.test(size) && { size: Number(size) }),
  };
}

/** For a plain file with a name of at most 100 bytes. */
export function fileHeader(name: string, size: number): Buffer {
  const block = Buffer.alloc(BLOCK);
  block.write(name);
  block.write(["0000644", "0000000", "0000000", size.toString(8).padStart(11, "0"), "00000000000"].join("\0"), 100);
  if (size >= 8 ** 11) {
    block.fill(0, 124, 148).writeUInt8(0x80, 124);
    block.writeBigUInt64BE(BigInt(size), 128);
  }
  block.write("0", 156);
  block.write("ustar\x0000", 257);
  block.write(`${checksumOf(block).toString(8).padStart(6, "0")}\0 `, 148);
  return block;
}
