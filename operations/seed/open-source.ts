import { basename, join } from "node:path";
import { decompress } from "../../clients/archive/decompress";
import { folderTree, tarTree } from "../../clients/archive/file-tree";
import { Parts } from "../../clients/archive/parts";
import { type Chunks, collect, measure, writeChunks } from "../../clients/bytes";
import { isFolder, localPath } from "../../clients/local-files";
import { Registry } from "../../clients/registry/registry";
import { messageOf, UserError } from "../../model/errors";
import { HEAD_BYTES, identify } from "../../model/libvirt/images";
import { ARCHIVE_LIMITS, digestOf } from "../../model/oci/manifest";
import { parseImageList, parseImageName } from "../../model/oci/reference";
import { decodeText } from "../../model/text";
import { archiveImages } from "./archive-sources";
import { bundleImages } from "./bundle-source";
import { registryImage } from "./registry-source";
import type { SourceImage } from "./source";
import type { Namer } from "./store";

export interface SourceLocation {
  source: string;
  /** The repository for images that have none. The file's name by default. */
  name?: string;
  /** For a bundle. */
  bases?: string[];
  publicKey?: string;
  /** Also trusted when a list's images are pulled. */
  caCertificate?: string;
}

async function* limited(chunks: Chunks, packedBytes: number): Chunks {
  const { expansion, smallBytes } = ARCHIVE_LIMITS;
  let room = Math.max(packedBytes * expansion, smallBytes);
  for await (const chunk of chunks) {
    if ((room -= chunk.length) < 0)
      throw new UserError(`it unpacks to more than the limit of ${expansion} times its size`);
    yield chunk;
  }
}

function namerFor({ source, name }: SourceLocation, note: (text: string) => void): Namer {
  const stem = basename(source)
    .toLowerCase()
    .replace(/(\.(tar|tgz|gz|xz|zst|oci))+$/, "")
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-|-$/g, "");
  return (tag) => {
    if (name === undefined)
      note(`an image has no name in it, and is called ${stem || "image"} after the file. Give another with --name`);
    const named = name === undefined ? { registry: "", repository: stem || "image" } : parseImageName(name);
    return { ...named, tag: tag ?? named.tag ?? "latest" };
  };
}

function listedImages(bytes: Buffer, caCertificate: string | undefined): SourceImage[] {
  const registries = new Map<string, Registry>();
  return parseImageList(decodeText(bytes)).map(({ name, origin }) => {
    const registry = registries.get(origin) ?? new Registry({ origin, prefix: "" }, { caCertificate });
    registries.set(origin, registry);
    return registryImage(registry, name);
  });
}

async function imagesAt(
  path: string,
  location: SourceLocation,
  scratch: string | undefined,
  note: (text: string) => void,
  target?: Registry,
): Promise<SourceImage[]> {
  if (await isFolder(path)) return archiveImages(await folderTree(path), namerFor(location, note), note);
  const parts = await Parts.find(path);
  if (parts === undefined) throw new UserError("there is no such file");
  const head = await collect(parts.read(0, HEAD_BYTES), "its start");
  const content = identify(head, parts.size);
  if (!("wrapping" in content)) {
    if (head.includes(0) && ![0xff, 0xfe].includes(head[0] ?? 0))
      throw new UserError("it is neither an archive of images nor a list of them");
    return listedImages(await collect(parts.read(0, parts.size), "a list of images"), location.caCertificate);
  }
  if (content.wrapping !== "tar") {
    if (scratch === undefined) throw new UserError("it is compressed twice");
    // Onto disk, because an archive names its images only at its end.
    note(`unpacking ${content.wrapping}`);
    await writeChunks(join(scratch, "unpacked"), limited(decompress(content.wrapping, path), parts.size));
    return imagesAt(join(scratch, "unpacked"), location, undefined, note, target);
  }
  const tree = await tarTree(parts);
  if (!tree.has("kubestead-bundle.json")) {
    if (location.publicKey !== undefined) throw new UserError("it is not a bundle, so it has no signature to check");
    return archiveImages(tree, namerFor(location, note), note);
  }
  const { Bundle } = await import("../../clients/archive/bundle");
  return bundleImages(await (await Bundle.fromTree(location.source, parts, tree)).trusting(location), target);
}

/** Tells a source's kind by its content. `scratch` is a folder that must last as long as the images are read. */
export async function openSource(
  location: SourceLocation,
  scratch: string,
  note: (text: string) => void,
  target?: Registry,
): Promise<SourceImage[]> {
  const { source } = location;
  try {
    const images = await imagesAt(localPath(source), location, scratch, note, target);
    if (images.length === 0) throw new UserError("it holds no image");
    return images;
  } catch (error) {
    throw new UserError(messageOf(error).startsWith(source) ? messageOf(error) : `${source}: ${messageOf(error)}.`);
  }
}

/** Cheap, and the same in every copy. Archives have their index at one end or the other. Undefined if it is not there. */
export async function fingerprintOf(source: string): Promise<string | undefined> {
  const path = localPath(source);
  if (await isFolder(path)) {
    const indexes = [...(await folderTree(path))]
      .filter(([name]) => /(\.json|\/current\/link)$/.test(name))
      .sort(([a], [b]) => (a < b ? -1 : 1));
    const digests = [];
    for (const [name, file] of indexes) digests.push(name, (await measure(file.read())).digest);
    return digestOf(digests.join());
  }
  const parts = await Parts.find(path);
  if (parts === undefined) return undefined;
  const ends = await Promise.all(
    [0, Math.max(0, parts.size - 2 ** 20)].map((start) => measure(parts.read(start, 2 ** 20))),
  );
  return digestOf(JSON.stringify([parts.size, ends]));
}
