import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { run } from "../processes";

export const ARCH = process.arch === "arm64" ? "arm64" : "amd64";

export const sha256 = (data: Buffer | string): string => createHash("sha256").update(data).digest("hex");

/** Fetches a release file and checks it against the `.sha256` beside it. */
export async function download(url: string, file: string): Promise<void> {
  await run(["curl", "-fsSL", "--retry", "3", "-o", file, url]);
  const expected = (await run(["curl", "-fsSL", "--retry", "3", `${url}.sha256`])).slice(0, 64);
  if (sha256(fs.readFileSync(file)) !== expected) throw new Error(`${url} does not match its checksum.`);
}
