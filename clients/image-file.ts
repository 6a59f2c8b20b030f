import { createHash } from "node:crypto";

import { createReadStream, createWriteStream } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Readable, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { BundleLocation } from "../model/bundle/manifest";
import { vmImagePath } from "../model/bundle/needs";
import { messageOf, UserError } from "../model/errors";
import {
  type DiskFormat,
  HEAD_BYTES,
  identify,
  type ImageSource,
  isDiskEntry,
  type Wrapping,
} from "../model/libvirt/images";
import { formatSize } from "../model/sizes";
import { Bundle } from "./archive/bundle";
import { decompress } from "./archive/decompress";
import { writeChunks } from "./bytes";
import { Http } from "./http";
import { localPath } from "./local-files";
import { report } from "./progress";

const MAX_WRAPPINGS = 3;

export interface DiskFile {
  path: string;
  format: DiskFormat;
  bytes: number;
}

async function download(url: string): Promise<{ body: Readable; bytes: number }> {
  const body = await new Http().download(url);
  return { body, bytes: Number(body.headers["content-length"] ?? 0) };
}

async function copyFromBundle(location: BundleLocation, source: string, copy: string): Promise<string> {
  const bundle = await Bundle.open(location);
  await writeChunks(copy, bundle.read(bundle.manifest.files[vmImagePath(source)] ?? ""));
  return copy;
}

/** Returns the file as it is published, verified. A local one is read where it is. */
async function obtain({ source, checksum }: ImageSource, copy: string): Promise<string> {
  const isRemote = /^https?:\/\//i.test(source);
  const path = isRemote ? copy : localPath(source);
  if (!isRemote && checksum === undefined) return path;
  const { body, bytes } = isRemote
    ? await download(source)
    : { bytes: (await stat(path)).size, body: createReadStream(path) };

  const hash = createHash(checksum?.length === 128 ? "sha512" : "sha256");
  let done = 0;
  let reportedAt = Date.now();
  async function* measure(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of chunks) {
      hash.update(chunk);
      done += chunk.length;
      if (Date.now() - reportedAt > 5000) {
        reportedAt = Date.now();
        report(
          "image",
          `${isRemote ? "downloaded" : "checked"} ${formatSize(done)}${bytes > 0 ? ` of ${formatSize(bytes)}` : ""}`,
        );
      }
      yield chunk;
    }
  }
  const sink = isRemote ? createWriteStream(copy) : new Writable({ write: (_chunk, _encoding, next) => next() });
  await pipeline(body, measure, sink).catch((error: unknown) => {
    throw new UserError(`it broke off after ${done} of ${bytes || "its"} bytes (${messageOf(error)})`);
  });
  const actual = hash.digest("hex");
  if (checksum !== undefined && actual !== checksum)
    throw new UserError(`its checksum is ${actual}, but should be ${checksum}`);
  return path;
}

async function extractDisk(archive: string, target: string): Promise<void> {
  const entries = (await import("tar-stream")).extract();
  createReadStream(archive)
    .on("error", (error) => entries.destroy(error))
    .pipe(entries);
  let disks = 0;
  for await (const entry of entries) {
    if (entry.header.type !== "file" || !isDiskEntry(entry.header.name)) entry.resume();
    else if (++disks > 1) throw new UserError("the archive holds more than one disk");
    else await pipeline(entry, createWriteStream(target));
  }
  if (disks === 0)
    throw new UserError(
      "the archive holds no .img, .qcow2 or .raw file. A Vagrant box must be for the libvirt provider",
    );
}

const unwrap = (wrapping: Wrapping, file: string, target: string): Promise<void> =>
  wrapping === "tar" ? extractDisk(file, target) : writeChunks(target, decompress(wrapping, file));

/** Fetches, verifies and unpacks an image, using `folder` for any copies. */
export async function fetchImage(image: ImageSource, folder: string): Promise<DiskFile> {
  try {
    const source = image.bundle
      ? await copyFromBundle(image.bundle, image.source, join(folder, "bundled"))
      : image.source;
    let path = await obtain({ ...image, source }, join(folder, "download"));
    for (let depth = 0; depth <= MAX_WRAPPINGS; depth++) {
      const { size: bytes } = await stat(path);
      const content = identify(await buffer(createReadStream(path, { end: HEAD_BYTES - 1 })), bytes);
      if ("disk" in content) return { path, bytes, format: content.disk };
      if ("unusable" in content) throw new UserError(`it is ${content.unusable}`);
      report("image", `unpacking ${content.wrapping}`);
      const inner = join(folder, `unpacked-${depth}`);
      await unwrap(content.wrapping, path, inner);
      if (path.startsWith(folder)) await rm(path);
      path = inner;
    }
    throw new UserError("it is packed too many times over");
  } catch (error) {
    throw new UserError(`Cannot use the image ${image.source}: ${messageOf(error)}.`);
  }
}
