import type { BlobCache } from "../../clients/blob-cache";
import { chunksOf } from "../../clients/bytes";
import { Registry } from "../../clients/registry/registry";
import { withScratchFolder } from "../../clients/scratch";
import type { BundleManifest } from "../../model/bundle/manifest";
import type { Sources } from "../../model/config/sources";
import { UserError } from "../../model/errors";
import { type Descriptor, isImage } from "../../model/oci/manifest";
import { formatImageName, parseImageName, parseRegistryUrl, upstreamOrigin } from "../../model/oci/reference";
import { forAll } from "../concurrency";
import { openSource } from "../seed/open-source";
import { registryImage } from "../seed/registry-source";
import { architecturesOf, attachmentsOf, isAttachment, type ResolvedImage, resolveImage } from "../seed/resolve";
import type { SourceImage } from "../seed/source";

const AT_ONCE = 4;

type Listing = BundleManifest["images"][number];

/** Fetches a bundle's images into the cache, with their signatures and other referrers. */
export class ImageFetcher {
  /** Every manifest and blob of them. */
  readonly digests = new Set<string>();
  private readonly listings = new Map<string, Listing>();
  private readonly registries = new Map<string, Registry>();

  constructor(
    private readonly cache: BlobCache,
    private readonly sources: Sources,
    private readonly architectures: string[],
    private readonly say: (text: string) => void,
  ) {}

  get images(): Listing[] {
    return [...this.listings.values()];
  }

  /** All that an archive or an OCI folder has, as it has it. */
  addArchive(source: string): Promise<void> {
    return withScratchFolder(async (scratch) => {
      const found = await openSource({ source }, scratch, (text) => this.say(`${source}: ${text}`));
      for (const image of await forAll(found, (each) => resolveImage(each), AT_ONCE)) await this.add(image);
    });
  }

  /** Those that no archive had. `keepsSigned` leaves an index whole if a signature is of its digest. */
  async addNamed(names: string[], keepsSigned: boolean): Promise<void> {
    const due = [...new Set(names)].filter((name) => !this.listings.has(name));
    const resolve = async (name: string): Promise<ResolvedImage[]> => {
      const source = this.sourceOf(name);
      const narrow = await resolveImage(source, source.name.digest ? undefined : (...args) => this.isNeeded(...args));
      const isSigned =
        keepsSigned && narrow.narrowed && (await source.attachedTo?.((await source.root()).digest))?.length;
      const image = isSigned ? await resolveImage(source) : narrow;
      return [image, ...(await attachmentsOf(image))];
    };
    for (const image of (await forAll(due, resolve, AT_ONCE)).flat()) await this.add(image);
  }

  private sourceOf(text: string): SourceImage {
    const name = parseImageName(text);
    const url = this.sources.registries[name.registry] ?? upstreamOrigin(name.registry);
    const registry = this.registries.get(url) ?? new Registry(parseRegistryUrl(url), this.sources);
    this.registries.set(url, registry);
    return registryImage(registry, name);
  }

  /** BuildKit puts an attestation in the index, beside the platform that it is about. */
  private isNeeded({ platform, annotations }: Descriptor, siblings: Descriptor[]): boolean {
    const subject = siblings.find(({ digest }) => digest === annotations?.["vnd.docker.reference.digest"]);
    const { os, architecture = "" } = subject?.platform ?? platform ?? {};
    return os === undefined || (os === "linux" && this.architectures.includes(architecture));
  }

  private async add(image: ResolvedImage): Promise<void> {
    const { source, root, manifests, blobs } = image;
    const name = formatImageName(parseImageName(formatImageName(source.name)));
    const other = this.listings.get(name)?.digest ?? root.digest;
    if (other !== root.digest) throw new UserError(`${name} stands for both ${other} and ${root.digest}. Keep one.`);
    const runs = !isAttachment(image) && manifests.some(isImage);
    const architectures = runs ? await architecturesOf(image) : [];
    const lacking = this.architectures.filter((arch) => runs && !architectures.includes(arch));
    if (lacking.length > 0) throw new UserError(`${name} is not published for ${lacking.join(", ")}.`);

    this.say(`fetching ${name}`);
    for (const { digest, bytes } of manifests) await this.cache.add(name, digest, () => chunksOf(bytes));
    await forAll(blobs, (blob) => this.cache.add(name, blob.digest, () => source.read(blob)), AT_ONCE);
    for (const { digest } of [...manifests, ...blobs]) this.digests.add(digest);
    this.listings.set(name, { name, digest: root.digest, mediaType: root.mediaType, architectures });
  }
}
