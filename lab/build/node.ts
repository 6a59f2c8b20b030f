import * as fs from "node:fs";
import * as path from "node:path";
import { attempt, run } from "../processes";
import { cached } from "./cache";
import { ARCH, sha256 } from "./download";

/** Returns a folder with `node` in it: upstream's build if it can be had, else conda-forge's. */
export async function nodeRelease(version: string): Promise<string> {
  const prefix = await cached(`node-${version}`, ARCH, async (out) => {
    const release = `https://nodejs.org/dist/v${version}`;
    const name = `node-v${version}-linux-${ARCH === "amd64" ? "x64" : ARCH}.tar.gz`;
    const sums = await attempt(["curl", "-fsL", "--max-time", "15", `${release}/SHASUMS256.txt`]);
    const archive = path.join(out, name);
    const folder = path.join(out, "node");
    if (sums.code !== 0)
      return void (await run([
        "micromamba",
        "create",
        "-q",
        "-y",
        "-p",
        folder,
        "-c",
        "conda-forge",
        `nodejs=${version}`,
      ]));
    await run(["curl", "-fsSL", "--retry", "3", "-o", archive, `${release}/${name}`]);
    if (!sums.stdout.includes(`${sha256(fs.readFileSync(archive))}  ${name}`))
      throw new Error(`${name} does not match its checksum.`);
    fs.mkdirSync(folder);
    await run(["tar", "-C", folder, "--strip-components=1", "-xzf", archive]);
    fs.rmSync(archive);
  });
  return path.join(prefix, "node/bin");
}
