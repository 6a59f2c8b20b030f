import { createHash } from "node:crypto";
import { UserError } from "../errors";
import { isTree, valueAt } from "../objects";
import { DIGEST } from "./reference";

export const MEDIA_TYPES = {
  index: "application/vnd.oci.image.index.v1+json",
  manifest: "application/vnd.oci.image.manifest.v1+json",
  dockerList: "application/vnd.docker.distribution.manifest.list.v2+json",
  dockerManifest: "application/vnd.docker.distribution.manifest.v2+json",
};

export const ARCHIVE_LIMITS = {
  /** Of one manifest, image config, index or list. */
  metadataBytes: 16 * 2 ** 20,
  entries: 200_000,
  /** A compressed archive may unpack to this many times its size, or to `smallBytes` if that is more. */
  expansion: 200,
  smallBytes: 256 * 2 ** 20,
  indexDepth: 4,
};

export interface Descriptor {
  mediaType?: string;
  digest: string;
  size: number;
  urls?: string[];
  artifactType?: string;
  annotations?: Record<string, string>;
  platform?: { os?: string; architecture?: string };
}

/** With its exact bytes, on which its digest depends. */
export interface Manifest {
  bytes: Buffer;
  digest: string;
  mediaType: string;
  /** For an index. */
  children?: Descriptor[];
  /** The config, then the layers that a registry stores. */
  blobs: Descriptor[];
  /** For a referrer, such as a signature: the digest of the manifest that it is about. */
  subject?: string;
}

export const digestOf = (bytes: Buffer | string): string =>
  `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
export const hexOf = (digest: string): string => digest.slice("sha256:".length);

export function parseJson(bytes: Buffer, what: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new UserError(`${what} is not valid JSON`);
  }
}

function descriptors(list: unknown, what: string): Descriptor[] {
  const isDescriptor = (item: unknown): item is Descriptor =>
    isTree(item) &&
    typeof item.digest === "string" &&
    DIGEST.test(item.digest) &&
    Number.isSafeInteger(item.size) &&
    Number(item.size) >= 0;
  if (!Array.isArray(list) || !list.every(isDescriptor))
    throw new UserError(`${what} has an entry without a SHA-256 digest and a size`);
  return list;
}

export function parseManifest(bytes: Buffer, what: string, expectedDigest?: string): Manifest {
  const digest = digestOf(bytes);
  if (digest !== (expectedDigest ?? digest)) throw new UserError(`${what} is damaged: its digest is ${digest}`);
  const json = parseJson(bytes, what);
  if (!isTree(json) || json.schemaVersion !== 2)
    throw new UserError(`${what} is not an image manifest of schema version 2`);
  const stated = typeof json.mediaType === "string" ? json.mediaType : undefined;
  const subject = json.subject ? descriptors([json.subject], what)[0]?.digest : undefined;
  if ("manifests" in json) {
    const children = descriptors(json.manifests ?? [], what);
    return { bytes, digest, subject, mediaType: stated ?? MEDIA_TYPES.index, children, blobs: [] };
  }
  // A layer with URLs is fetched from those, and is in no registry.
  const blobs = [
    ...descriptors([json.config], what),
    ...descriptors(json.layers ?? [], what).filter((layer) => !layer.urls?.length),
  ];
  return { bytes, digest, subject, mediaType: stated ?? MEDIA_TYPES.manifest, blobs };
}

export const manifestOf = (json: object): Manifest => parseManifest(Buffer.from(JSON.stringify(json)), "a manifest");

/** Whether it is of a file system, and not an index, a signature or another artifact. */
export function isImage({ blobs: [config, ...layers] }: Manifest): boolean {
  const isLayer = ({ mediaType = "" }: Descriptor): boolean => /\.image\.(layer|rootfs)\./.test(mediaType);
  return /\.(image\.config|container\.image)\./.test(config?.mediaType ?? "") && layers.every(isLayer);
}

/** No runtime can unpack an image whose manifest and config list different numbers of layers. */
export function whyLayersDisagree(manifest: Manifest, config: Buffer): string | undefined {
  const listed = valueAt(parseJson(manifest.bytes, "a manifest"), ["layers"]) as unknown[] | null | undefined;
  const expected = valueAt(parseJson(config, "an image's config"), ["rootfs", "diff_ids"]);
  if (!Array.isArray(expected) || expected.length === (listed?.length ?? 0)) return undefined;
  return `its manifest lists ${listed?.length ?? 0} layers, and its config ${expected.length}`;
}

/** The same index with only these entries, and so another digest. */
export function narrowIndex(index: Manifest, children: Descriptor[]): Manifest {
  const json = parseJson(index.bytes, "an index") as object;
  return manifestOf({ ...json, manifests: children });
}
