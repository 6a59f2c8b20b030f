// The tools that a kit holds, under upstream's names and with its checksum files.
import * as fs from "node:fs";
import * as path from "node:path";
import { labSource } from "../paths";
import { attempt, findOnPath, run } from "../processes";
import { cached } from "./cache";
import { ARCH, sha256 } from "./download";
import { goPrograms } from "./go-programs";
import { nodeRelease } from "./node";
import { plugin, type PluginName } from "./plugins";
import type { Releases } from "./releases";

const HELM_VERSION = "4.2.0";
const NODE_BUILD = "22.22.3";
const X64 = ARCH === "amd64" ? "x64" : ARCH;

/** `parts` has a file or folder for each path in the archive. */
function archive(name: string, checksums: string | undefined, parts: Record<string, string>): Promise<string> {
  return cached(name, [checksums, parts], async (out) => {
    const tree = path.join(out, "tree");
    for (const [inside, source] of Object.entries(parts))
      fs.cpSync(fs.realpathSync(source), path.join(tree, inside), { recursive: true, verbatimSymlinks: true });
    const file = path.join(out, name);
    await run(["tar", "-C", tree, "--use-compress-program=gzip -1", "-cf", file, ...fs.readdirSync(tree)]);
    fs.rmSync(tree, { recursive: true });
    if (checksums) fs.writeFileSync(path.join(out, checksums), `${sha256(fs.readFileSync(file))}  ${name}\n`);
  });
}

/** Upstream's build if it can be had, else conda-forge's. */
export async function helmProgram(): Promise<string> {
  const folder = await cached(`helm-${HELM_VERSION}`, ARCH, async (out) => {
    const url = `https://get.helm.sh/helm-v${HELM_VERSION}-linux-${ARCH}.tar.gz`;
    const download = await attempt(["curl", "-fsL", "--connect-timeout", "15", "-o", "helm.tgz", url], { cwd: out });
    if (download.code === 0) return void (await run(["tar", "--strip-components=1", "-xzf", "helm.tgz"], { cwd: out }));
    const prefix = path.join(out, "conda");
    await run([
      "micromamba",
      "create",
      "-q",
      "-y",
      "-p",
      prefix,
      "-c",
      "conda-forge",
      `kubernetes-helm=${HELM_VERSION}`,
    ]);
    fs.copyFileSync(path.join(prefix, "bin/helm"), path.join(out, "helm"));
    fs.rmSync(prefix, { recursive: true });
  });
  return path.join(folder, "helm");
}

async function helmRelease(): Promise<Releases> {
  const name = `helm-v${HELM_VERSION}-linux-${ARCH}.tar.gz`;
  return { "get.helm.sh": await archive(name, `${name}.sha256sum`, { [`linux-${ARCH}/helm`]: await helmProgram() }) };
}

async function pulumiParts(): Promise<Record<string, string>> {
  const installed = findOnPath("pulumi");
  if (installed !== undefined) return { pulumi: path.dirname(fs.realpathSync(installed)) };
  return {
    "pulumi/pulumi": path.join(await goPrograms("pulumi"), "pulumi"),
    "pulumi/pulumi-resource-pulumi-nodejs": labSource("go", "launchers", "pulumi-resource-pulumi-nodejs"),
    "pulumi/pulumi-language-nodejs": labSource("stand-ins", "packed-language-host"),
    "pulumi/language-host": path.join(await goPrograms("language-host"), "pulumi-language-nodejs"),
  };
}

/** Each is the lab's own release, served under the version that a kit asks for. */
export async function toolReleases(plugins: PluginName[]): Promise<Releases> {
  const { node } = process.versions;
  const nodeName = `node-v${node}-linux-${X64}`;
  const nodeParts = { [nodeName]: path.dirname(await nodeRelease(NODE_BUILD)) };
  const { version: sdk } = JSON.parse(fs.readFileSync(require.resolve("@pulumi/pulumi/package.json"), "utf8")) as {
    version: string;
  };
  const releases: Releases = {
    ...(await helmRelease()),
    [`nodejs.org/dist/v${node}`]: await archive(`${nodeName}.tar.gz`, "SHASUMS256.txt", nodeParts),
    [`github.com/pulumi/pulumi/releases/download/v${sdk}`]: await archive(
      `pulumi-v${sdk}-linux-${X64}.tar.gz`,
      `pulumi-${sdk}-checksums.txt`,
      await pulumiParts(),
    ),
  };
  for (const name of plugins) {
    const { version, program } = await plugin(name);
    releases[`github.com/pulumi/pulumi-${name}/releases/download/v${version}`] = await archive(
      `pulumi-resource-${name}-v${version}-linux-${ARCH}.tar.gz`,
      undefined,
      { [`pulumi-resource-${name}`]: program },
    );
  }
  return releases;
}
