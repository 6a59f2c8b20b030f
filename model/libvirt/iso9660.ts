// The smallest ISO 9660 image that cloud-init reads: one folder of small files (ECMA-119).
// Linux shows the names in lower case and without their version, so no Joliet or Rock Ridge is needed.
const SECTOR = 2048;
const DESCRIPTOR = 16;
const TERMINATOR = 17;
const PATH_TABLE_LE = 18;
const PATH_TABLE_BE = 19;
const ROOT = 20;
const FIRST_FILE = 21;

function writeBothEndian(buffer: Buffer, offset: number, value: number, width: 2 | 4): void {
  buffer.writeUIntLE(value, offset, width);
  buffer.writeUIntBE(value, offset + width, width);
}

function directoryRecord(name: string, sector: number, bytes: number, isFolder: boolean): Buffer {
  const record = Buffer.alloc(33 + name.length + ((name.length + 1) % 2));
  record[0] = record.length;
  writeBothEndian(record, 2, sector, 4);
  writeBothEndian(record, 10, bytes, 4);
  record.set([100, 1, 1], 18); // 2000-01-01, so that the same files give the same image
  record[25] = isFolder ? 2 : 0;
  writeBothEndian(record, 28, 1, 2);
  record[32] = name.length;
  record.write(name, 33, "latin1");
  return record;
}

function writeDescriptors(image: Buffer, label: string, root: Buffer): void {
  const primary = image.subarray(DESCRIPTOR * SECTOR);
  primary.write("\x01CD001\x01", "latin1");
  primary.fill(" ", 8, 72).write(label, 40, "latin1");
  writeBothEndian(primary, 80, image.length / SECTOR, 4);
  writeBothEndian(primary, 120, 1, 2);
  writeBothEndian(primary, 124, 1, 2);
  writeBothEndian(primary, 128, SECTOR, 2);
  writeBothEndian(primary, 132, 10, 4);
  primary.writeUInt32LE(PATH_TABLE_LE, 140);
  primary.writeUInt32BE(PATH_TABLE_BE, 148);
  root.copy(primary, 156);
  primary.fill(" ", 190, 813);
  for (const date of [813, 830, 847, 864]) primary.fill("0", date, date + 16);
  primary[881] = 1;
  image.write("\xffCD001\x01", TERMINATOR * SECTOR, "latin1");
  image.set([1, 0, ROOT, 0, 0, 0, 1, 0], PATH_TABLE_LE * SECTOR);
  image.set([1, 0, 0, 0, 0, ROOT, 0, 1], PATH_TABLE_BE * SECTOR);
}

export function isoImage(label: string, files: Record<string, string>): Buffer {
  let next = FIRST_FILE;
  const placed = Object.entries(files)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, text]) => {
      const file = { name: `${name.toUpperCase()}.;1`, data: Buffer.from(text), sector: next };
      next += Math.ceil(file.data.length / SECTOR);
      return file;
    });
  // Padded, since readers look a little past the end.
  const image = Buffer.alloc((next + 32) * SECTOR);
  const root = directoryRecord("\0", ROOT, SECTOR, true);
  writeDescriptors(image, label, root);
  const entries = placed.map(({ name, data, sector }) => directoryRecord(name, sector, data.length, false));
  Buffer.concat([root, directoryRecord("\x01", ROOT, SECTOR, true), ...entries]).copy(image, ROOT * SECTOR);
  for (const { data, sector } of placed) data.copy(image, sector * SECTOR);
  return image;
}
