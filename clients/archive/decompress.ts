import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { messageOf, UserError } from "../../model/errors";
import type { Wrapping } from "../../model/libvirt/images";
import type { Chunks } from "../bytes";

export async function* decompress(wrapping: Exclude<Wrapping, "tar">, file: string): Chunks {
  if (wrapping === "gzip") {
    const gunzip = createGunzip({ chunkSize: 2 ** 18 });
    const input = createReadStream(file).on("error", (error) => gunzip.destroy(error));
    try {
      yield* input.pipe(gunzip);
      return;
    } catch (error) {
      throw new UserError(`it cannot be unpacked: ${messageOf(error)}`);
    } finally {
      input.destroy();
    }
  }
  const tool = spawn(wrapping, ["-d", "-c", "--", file], { stdio: ["ignore", "pipe", "pipe"] });
  await once(tool, "spawn").catch(() => {
    throw new UserError(`it is compressed with ${wrapping}, which is not installed`);
  });
  const ended = Promise.all([text(tool.stderr), once(tool, "close")]);
  try {
    yield* tool.stdout;
    const [complaint] = await ended;
    if (tool.exitCode !== 0) throw new UserError(`it cannot be unpacked: ${complaint.trim()}`);
  } finally {
    tool.kill();
  }
}
