import { type FileHandle, open, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { partName } from "../../model/bundle/manifest";
import { UserError } from "../../model/errors";
import { BLOCK, fileHeader, padded } from "../../model/oci/tar";
import { formatSize } from "../../model/sizes";
import { type Chunks, chunksOf, readRange } from "../bytes";

export interface Entry {
  name: string;
  size: number;
  read(): Chunks;
}

export const entryOf = (name: string, content: Buffer | string): Entry => ({
  name,
  size: Buffer.byteLength(content),
  read: () => chunksOf(Buffer.from(content)),
});

export async function entryOfFile(name: string, file: string): Promise<Entry> {
  const { size } = await stat(file);
  return { name, size, read: () => readRange(file, 0, size) };
}

async function* tarOf(entries: Entry[]): Chunks {
  for (const entry of entries) {
    yield fileHeader(entry.name, entry.size);
    yield* entry.read();
    yield Buffer.alloc(padded(entry.size) - entry.size);
  }
  yield Buffer.alloc(2 * BLOCK);
}

async function writeSplit(chunks: Chunks, paths: string[], partBytes: number): Promise<void> {
  const waiting = [...paths];
  let handle: FileHandle | undefined;
  let room = 0;
  try {
    for await (let chunk of chunks) {
      while (chunk.length > 0) {
        if (handle === undefined || room === 0) {
          await handle?.sync();
          await handle?.close();
          handle = await open(waiting.shift() ?? "", "w");
          room = partBytes;
        }
        const piece = chunk.subarray(0, Math.min(room, chunk.length));
        await handle.writeFile(piece);
        chunk = chunk.subarray(piece.length);
        room -= piece.length;
      }
    }
    await handle?.sync();
  } finally {
    await handle?.close();
  }
}

/** Returns the files written. An older file of the same name goes only once the new one is on the disk. */
export async function writeTar(file: string, entries: Entry[], partBytes = Infinity): Promise<string[]> {
  const bytes = entries.reduce((sum, { size }) => sum + BLOCK + padded(size), 2 * BLOCK);
  const count = Math.ceil(bytes / partBytes);
  const paths = count <= 1 ? [file] : Array.from({ length: count }, (_, index) => partName(file, index + 1, count));
  const unfinished = paths.map((path) => `${path}.unfinished`);
  try {
    await writeSplit(tarOf(entries), unfinished, partBytes);
    await Promise.all(paths.map((path) => rename(`${path}.unfinished`, path)));
    const older = (await readdir(dirname(file)))
      .filter((name) => name.replace(/\.part-\d+-of-\d+$/, "") === basename(file))
      .map((name) => join(dirname(file), name));
    await Promise.all(older.filter((path) => !paths.includes(path)).map((path) => rm(path)));
  } catch (error) {
    if (!["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    throw new UserError(`${file} needs ${formatSize(bytes)}, and its disk is full. Make room, and run this again.`);
  } finally {
    await Promise.all(unfinished.map((path) => rm(path, { force: true })));
  }
  return paths;
}
