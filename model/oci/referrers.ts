// How signatures, attestations and other referrers are tied to an image.
import { type Descriptor, type Manifest, manifestOf, MEDIA_TYPES, parseJson } from "./manifest";

/** cosign keeps each kind under a tag that it makes from the image's digest. */
export const COSIGN_SUFFIXES = ["sig", "att", "sbom"];

/** A registry without the referrers API has their index under this tag. */
export const referrersTag = (subject: string): string => subject.replace(":", "-");

export const cosignTag = (subject: string, suffix: string): string => `${referrersTag(subject)}.${suffix}`;

export const isReferrersTag = (tag = ""): boolean => /^sha256-[\da-f]{64}$/.test(tag);

/** The digest of the manifest that a tag of either kind is about. */
export const subjectOfTag = (tag = ""): string | undefined =>
  /^sha256-[\da-f]{64}(?=$|\.)/.exec(tag)?.[0].replace("-", ":");

function descriptorOf({ mediaType, digest, bytes, blobs }: Manifest): Descriptor {
  const { artifactType = blobs[0]?.mediaType, annotations } = parseJson(bytes, "a manifest") as Partial<Descriptor>;
  return { mediaType, digest, size: bytes.length, artifactType, annotations };
}

/** The index with these referrers added. Undefined if it has them all. */
export function withReferrers(index: Manifest | undefined, referrers: Manifest[]): Manifest | undefined {
  const listed = new Map(index?.children?.map((child) => [child.digest, child]));
  const lacking = referrers.filter(({ digest }) => !listed.has(digest));
  if (lacking.length === 0) return undefined;
  for (const referrer of lacking) listed.set(referrer.digest, descriptorOf(referrer));
  return manifestOf({ schemaVersion: 2, mediaType: MEDIA_TYPES.index, manifests: [...listed.values()] });
}
