import { type KeyObject, sign } from "node:crypto";
import { type FileHandle, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { BUNDLE_FILES, type BundleManifest, ociFiles, partName } from "../../model/bundle/manifest";
import { BLOCK, fileHeader, padded } from "../../model/oci/tar";
import { type Chunks, chunksOf } from "../bytes";
import { blobEntry, hashFor, sumsOf } from "./bundle";

interface Entry {
  name: string;
  size: number;
  read(): Chunks;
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
          await handle?.close();
          [handle, room] = [await open(waiting.shift() ?? "", "w"), partBytes];
        }
        const piece = chunk.subarray(0, Math.min(room, chunk.length));
        await handle.writeFile(piece);
        [chunk, room] = [chunk.subarray(piece.length), room - piece.length];
      }
    }
  } finally {
    await handle?.close();
  }
}

export interface WriteOptions {
  signingKey?: KeyObject;
  partBytes?: number;
}

/** Returns the files written. An older bundle of the same name goes only once the new one is whole. */
export async function writeBundle(
  file: string,
  manifest: BundleManifest,
  blob: (digest: string) => Chunks,
  options: WriteOptions,
): Promise<string[]> {
  const { signingKey, partBytes = Infinity } = options;
  const bytes = Buffer.from(JSON.stringify(manifest, null, 1));
  const signature = signingKey ? sign(hashFor(signingKey), bytes, signingKey) : Buffer.alloc(0);
  const small = {
    [BUNDLE_FILES.manifest]: bytes,
    [BUNDLE_FILES.signature]: signature,
    [BUNDLE_FILES.sums]: sumsOf(bytes, signature),
    ...ociFiles(manifest),
  };
  const inBase = new Set(manifest.inBase);
  const entries: Entry[] = [
    ...Object.entries(small).map(([name, content]) => ({
      name,
      size: Buffer.byteLength(content),
      read: () => chunksOf(Buffer.from(content)),
    })),
    ...Object.entries(manifest.blobs)
      .filter(([digest]) => !inBase.has(digest))
      .map(([digest, size]) => ({ name: blobEntry(digest), size, read: () => blob(digest) })),
  ];

  const count = Math.ceil(entries.reduce((sum, { size }) => sum + BLOCK + padded(size), 2 * BLOCK) / partBytes);
  const paths = count <= 1 ? [file] : Array.from({ length: count }, (_, index) => partName(file, index + 1, count));
  const unfinished = paths.map((path) => `${path}.unfinished`);
  try {
    await writeSplit(tarOf(entries), unfinished, partBytes);
    const older = (await readdir(dirname(file))).filter(
      (name) => name.replace(/\.part-\d+-of-\d+$/, "") === basename(file),
    );
    await Promise.all(older.map((name) => rm(join(dirname(file), name))));
    await Promise.all(paths.map((path) => rename(`${path}.unfinished`, path)));
  } finally {
    await Promise.all(unfinished.map((path) => rm(path, { force: true })));
  }
  return paths;
}
