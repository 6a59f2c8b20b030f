import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { UserError } from "../model/errors";
import { ARCHIVE_LIMITS } from "../model/oci/manifest";

/** Each chunk is valid only until the next is asked for, so that one buffer can serve a file of any size. */
export type Chunks = AsyncIterable<Buffer, void>;

const CHUNK_BYTES = 2 ** 20;

export async function* readRange(file: string, start: number, length: number): Chunks {
  const handle = await open(file);
  try {
    const buffer = Buffer.allocUnsafe(Math.min(length, CHUNK_BYTES));
    for (let done = 0; done < length;) {
      const { bytesRead } = await handle.read(buffer, 0, Math.min(buffer.length, length - done), start + done);
      if (bytesRead === 0) throw new UserError(`${file} is cut short`);
      done += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await handle.close();
  }
}

export async function* chunksOf(bytes: Buffer): Chunks {
  yield await Promise.resolve(bytes);
}

/** Fails before it gives the last chunk, so that whoever is receiving never gets all of a bad blob. */
export async function* verified(
  chunks: Chunks,
  { digest, size }: { digest: string; size: number },
  what: string,
): Chunks {
  const hash = createHash("sha256");
  const check = (): void => {
    const actual = `sha256:${hash.copy().digest("hex")}`;
    if (actual !== digest)
      throw new UserError(`${what} is damaged: it should have the digest ${digest}, and has ${actual}`);
  };
  let done = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    if ((done += chunk.length) >= size) check();
    yield chunk;
  }
  check();
  if (done !== size) throw new UserError(`${what} has ${done} bytes, and should have ${size}`);
}

/** For metadata only. */
export async function collect(chunks: Chunks, what: string): Promise<Buffer> {
  const copies: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    if ((size += chunk.length) > ARCHIVE_LIMITS.metadataBytes)
      throw new UserError(`${what} is larger than the limit of ${ARCHIVE_LIMITS.metadataBytes / 2 ** 20} MiB`);
    copies.push(Buffer.from(chunk));
  }
  return Buffer.concat(copies);
}

export async function measure(chunks: Chunks): Promise<{ digest: string; size: number }> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    size += chunk.length;
  }
  return { digest: `sha256:${hash.digest("hex")}`, size };
}

export async function writeChunks(file: string, chunks: Chunks): Promise<void> {
  const handle = await open(file, "w");
  try {
    for await (const chunk of chunks) await handle.writeFile(chunk);
  } finally {
    await handle.close();
  }
}
