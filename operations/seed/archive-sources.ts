import type { Bundle } from "../../clients/archive/bundle";
import { fileIn, type FileTree, readSmall, type TreeFile } from "../../clients/archive/file-tree";
import { chunksOf, collect, measure, verified } from "../../clients/bytes";
import { show, UserError } from "../../model/errors";
import { identify } from "../../model/libvirt/images";
import { isTree, valueAt } from "../../model/objects";
import {
  type Descriptor,
  digestOf,
  hexOf,
  type Manifest,
  MEDIA_TYPES,
  parseJson,
  parseManifest,
} from "../../model/oci/manifest";
import { DIGEST, type ImageName, parseImageName, REPOSITORY, TAG } from "../../model/oci/reference";
import type { SourceImage } from "./source";

/** Names an image that has no name, or only a tag. */
export type Namer = (tag: string | undefined) => ImageName;

function fromStore(name: ImageName, root: string, find: (digest: string) => TreeFile | undefined): SourceImage {
  const manifest = async (digest: string): Promise<Manifest | undefined> => {
    const file = find(digest);
    return file && parseManifest(await collect(file.read(), file.label), file.label, digest);
  };
  const lacks = (digest: string): never => {
    throw new UserError(`it lacks the blob ${digest}`);
  };
  return {
    name,
    manifest,
    root: async () => (await manifest(root)) ?? lacks(root),
    has: ({ digest }) => find(digest) !== undefined,
    read(blob) {
      const file = find(blob.digest) ?? lacks(blob.digest);
      return verified(file.read(), blob, file.label);
    },
  };
}

export function bundleImages(bundle: Bundle): SourceImage[] {
  const { images, blobs } = bundle.manifest;
  const find = (digest: string): TreeFile | undefined =>
    digest in blobs ? { size: blobs[digest] ?? 0, label: digest, read: () => bundle.read(digest) } : undefined;
  // The bundle verifies what it reads.
  return images.map(({ name, digest }) => ({
    ...fromStore(parseImageName(name), digest, find),
    read: (blob) => bundle.read(blob.digest),
  }));
}

async function ociImages(tree: FileTree, root: string, namer: Namer): Promise<SourceImage[]> {
  const { children = [] } = parseManifest(await readSmall(tree, `${root}index.json`), "index.json");
  return children.map(({ digest, annotations }) => {
    const given: unknown =
      annotations?.["io.containerd.image.name"] ?? annotations?.["org.opencontainers.image.ref.name"];
    const label = typeof given === "string" ? given : undefined;
    const name = label === undefined || TAG.test(label) ? namer(label) : parseImageName(label);
    return fromStore(name, digest, (each) => tree.get(`${root}blobs/sha256/${hexOf(each)}`));
  });
}

async function registryImages(tree: FileTree, root: string): Promise<SourceImage[]> {
  const find = (digest: string): TreeFile | undefined =>
    tree.get(`${root}blobs/sha256/${hexOf(digest).slice(0, 2)}/${hexOf(digest)}/data`);
  const images: SourceImage[] = [];
  for (const path of tree.keys()) {
    const [, repository, tag = ""] =
      (path.startsWith(root) &&
        /^repositories\/(.+)\/_manifests\/tags\/([^/]+)\/current\/link$/.exec(path.slice(root.length))) ||
      [];
    if (repository === undefined) continue;
    const digest = (await readSmall(tree, path)).toString().trim();
    if (!REPOSITORY.test(repository) || !TAG.test(tag) || !DIGEST.test(digest))
      throw new UserError(`${show(path)} is not a valid tag`);
    images.push(fromStore({ registry: "", repository, tag }, digest, find));
  }
  return images;
}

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
async function savedImages(tree: FileTree, root: string, namer: Namer): Promise<SourceImage[]> {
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

/** Tells the layout by what is in it, at whatever depth. */
export async function archiveImages(
  tree: FileTree,
  namer: Namer,
  note: (text: string) => void,
): Promise<SourceImage[]> {
  const paths = [...tree.keys()].sort((a, b) => a.length - b.length);
  const rootOf = (marker: RegExp): string | undefined => paths.find((path) => marker.test(path))?.replace(marker, "");
  const [oci, saved] = [rootOf(/(?<=^|\/)index\.json$/), rootOf(/(?<=^|\/)manifest\.json$/)];
  const registry = rootOf(/(?<=^|\/)repositories\/.+\/_manifests\/.*$/);
  if (registry !== undefined) return registryImages(tree, registry);
  // Docker 25 and later write both. The OCI one has the real manifests, but some versions leave it empty.
  const images = oci === undefined ? [] : await ociImages(tree, oci, namer);
  if (images.length > 0 || (oci !== undefined && saved === undefined)) return images;
  if (saved === undefined)
    throw new UserError("it is not a `docker save` archive, an OCI layout, a registry's storage or a bundle");
  note(
    "this `docker save` layout keeps no manifests, so the images get new digests, and a pin to an upstream digest will not find them",
  );
  return savedImages(tree, saved, namer);
}
