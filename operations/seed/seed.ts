import type { Chunks } from "../../clients/bytes";
import type { Registry } from "../../clients/registry/registry";
import { withScratchFolder } from "../../clients/scratch";
import { bulleted, messageOf, UserError } from "../../model/errors";
import { groupBy } from "../../model/objects";
import { type Descriptor, parseManifest } from "../../model/oci/manifest";
import { formatImageName, seededRepository } from "../../model/oci/reference";
import { referrersTag, withReferrers } from "../../model/oci/referrers";
import type { SeededImage } from "../../model/oci/seeded";
import { formatSize } from "../../model/sizes";
import { forAll } from "../concurrency";
import { openSource, type SourceLocation } from "./open-source";
import {
  architecturesOf,
  attachmentsOf,
  distinctImages,
  isAttachment,
  type ResolvedImage,
  resolveImage,
} from "./resolve";
import type { SourceImage } from "./source";

const PROGRESS_SECONDS = 5;

export interface SeedRequest extends SourceLocation {
  /** Each image must have these. */
  architectures?: string[];
  parallel?: number;
}

export interface SeedResult {
  images: SeededImage[];
  sentBytes: number;
  blobs: { uploaded: number; mounted: number; present: number };
}

type Placed = ResolvedImage & { repository: string };

async function refuseMissingArchitectures(images: ResolvedImage[], wanted: string[]): Promise<void> {
  const problems = await forAll(
    wanted.length === 0 ? [] : images.filter((image) => !isAttachment(image)),
    async (image) => {
      const present = await architecturesOf(image);
      return wanted
        .filter((arch) => !present.includes(arch))
        .map((arch) => `${formatImageName(image.source.name)} for ${arch}`);
    },
  );
  if (problems.flat().length > 0) throw new UserError(`it lacks:\n${bulleted(problems.flat())}`);
}

/** Each blob is sent at most once, the largest first so that no long upload is left to run alone. */
async function sendBlobs(registry: Registry, images: Placed[], parallel: number, result: SeedResult): Promise<void> {
  const uses = images.flatMap((image) => image.blobs.map((blob) => ({ blob, image })));
  const groups = [...groupBy(uses, ({ blob }) => blob.digest).values()].sort(
    ([a], [b]) => (b?.blob.size ?? 0) - (a?.blob.size ?? 0),
  );
  async function* counted(image: Placed, blob: Descriptor): Chunks {
    for await (const chunk of image.source.read(blob)) {
      yield chunk;
      result.sentBytes += chunk.length;
    }
  }

  let failure: unknown;
  const send = async (group: typeof uses): Promise<void> => {
    const places = [...new Map(group.map((use) => [use.image.repository, use])).values()];
    const there = await forAll(places, ({ blob, image }) => registry.hasBlob(image.repository, blob), 8);
    let holder = places[there.indexOf(true)]?.image.repository;
    for (const [index, { blob, image }] of places.entries()) {
      holder ??= image.source.holderOf?.(blob);
      const outcome = there[index]
        ? "present"
        : await registry.putBlob(image.repository, blob, () => counted(image, blob), holder);
      result.blobs[outcome] += 1;
      holder ??= image.repository;
    }
  };
  const sendUnlessFailed = async (group: typeof uses): Promise<void> => {
    if (failure !== undefined) return;
    await send(group).catch((error: unknown) => (failure ??= error));
  };
  await forAll(groups, sendUnlessFailed, parallel);
  if (failure !== undefined) throw new UserError(`${messageOf(failure)}. No tag was written.`);
}

async function sendManifests(registry: Registry, { repository, source, manifests, root }: Placed): Promise<void> {
  for (const manifest of manifests) {
    const reference = (manifest === root && source.name.tag) || manifest.digest;
    const isThere = (await registry.manifestDigest(repository, reference)) === manifest.digest;
    if (!isThere) await registry.putManifest(repository, reference, manifest);
  }
}

