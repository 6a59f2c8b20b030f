import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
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
import { localPath } from "./local-files";
import { report } from "./progress";

const MOST_WRAPPINGS = 3;

export interface DiskFile {
  path: string;
  format: DiskFormat;
  bytes: number;
}

async function download(url: string): Promise<{ body: Readable; bytes: number }> {
  const { Agent, EnvHttpProxyAgent, fetch } = await import("undici");
  const hasProxy = Object.entries(process.env).some(([name, value]) => /^https?_proxy$/i.test(name) && value);
  const dispatcher = new (hasProxy ? EnvHttpProxyAgent : Agent)({ headersTimeout: 60_000, bodyTimeout: 60_000 });
  const response = await fetch(url, { dispatcher, headers: { "accept-encoding": "identity" } });
  if (!response.ok || response.body === null)
    throw new UserError(`the server answered ${response.status} ${response.statusText}`);
  return { body: Readable.fromWeb(response.body), bytes: Number(response.headers.get("content-length")) };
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
  let [done, reportedAt] = [0, Date.now()];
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

async function unwrap(wrapping: Wrapping, file: string, target: string): Promise<void> {
  if (wrapping === "tar") return extractDisk(file, target);
  if (wrapping === "gzip") return pipeline(createReadStream(file), createGunzip(), createWriteStream(target));
  const tool = spawn(wrapping, ["-d", "-c", "--", file], { stdio: ["ignore", "pipe", "pipe"] });
  await once(tool, "spawn").catch(() => {
    throw new UserError(`it is compressed with ${wrapping}, which is not installed`);
  });
  const [, complaint] = await Promise.all([
    pipeline(tool.stdout, createWriteStream(target)),
    text(tool.stderr),
    once(tool, "close"),
  ]);
  if (tool.exitCode !== 0) throw new UserError(complaint.trim());
}

/** Fetches, verifies and unpacks an image, using `folder` for any copies. */
export async function fetchImage(image: ImageSource, folder: string): Promise<DiskFile> {
  try {
    let path = await obtain(image, join(folder, "download"));
    for (let depth = 0; depth <= MOST_WRAPPINGS; depth++) {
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
    const cause = error instanceof TypeError && error.cause !== undefined ? error.cause : error;
    throw new UserError(`Cannot use the image ${image.source}: ${messageOf(cause)}.`);
  }
}
