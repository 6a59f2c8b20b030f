import { collect } from "../../clients/bytes";
import { retrying } from "../../clients/retry";
import { messageOf, UserError } from "../../model/errors";
import { valueAt } from "../../model/objects";
import {
  ARCHIVE_LIMITS,
  type Descriptor,
  isImage,
  type Manifest,
  narrowIndex,
  parseJson,
  whyLayersDisagree,
} from "../../model/oci/manifest";
import { formatImageName } from "../../model/oci/reference";
import { subjectOfTag } from "../../model/oci/referrers";
import type { SourceImage } from "./source";

export interface ResolvedImage {
  source: SourceImage;
  root: Manifest;
  /** Children before the indexes that name them, and the root last. */
  manifests: Manifest[];
  blobs: Descriptor[];
  /** Platforms were left out, so its index has a new digest. */
  narrowed: boolean;
}

type Wanted = (child: Descriptor, siblings: Descriptor[]) => boolean;
type Tree = Pick<ResolvedImage, "root" | "manifests" | "narrowed">;

const configOf = (source: SourceImage, config: Descriptor): Promise<Buffer> =>
  retrying(() => collect(source.read(config), "an image's config"));

export async function whyUnusable(source: SourceImage, manifest: Manifest): Promise<string | undefined> {
  const [config] = manifest.blobs;
  if (config === undefined || !isImage(manifest) || !source.has(config)) return undefined;
  return whyLayersDisagree(manifest, await configOf(source, config));
}

async function walk(source: SourceImage, root: Manifest, wanted: Wanted, depth: number): Promise<Tree> {
  if (root.children === undefined) {
    const missing = root.blobs.find((blob) => !source.has(blob));
    if (missing !== undefined) throw new UserError(`the blob ${missing.digest} is missing`);
    const flaw = await whyUnusable(source, root);
    if (flaw !== undefined) throw new UserError(`${flaw}. Save it again, with a newer Docker or with skopeo`);
    return { root, manifests: [root], narrowed: false };
  }
  if (depth > ARCHIVE_LIMITS.indexDepth)
    throw new UserError(`its indexes are nested more than ${ARCHIVE_LIMITS.indexDepth} deep`);
  const children: Descriptor[] = [];
  const below = new Map<string, Tree>();
  for (const child of root.children.filter((each, _index, siblings) => wanted(each, siblings))) {
    const manifest = await source.manifest(child.digest);
    // Tools save the platforms that they have, and list them all. One with only some of its layers is damage.
    const layers = manifest?.blobs.slice(1) ?? [];
    if (manifest === undefined || (layers.length > 0 && !manifest.blobs.some((blob) => source.has(blob)))) continue;
    const tree = below.get(child.digest) ?? (await walk(source, manifest, wanted, depth + 1));
    below.set(child.digest, tree);
    children.push({ ...child, digest: tree.root.digest, size: tree.root.bytes.length });
  }
  if (children.length === 0) throw new UserError("none of the platforms that are needed is there");
  const narrowed = children.length < root.children.length || [...below.values()].some((tree) => tree.narrowed);
  const index = narrowed ? narrowIndex(root, children) : root;
  return { root: index, narrowed, manifests: [...[...below.values()].flatMap((tree) => tree.manifests), index] };
}

/** Finds all that an image is made of. */
export async function resolveImage(source: SourceImage, wanted: Wanted = () => true): Promise<ResolvedImage> {
  try {
    const tree = await walk(source, await source.root(), wanted, 1);
    return {
      source,
      ...tree,
      blobs: [...new Map(tree.manifests.flatMap(({ blobs }) => blobs).map((blob) => [blob.digest, blob])).values()],
    };
  } catch (error) {
    throw new UserError(`${formatImageName(source.name)}: ${messageOf(error)}.`);
  }
}

/** The signatures, attestations and other referrers that its source has of an image, and theirs in turn. */
export async function attachmentsOf(image: ResolvedImage, depth = 1): Promise<ResolvedImage[]> {
  if (depth > ARCHIVE_LIMITS.indexDepth) return [];
  const found: ResolvedImage[] = [];
  for (const { digest } of image.manifests) {
    for (const source of (await image.source.attachedTo?.(digest)) ?? []) {
      const attachment = await resolveImage(source);
      found.push(attachment, ...(await attachmentsOf(attachment, depth + 1)));
    }
  }
  return found;
}

export const isAttachment = ({ root, source }: ResolvedImage): boolean =>
  (root.subject ?? subjectOfTag(source.name.tag)) !== undefined;

/** Those for which it has a Linux image. */
export async function architecturesOf({ source, root, manifests }: ResolvedImage): Promise<string[]> {
  const [config] = root.blobs;
  const platforms: unknown[] = config
    ? [parseJson(await configOf(source, config), "an image's config")]
    : manifests.flatMap(({ children = [] }) => children.map(({ platform }) => platform));
  return [
    ...new Set(
      platforms
        .filter((each) => valueAt(each, ["os"]) === "linux")
        .map((each) => String(valueAt(each, ["architecture"]))),
    ),
  ].sort();
}

/** Leaves out repeats, and refuses a tag that would stand for two things. */
export function distinctImages(images: ResolvedImage[]): ResolvedImage[] {
  const byName = new Map<string, ResolvedImage>();
  const byTag = new Map<string, string>();
  for (const image of images) {
    const { name } = image.source;
    const { digest } = image.root;
    const tagged = formatImageName({ ...name, digest: undefined });
    const other = name.tag === undefined ? digest : (byTag.get(tagged) ?? digest);
    if (other !== digest) throw new UserError(`${tagged} stands for both ${other} and ${digest}. Keep one of them.`);
    if (name.tag !== undefined) byTag.set(tagged, digest);
    byName.set(formatImageName(name), image);
  }
  return [...byName.values()];
}
