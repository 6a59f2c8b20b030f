// The layout of `docker save` that has a manifest.json.
import { fileIn, type FileTree, readSmall, type TreeFile } from "../../clients/archive/file-tree";
import { chunksOf, measure } from "../../clients/bytes";
import { UserError } from "../../model/errors";
import { identify } from "../../model/libvirt/images";
import { isTree, valueAt } from "../../model/objects";
import { type Descriptor, digestOf, hexOf, MEDIA_TYPES, parseJson } from "../../model/oci/manifest";
import { DIGEST, parseImageName } from "../../model/oci/reference";
import type { SourceImage } from "./source";
import { fromStore, type Namer } from "./store";

/** The config lists the digests of the layers unpacked, which is how this layout usually has them. */
async function savedLayer(file: TreeFile, unpackedDigest: unknown): Promise<Descriptor> {
  let wrapping = "tar";
  for await (const head of file.read()) {
    const content = identify(head.subarray(0, 512), file.size);
    if ("wrapping" in content) wrapping = content.wrapping;
    break;
  }
  const mediaType = `application/vnd.oci.image.layer.v1.tar${wrapping === "tar" ? "" : `+${wrapping}`}`;
  const isListed = wrapping === "tar" && typeof unpackedDigest === "string" && DIGEST.test(unpackedDigest);
  return { mediaType, ...(isListed ? { digest: unpackedDigest, size: file.size } : await measure(file.read())) };
}

/** This layout has no manifests, so they are made here, and their digests are not the upstream ones. */
export async function savedImages(tree: FileTree, root: string, namer: Namer): Promise<SourceImage[]> {
  const entries = parseJson(await readSmall(tree, `${root}manifest.json`), "manifest.json");
  const isList = (value: unknown): value is string[] =>
    Array.isArray(value) && value.every((item) => typeof item === "string");
  const images: SourceImage[] = [];
  for (const entry of Array.isArray(entries) ? entries : [undefined]) {
    const {
      Config: configPath,
      Layers: layerPaths,
      RepoTags: tags,
    } = isTree(entry) ? entry : ({} as Record<string, unknown>);
    if (typeof configPath !== "string" || !isList(layerPaths))
      throw new UserError("its manifest.json is not that of `docker save`");
    const config = await readSmall(tree, root + configPath);
    const named = /[\da-f]{64}/.exec(configPath)?.[0];
    if (named !== undefined && named !== hexOf(digestOf(config))) throw new UserError(`${configPath} is damaged`);
    const diffIds = valueAt(parseJson(config, configPath), ["rootfs", "diff_ids"]);

    const files = new Map<string, TreeFile>();
    const keep = (label: string, bytes: Buffer): Descriptor => {
      files.set(digestOf(bytes), { size: bytes.length, label, read: () => chunksOf(bytes) });
      return { digest: digestOf(bytes), size: bytes.length };
    };
    const layers: Descriptor[] = [];
    for (const [index, path] of layerPaths.entries()) {
      const layer = await savedLayer(fileIn(tree, root + path), Array.isArray(diffIds) ? diffIds[index] : undefined);
      files.set(layer.digest, fileIn(tree, root + path));
      layers.push(layer);
    }
    const configBlob = { mediaType: "application/vnd.oci.image.config.v1+json", ...keep(configPath, config) };
    const { digest } = keep(
      "a manifest",
      Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType: MEDIA_TYPES.manifest, config: configBlob, layers })),
    );
    const names = isList(tags) && tags.length > 0 ? tags.map(parseImageName) : [namer(undefined)];
    images.push(...names.map((name) => fromStore(name, digest, (each) => files.get(each))));
  }
  return images;
}
