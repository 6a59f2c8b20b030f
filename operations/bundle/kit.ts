// A kit is a plain tar with a bundle, the project, and every tool that the inside needs.
import { type KeyObject, sign } from "node:crypto";
import { join, normalize } from "node:path";
import { hashFor } from "../../clients/archive/bundle";
import { packFiles } from "../../clients/archive/pack-files";
import { Parts } from "../../clients/archive/parts";
import { type Entry, entryOf, entryOfFile, writeTar } from "../../clients/archive/tar-writer";
import { BlobCache } from "../../clients/blob-cache";
import { measure } from "../../clients/bytes";
import { localPath } from "../../clients/local-files";
import { packageFileIn } from "../../clients/node-packages";
import { packageFiles, projectFiles, type ProjectSpec, rootPackages } from "../../clients/project";
import type { Sources } from "../../model/config/sources";
import { UserError } from "../../model/errors";
import { isInProject } from "../../model/kit/project-files";
import { sshSignature } from "../../model/kit/ssh-signature";
import { KIT_FILES, KIT_FOLDER, type KitContents, pluginFile, upScript } from "../../model/kit/up-script";
import { kubernetesProgram } from "../../model/releases/downloads";
import { type Architecture, helmArchive, nodeArchive, pluginArchive, pulumiArchive } from "../../model/releases/tools";
import { FileFetcher } from "./fetch-files";
import { forAll } from "../concurrency";

export interface KitSpec extends ProjectSpec {
  stack: string;
  /** As the stack file names it. */
  bundle: string;
  kubernetes: string;
  sources: Sources;
  architecture: Architecture;
  plugins: string[];
  hasCharts: boolean;
  signingKey?: KeyObject;
  partBytes?: number;
}

function signaturesOf(script: string, key: KeyObject | undefined): Entry[] {
  if (key === undefined) return [];
  const plain = entryOf(KIT_FILES.signature, sign(hashFor(key), Buffer.from(script), key));
  return key.asymmetricKeyType === "ed25519"
    ? [plain, entryOf(KIT_FILES.sshSignature, sshSignature(script, key))]
    : [plain];
}

/** Node is the release that runs here, and Pulumi and its plugins are those of the SDKs that are installed. */
export class Kit {
  private constructor(
    private readonly spec: KitSpec,
    private readonly file: string,
    private readonly cache: BlobCache,
    private readonly entries: Entry[],
    private readonly plugins: Record<string, string>,
  ) {}

  /** Gathers all but the bundle, which takes longest, so that a mistake shows early. */
  static async gather(spec: KitSpec, say: (text: string) => void): Promise<Kit> {
    const { sources, architecture: arch, bundle } = spec;
    if (!isInProject(bundle)) throw new UserError("--kit: offline.bundle must be a path inside the project.");
    const project = await projectFiles(spec);
    const roots = await rootPackages(spec.plugins);
    const versionOf = (name: string): string => {
      const { version, pulumi } = packageFileIn(roots[`@pulumi/${name}`] ?? "");
      return pulumi?.version ?? version;
    };
    const plugins = Object.fromEntries(spec.plugins.map((name) => [name, versionOf(name)]));

    const file = `${localPath(bundle).replace(/\.bundle$/, "")}.kit`;
    const cache = await BlobCache.open(`${file}.cache`);
    const fetcher = new FileFetcher(cache, sources, spec.kubernetes);
    const tools = Object.entries({
      [KIT_FILES.node]: nodeArchive(sources, process.versions.node, arch),
      [KIT_FILES.pulumi]: pulumiArchive(sources, versionOf("pulumi"), arch),
      ...(spec.hasCharts && { [KIT_FILES.helm]: helmArchive(sources, arch) }),
    });
    for (const [name, version] of Object.entries(plugins))
      tools.push([pluginFile(name), pluginArchive(sources, name, version, arch)]);
    say(`fetching Node ${process.versions.node}, Pulumi ${versionOf("pulumi")} and the other tools for ${arch}`);
    const entries = await forAll(tools, async ([name, tool]) =>
      entryOfFile(name, cache.path(await fetcher.fetchTool(tool))),
    );
    const kubectl = await fetcher.fetchRelease(kubernetesProgram("kubectl", spec.kubernetes, arch), true);
    entries.push(await entryOfFile(KIT_FILES.kubectl, cache.path(kubectl)));

    say(`packing kubestead, its packages, and ${project.size} files of the project`);
    const archives = { [KIT_FILES.project]: project, [KIT_FILES.packages]: await packageFiles(roots) };
    for (const [name, files] of Object.entries(archives)) {
      await packFiles(join(cache.folder, name), files);
      entries.push(await entryOfFile(name, join(cache.folder, name)));
    }
    return new Kit(spec, file, cache, entries, plugins);
  }

  /** Once the bundle is there. Returns the files written. */
  async write(): Promise<string[]> {
    const { stack, architecture, bundle, signingKey, partBytes } = this.spec;
    const parts = (await Parts.find(localPath(bundle))) as Parts;
    const entries = [
      ...this.entries,
      { name: KIT_FILES.bundle, size: parts.size, read: () => parts.read(0, parts.size) },
    ];
    const files: KitContents["files"] = {};
    for (const entry of entries) files[entry.name] = await measure(entry.read());
    const script = upScript({ stack, architecture, bundlePath: normalize(bundle), plugins: this.plugins, files });
    const all = [entryOf(KIT_FILES.script, script), ...signaturesOf(script, signingKey), ...entries];
    const inFolder = all.map((entry) => ({ ...entry, name: `${KIT_FOLDER}/${entry.name}` }));
    const written = await writeTar(this.file, inFolder, partBytes);
    await this.cache.remove();
    return written;
  }
}
