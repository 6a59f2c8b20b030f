// Which of the images in the mirror's registry nothing needs.
import { keyedLines } from "../host-facts";
import { type Manifest, parseManifest } from "../oci/manifest";
import { DIGEST, parseImageName, REPOSITORY, seededRepository, TAG } from "../oci/reference";
import { subjectOfTag } from "../oci/referrers";

export interface Revision {
  repository: string;
  digest: string;
  tags: string[];
  /** Absent if it cannot be read. */
  manifest?: Manifest;
}

export interface Needed {
  /** As pods or a bundle name them. */
  images: string[];
  digests: string[];
}

function manifestFrom(encoded: string | undefined): Manifest | undefined {
  try {
    return parseManifest(Buffer.from(encoded ?? "", "base64"), "a manifest");
  } catch {
    return undefined;
  }
}

export function parseRevisions(output: string): Revision[] {
  const found = keyedLines(output);
  const wordsOf = (key: string): string[][] => found(key).map((line) => line.split(" "));
  const manifests = new Map(wordsOf("manifest").map(([digest, encoded]) => [digest, manifestFrom(encoded)]));
  const revisions = new Map<string, Revision>();
  for (const [repository = "", digest = ""] of wordsOf("revision"))
    if (REPOSITORY.test(repository) && DIGEST.test(digest))
      revisions.set(`${repository}@${digest}`, { repository, digest, tags: [], manifest: manifests.get(digest) });
  for (const [repository, tag = "", digest] of wordsOf("tag"))
    if (TAG.test(tag)) revisions.get(`${repository}@${digest}`)?.tags.push(tag);
  return [...revisions.values()];
}

/** An image is kept with its platforms and its referrers. No pod names the pause image, so every one of those stays. */
export function unneeded(revisions: Revision[], needed: Needed): Revision[] {
  const names = needed.images.map(parseImageName);
  // A pod may also name the mirror itself as the registry.
  const tags = new Set(
    names.flatMap((name) => [seededRepository("", name), name.repository].map((each) => `${each}:${name.tag}`)),
  );
  const digests = new Set([...needed.digests, ...names.flatMap(({ digest }) => digest ?? [])]);
  const isNeeded = ({ repository, digest, tags: own, manifest }: Revision): boolean =>
    [digest, manifest?.subject, ...own.map(subjectOfTag)].some((each) => each !== undefined && digests.has(each)) ||
    own.some((tag) => tags.has(`${repository}:${tag}`)) ||
    /(^|\/)pause$/.test(repository);

  let rest = revisions;
  for (let kept = rest.filter(isNeeded); kept.length > 0; kept = rest.filter(isNeeded)) {
    for (const { digest, manifest } of kept) {
      digests.add(digest);
      for (const child of manifest?.children ?? []) digests.add(child.digest);
    }
    rest = rest.filter((revision) => !digests.has(revision.digest));
  }
  return rest;
}

/** Of the blobs that only these have. */
export function bytesOf(unused: Revision[], all: Revision[]): number {
  const sizes = new Map(
    unused.flatMap(({ manifest }) => manifest?.blobs ?? []).map(({ digest, size }) => [digest, size]),
  );
  const going = new Set(unused);
  for (const { manifest } of all.filter((revision) => !going.has(revision)))
    for (const { digest } of manifest?.blobs ?? []) sizes.delete(digest);
  return [...sizes.values()].reduce((sum, size) => sum + size, 0);
}

/** An index stands for its platforms. */
export function namesOf(unused: Revision[]): string[] {
  const children = new Set(unused.flatMap(({ manifest }) => manifest?.children ?? []).map(({ digest }) => digest));
  return unused
    .flatMap(({ repository, digest, tags }) => {
      if (tags.length > 0) return tags.map((tag) => `${repository}:${tag}`);
      return children.has(digest) ? [] : `${repository}@${digest}`;
    })
    .sort();
}
