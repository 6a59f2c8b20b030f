import { type FileTree, readSmall, type TreeFile } from "../../clients/archive/file-tree";
import { collect } from "../../clients/bytes";
import { show, UserError } from "../../model/errors";
import { type Descriptor, hexOf, type Manifest, parseManifest } from "../../model/oci/manifest";
import { DIGEST, formatImageName, type ImageName, parseImageName, REPOSITORY, TAG } from "../../model/oci/reference";
import { cosignTag, isReferrersTag } from "../../model/oci/referrers";
import { whyUnusable } from "./resolve";
import { savedImages } from "./saved-source";
import type { SourceImage } from "./source";
import { fromStore, type Namer } from "./store";

type Note = (text: string) => void;
type Find = (digest: string) => TreeFile | undefined;

/** `cosign save` and Hauler give a signature its image's name, or none, and tell the two apart by a `kind`. */
const COSIGN_KINDS: Record<string, string> = { sigs: "sig", atts: "att", sboms: "sbom" };
const cosignSuffix = ({ annotations }: Descriptor): string | undefined =>
  COSIGN_KINDS[/\/(sigs|atts|sboms)$/.exec(String(annotations?.kind))?.[1] ?? ""];

function labelOf({ annotations }: Descriptor): string | undefined {
  const given: unknown =
    annotations?.["io.containerd.image.name"] ?? annotations?.["org.opencontainers.image.ref.name"];
  return typeof given === "string" ? given : undefined;
}

async function manifestIn(find: Find, digest: string): Promise<Manifest | undefined> {
  const file = find(digest);
  return file && parseManifest(await collect(file.read(), file.label), file.label, digest);
}

const byDigest = ({ registry, repository }: ImageName, digest: string): ImageName => ({ registry, repository, digest });

/** The index of an image's referrers is not copied. The target may have its own, or need none. */
async function imagesNamed(name: ImageName, digest: string, find: Find): Promise<SourceImage[]> {
  const referrers = isReferrersTag(name.tag) ? (await manifestIn(find, digest))?.children : undefined;
  if (referrers === undefined) return [fromStore(name, digest, find)];
  return referrers
    .filter((each) => find(each.digest))
    .map((each) => fromStore(byDigest(name, each.digest), each.digest, find));
}

async function ociImages(tree: FileTree, root: string, namer: Namer): Promise<SourceImage[]> {
  const { children = [] } = parseManifest(await readSmall(tree, `${root}index.json`), "index.json");
  const find: Find = (digest) => tree.get(`${root}blobs/sha256/${hexOf(digest)}`);
  const nameOf = (label: string | undefined): ImageName =>
    label === undefined || TAG.test(label) ? namer(label) : parseImageName(label);
  const entries = [];
  for (const child of children)
    entries.push({ child, label: labelOf(child), manifest: await manifestIn(find, child.digest) });
  const primary = entries.filter(({ child, manifest }) => !cosignSuffix(child) && !manifest?.subject);

  const images: SourceImage[] = [];
  for (const { child, label, manifest } of entries) {
    const suffix = cosignSuffix(child);
    const subject = manifest?.subject;
    const namesake = primary.find((each) => each.label === label);
    if (suffix !== undefined) {
      if (namesake === undefined)
        throw new UserError(`it has a signature of ${label ?? "an image"}, but not the image`);
      const name = { ...nameOf(label), tag: cosignTag(namesake.child.digest, suffix), digest: undefined };
      images.push(fromStore(name, child.digest, find));
    } else if (subject !== undefined && (label === undefined || namesake !== undefined)) {
      const owner = primary.find(
        (each) => each.child.digest === subject || each.manifest?.children?.some(({ digest }) => digest === subject),
      );
      const name = byDigest(nameOf(label ?? (owner ?? primary[0])?.label), child.digest);
      images.push(fromStore(name, child.digest, find));
    } else {
      images.push(...(await imagesNamed(nameOf(label), child.digest, find)));
    }
  }
  return images;
}

