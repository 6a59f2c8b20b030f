import type { KeyObject } from "node:crypto";
import { Bundle } from "../../clients/archive/bundle";
import { writeBundle } from "../../clients/archive/bundle-writer";
import { BlobCache } from "../../clients/blob-cache";
import { chunksOf } from "../../clients/bytes";
import { localPath, readLocalFile } from "../../clients/local-files";
import { Registry } from "../../clients/registry/registry";
import { BUNDLE_VERSION, type BundleManifest } from "../../model/bundle/manifest";
import { imagesInManifests } from "../../model/bundle/manifest-images";
import { type BundleNeeds, platformName } from "../../model/bundle/needs";
import type { KubernetesConfig } from "../../model/config/kubernetes";
import type { Platform } from "../../model/config/offline";
import type { Sources } from "../../model/config/sources";
import { UserError } from "../../model/errors";
import { type Descriptor } from "../../model/oci/manifest";
import { formatImageName, parseImageName, parseRegistryUrl, upstreamOrigin } from "../../model/oci/reference";
import { forAll } from "../concurrency";
import { registryImage } from "../seed/registry-source";
import { architecturesOf, resolveImage } from "../seed/resolve";
import { FileFetcher } from "./fetch-files";

const AT_ONCE = 4;

export interface BundleRequest {
  file: string;
  needs: BundleNeeds;
  kubernetes: KubernetesConfig;
  platforms: Platform[];
  sources: Sources;
  /** By source. */
  checksums: Record<string, string | undefined>;
  base?: string;
  signingKey?: KeyObject;
  partBytes?: number;
}

async function fetchImages(
  names: string[],
  { needs, sources }: BundleRequest,
  cache: BlobCache,
  say: (text: string) => void,
): Promise<BundleManifest["images"]> {
  const registries = new Map<string, Registry>();
  const isNeeded = ({ platform }: Descriptor): boolean =>
    platform === undefined || (platform.os === "linux" && needs.architectures.includes(platform.architecture ?? ""));
  const resolved = await forAll(
    names,
    async (text) => {
      const name = parseImageName(text);
      const registry =
        registries.get(name.registry) ??
        new Registry(parseRegistryUrl(sources.registries[name.registry] ?? upstreamOrigin(name.registry)), sources);
      registries.set(name.registry, registry);
      // An index that is pinned by digest must stay whole. From any other, only the platforms in use are taken.
      const image = await resolveImage(registryImage(registry, name), name.digest === undefined ? isNeeded : undefined);
      const architectures = await architecturesOf(image);
      const lacking = needs.architectures.filter((arch) => !architectures.includes(arch));
      if (lacking.length > 0) throw new UserError(`${text} is not published for ${lacking.join(", ")}.`);
      return {
        ...image,
        listing: { name: text, digest: image.root.digest, mediaType: image.root.mediaType, architectures },
      };
    },
    AT_ONCE,
  );

  for (const { source, manifests, blobs, listing } of resolved) {
    say(`fetching ${listing.name}`);
    for (const { digest, bytes } of manifests) await cache.add(listing.name, digest, () => chunksOf(bytes));
    await forAll(blobs, (blob) => cache.add(listing.name, blob.digest, () => source.read(blob)), AT_ONCE);
  }
  return resolved.map(({ listing }) => listing);
}

/** Fetches all that a stack needs and writes the bundle. Returns its files. */
export async function createBundle(request: BundleRequest, say: (text: string) => void): Promise<string[]> {
  const { needs, kubernetes, sources } = request;
  const file = localPath(request.file);
  if (request.base !== undefined && localPath(request.base).replace(/\.part-\d+-of-\d+$/, "") === file)
    throw new UserError("A delta cannot overwrite its own base. Give it another name.");
  const base = request.base === undefined ? undefined : await Bundle.peek(request.base);
  const cache = await BlobCache.open(`${file}.cache`, base?.manifest.blobs);
  const fetcher = new FileFetcher(cache, sources);

  say(`fetching Kubernetes ${needs.version} for ${needs.architectures.join(", ")}`);
  const kubeadmImages =
    needs.images === undefined
      ? []
      : (await fetcher.kubeadmImages(kubernetes)).map((name) => formatImageName(parseImageName(name)));
  // The kubeadm that answered is for this machine, which the nodes may not be like.
  cache.sizes.clear();
  await forAll(needs.releases, (release) => fetcher.addRelease(release), AT_ONCE);

  const manifestImages: string[] = [];
  for (const [path, source] of Object.entries(needs.documents)) {
    say(`fetching ${source}`);
    const cached = await fetcher.addDocument(path, source, request.checksums[source]);
    if (path.startsWith("manifests/"))
      manifestImages.push(...imagesInManifests(await readLocalFile(cached, source), source));
  }
  for (const platform of request.platforms) {
    const names = needs.packages[platformName(platform)];
    if (names === undefined) continue;
    say(`fetching packages for ${platformName(platform)}`);
    await fetcher.addPackages(platform, names);
  }
  const names = needs.images === undefined ? [] : [...new Set([...kubeadmImages, ...needs.images, ...manifestImages])];
  const images = await fetchImages(names, request, cache, say);

  const used = cache.sizes;
  const blobs = Object.fromEntries([...cache.sizes].sort(([a], [b]) => (a < b ? -1 : 1)));
  const manifest: BundleManifest = {
    ...{ version: BUNDLE_VERSION, created: new Date().toISOString(), base: base?.id },
    kubernetes: { version: needs.version, imageSettings: needs.imageSettings, images: kubeadmImages },
    ...{ images, packages: needs.packages, files: fetcher.files, blobs },
    inBase: Object.keys(base?.manifest.blobs ?? {}).filter((digest) => used.has(digest)),
  };
  say(`writing the bundle: ${used.size} blobs, of which ${cache.fetched} were fetched in this run`);
  const written = await writeBundle(file, manifest, (digest) => cache.read(digest), request);
  await cache.remove();
  return written;
}