/** A registry without the referrers API leaves it to its clients to list them. */
async function listReferrers(registry: Registry, images: Placed[]): Promise<void> {
  const groups = groupBy(images, ({ repository, root }) => root.subject && `${repository}@${root.subject}`);
  for (const [key, referrers] of groups) {
    const [repository = "", subject = ""] = key.split("@");
    if ((await registry.referrers(repository, subject)) !== undefined) continue;
    const tag = referrersTag(subject);
    const bytes = await registry.manifest(repository, tag);
    const manifests = referrers.map(({ root }) => root);
    const index = withReferrers(bytes && parseManifest(bytes, `${repository}:${tag}`), manifests);
    if (index !== undefined) await registry.putManifest(repository, tag, index);
  }
}

async function readBack(registry: Registry, { repository, tag, digest }: SeededImage): Promise<void> {
  const found = await registry.readDigest(repository, tag ?? digest);
  if (found === digest) return;
  const name = tag === undefined ? `${repository}@${digest}` : `${repository}:${tag}`;
  throw new UserError(`${registry.origin} took ${name}, but gives back ${found ?? "nothing"} in place of ${digest}`);
}

async function resolveAll(found: SourceImage[], request: SeedRequest, parallel: number): Promise<ResolvedImage[]> {
  try {
    const resolved = await forAll(found, (image) => resolveImage(image), parallel);
    await refuseMissingArchitectures(resolved, request.architectures ?? []);
    const attached = await forAll(resolved, (image) => attachmentsOf(image), parallel);
    return distinctImages([...resolved, ...attached.flat()]);
  } catch (error) {
    throw new UserError(`${request.source}: ${messageOf(error)}`);
  }
}

/** Copies every image of a source into a registry. No tag is written until every blob is there, and each is read back. */
export function seed(request: SeedRequest, registry: Registry, say: (text: string) => void): Promise<SeedResult> {
  const { source, parallel = 6 } = request;
  return withScratchFolder(async (scratch) => {
    await registry.requireRegistry();
    const resolved = await resolveAll(await openSource(request, scratch, say, registry), request, parallel);
    const images = resolved.map((image) => ({
      ...image,
      repository: seededRepository(registry.prefix, image.source.name),
    }));
    for (const image of images.filter(({ narrowed }) => narrowed))
      say(`${formatImageName(image.source.name)} lists platforms that were not saved, so its index gets a new digest`);

    const sizes = new Map(images.flatMap(({ blobs }) => blobs).map(({ digest, size }) => [digest, size]));
    const total = formatSize([...sizes.values()].reduce((a, b) => a + b, 0));
    const listed = images.map(({ source: { name }, repository, root }) => ({
      name: formatImageName(name),
      repository,
      tag: name.tag,
      digest: root.digest,
    }));
    const result = { images: listed, sentBytes: 0, blobs: { uploaded: 0, mounted: 0, present: 0 } };
    say(`seeding ${images.length === 1 ? "1 image" : `${images.length} images`} (${total}) into ${registry.origin}`);
    const progress = setInterval(
      () => say(`sent ${formatSize(result.sentBytes)} of at most ${total}`),
      PROGRESS_SECONDS * 1000,
    );
    try {
      await sendBlobs(registry, images, parallel, result).catch((error: unknown) => {
        throw messageOf(error).startsWith(source) ? error : new UserError(`${source}: ${messageOf(error)}`);
      });
      await forAll(images, (image) => sendManifests(registry, image), parallel);
      await listReferrers(registry, images);
      await forAll(listed, (image) => readBack(registry, image), parallel);
    } finally {
      clearInterval(progress);
    }
    const { uploaded, mounted, present } = result.blobs;
    say(
      `sent ${formatSize(result.sentBytes)}: ${uploaded} blobs uploaded, ${mounted} mounted, ${present} there already`,
    );
    return result;
  });
}