const LINK = /^repositories\/(.+)\/_manifests\/(?:tags\/([^/]+)\/current|revisions\/sha256\/\w+)\/link$/;

/** Every tag, and then each manifest that no tag leads to, since something may pin it by its digest. */
async function registryImages(tree: FileTree, root: string, note: Note): Promise<SourceImage[]> {
  const find: Find = (digest) => tree.get(`${root}blobs/sha256/${hexOf(digest).slice(0, 2)}/${hexOf(digest)}/data`);
  const images: SourceImage[] = [];
  const reached = new Set<string>();
  const revisions = new Map<string, { name: ImageName; manifest?: Manifest }>();
  for (const path of tree.keys()) {
    const [, repository, tag] = (path.startsWith(root) && LINK.exec(path.slice(root.length))) || [];
    if (repository === undefined) continue;
    const digest = (await readSmall(tree, path)).toString().trim();
    if (!REPOSITORY.test(repository) || !TAG.test(tag ?? "a") || !DIGEST.test(digest))
      throw new UserError(`${show(path)} is not a valid tag`);
    if (tag !== undefined) {
      images.push(...(await imagesNamed({ registry: "", repository, tag }, digest, find)));
      reached.add(`${repository}@${digest}`);
      continue;
    }
    // One of schema 1, or a damaged one, gets the notice below.
    const manifest = await manifestIn(find, digest).catch(() => undefined);
    for (const child of manifest?.children ?? []) reached.add(`${repository}@${child.digest}`);
    revisions.set(`${repository}@${digest}`, { name: { registry: "", repository, digest }, manifest });
  }
  for (const [key, { name, manifest }] of revisions) {
    if (reached.has(key)) continue;
    const parts = [...(manifest?.blobs ?? []), ...(manifest?.children ?? [])];
    if (manifest && parts.every(({ digest }) => find(digest))) images.push(fromStore(name, manifest.digest, find));
    else note(`${key} has no tag and is not whole, so it is left out`);
  }
  return images;
}

/** Some releases of Docker write a manifest without its layers, beside a manifest.json that has them. */
async function withRepairedManifests(
  images: SourceImage[],
  saved: () => Promise<SourceImage[]>,
  note: Note,
): Promise<SourceImage[]> {
  const result: SourceImage[] = [];
  let twins: SourceImage[] | undefined;
  for (const image of images) {
    const name = formatImageName(image.name);
    const flaw = await whyUnusable(image, await image.root());
    if (flaw !== undefined) twins ??= await saved();
    const twin = flaw && twins?.find((each) => formatImageName(each.name) === name);
    if (twin) note(`${name}: ${flaw}. It is made anew from manifest.json, and gets a new digest`);
    result.push(twin || image);
  }
  return result;
}

/** Tells the layout by what is in it, at whatever depth. */
export async function archiveImages(tree: FileTree, namer: Namer, note: Note): Promise<SourceImage[]> {
  const paths = [...tree.keys()].sort((a, b) => a.length - b.length);
  const rootOf = (marker: RegExp): string | undefined => paths.find((path) => marker.test(path))?.replace(marker, "");
  const oci = rootOf(/(?<=^|\/)index\.json$/);
  const saved = rootOf(/(?<=^|\/)manifest\.json$/);
  const registry = rootOf(/(?<=^|\/)repositories\/.+\/_manifests\/.*$/);
  if (registry !== undefined) return registryImages(tree, registry, note);
  // Docker 25 and later write both. The OCI one has the real manifests, but some versions leave it empty.
  const images = oci === undefined ? [] : await ociImages(tree, oci, namer);
  if (oci !== undefined && saved === undefined) return images;
  if (saved === undefined)
    throw new UserError("it is not a `docker save` archive, an OCI layout, a registry's storage or a bundle");
  if (images.length > 0) return withRepairedManifests(images, () => savedImages(tree, saved, namer), note);
  note(
    "this `docker save` layout keeps no manifests, so the images get new digests, and a pin to an upstream digest will not find them",
  );
  return savedImages(tree, saved, namer);
}
