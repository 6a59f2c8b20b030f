import type { KeyObject } from "node:crypto";
import { Bundle } from "../../clients/archive/bundle";
import { writeBundle } from "../../clients/archive/bundle-writer";
import { Parts } from "../../clients/archive/parts";
import { BlobCache } from "../../clients/blob-cache";
import { localPath, readLocalFile } from "../../clients/local-files";
import { type Base, baseOfBundle, baseOfRequest, leftOut } from "../../model/bundle/base";
import { chartKey, type ChartUse, isRemote } from "../../model/bundle/charts";
import { distributionOfRelease } from "../../model/bundle/k3s";
import { BUNDLE_VERSION, type BundleManifest, isDeltaOnMirror } from "../../model/bundle/manifest";
import { type NamedImages, namedImagesIn } from "../../model/bundle/manifest-images";
import { type BundleNeeds, programsOf } from "../../model/bundle/needs";
import type { SiteRequest } from "../../model/bundle/request";
import type { K3sConfig } from "../../model/config/distributions";
import type { KubernetesConfig } from "../../model/config/kubernetes";
import { isArchive, type OfflineConfig } from "../../model/config/offline";
import type { Sources } from "../../model/config/sources";
import { UserError } from "../../model/errors";
import { choosesEtcd } from "../../model/etcd";
import { formatImageName, parseImageName, tryParseImageName } from "../../model/oci/reference";
import { etcdStepBefore, upgradePath, whyNoPath } from "../../model/releases/path";
import { kubernetesIn, minorOf } from "../../model/versions";
import { localFingerprints } from "./check";
import { fetchCharts } from "./fetch-charts";
import { FileFetcher } from "./fetch-files";
import { ImageFetcher } from "./fetch-images";
import { fetchPackages } from "./fetch-packages";

export interface BundleSpec {
  file: string;
  needs: BundleNeeds;
  /** One of these two. */
  kubernetes?: KubernetesConfig;
  k3s?: K3sConfig;
  offline: OfflineConfig;
  charts: ChartUse[];
  sources: Sources;
  /** By source. */
  checksums: Record<string, string | undefined>;
  base?: string;
  request?: SiteRequest;
  /** With a request: leave out nothing. */
  isFull?: boolean;
  /** The Kubernetes that the cluster runs, if this is for an upgrade. */
  from?: string;
  signingKey?: KeyObject;
  partBytes?: number;
}

type Say = (text: string) => void;

/** With the steps of etcd from the minor before the first stop on, since any cluster that takes the bundle may be there. */
async function kubeadmImagesOn(path: string[], kubernetes: KubernetesConfig, fetcher: FileFetcher): Promise<string[]> {
  const images: string[] = [];
  for (const version of path) {
    const listed = await fetcher.kubeadmImages({ ...kubernetes, version });
    const step = choosesEtcd(kubernetes) ? etcdStepBefore(`1.${minorOf(version) - 1}`, version) : undefined;
    const ofStep = listed
      .filter((name) => step && name.includes("/etcd:"))
      .map((name) => name.replace(/[^:]+$/, step ?? ""));
    images.push(...listed, ...ofStep);
  }
  return [...new Set(images.map((name) => formatImageName(parseImageName(name))))];
}

async function baseFor({ file, base, request, isFull }: BundleSpec): Promise<Base | undefined> {
  if (base === undefined && (request === undefined || isFull)) return undefined;
  // Whatever is there may be a bundle that this delta, or another, builds on.
  if ((await Parts.find(localPath(file))) !== undefined)
    throw new UserError(`${file} is there already, and a delta replaces no file. Give it another name with -o.`);
  if (base === undefined) return request && baseOfRequest(request);
  const { id, manifest } = await Bundle.peek(base);
  if (isDeltaOnMirror(manifest))
    throw new UserError(`${base} answers a request, so it cannot be a base. Use --request with a new request.`);
  return baseOfBundle(id, manifest);
}

async function fetchDocuments(
  { needs, checksums }: BundleSpec,
  fetcher: FileFetcher,
  say: Say,
): Promise<Map<string, NamedImages>> {
  const images = new Map<string, NamedImages>();
  for (const [path, source] of Object.entries(needs.documents).filter(([each]) => !each.startsWith("charts/"))) {
    say(`fetching ${source}`);
    const cached = await fetcher.addDocument(path, source, checksums[source]);
    if (path.startsWith("manifests/")) images.set(source, namedImagesIn(await readLocalFile(cached, source), source));
  }
  return images;
}

async function fetchImages(
  { needs, offline }: BundleSpec,
  ofKubeadm: string[],
  named: Map<string, NamedImages>,
  { images, say }: { images: ImageFetcher; say: Say },
): Promise<void> {
  const inFull = (texts: string[]): string[] =>
    texts.flatMap((text) => tryParseImageName(text) ?? []).map(formatImageName);
  const excluded = inFull(offline.exclude);
  const found = [...named.values()].flatMap(({ certain }) => certain).filter((name) => !excluded.includes(name));
  for (const source of Object.values(needs.archives ?? {})) await images.addArchive(source);
  await images.addNamed([...inFull(offline.images.filter((text) => !isArchive(text))), ...found], true);
  // Kubernetes signs its indexes too, but whole they would be four times the size.
  await images.addNamed([...ofKubeadm, ...(needs.images ?? []), ...needs.byDefault.images], false);

  const settled = new Set([...images.images.map(({ name }) => name), ...excluded]);
  for (const [source, { possible }] of named)
    for (const text of possible.filter((each) => !settled.has(inFull([each]).join())))
      say(`warning: ${source} has ${text}, which may stand for an image. If it does, add that to offline.images`);
}

/** Fetches all that a stack needs and writes the bundle. Returns its files. */
export async function createBundle(spec: BundleSpec, say: Say): Promise<string[]> {
  const { needs, kubernetes, k3s, offline, sources, request } = spec;
  const base = await baseFor(spec);
  const from = spec.from ?? request?.kubernetes ?? base?.kubernetes ?? needs.version;
  const distribution = distributionOfRelease(needs.version);
  const obstacle = whyNoPath(distribution, from, needs.version);
  if (obstacle !== undefined && request !== undefined)
    throw new UserError(`${k3s ? "k3s" : "kubernetes"}.version: ${obstacle}`);
  const versions = upgradePath(distribution, from, needs.version);
  const stops = versions.slice(0, -1);

  const file = localPath(spec.file);
  const cache = await BlobCache.open(`${file}.cache`, base?.sizes);
  const fetcher = new FileFetcher(cache, sources, needs.version);
  say(`fetching Kubernetes ${versions.join(", ")} for ${needs.architectures.join(", ")}`);
  const kubeadmImages =
    needs.images === undefined || kubernetes === undefined ? [] : await kubeadmImagesOn(versions, kubernetes, fetcher);
  // The kubeadm that answered is for this machine, which the nodes may not be like.
  cache.sizes.clear();
  const ofStops = needs.releases.length === 0 ? [] : stops.flatMap((stop) => programsOf(stop, needs.architectures));
  await fetcher.addReleases([...needs.releases, ...needs.byDefault.releases, ...ofStops]);
  if (k3s && needs.k3sFiles) await fetcher.addK3s(k3s, versions, needs.architectures);

  const fingerprints = await localFingerprints(needs);
  const inManifests = await fetchDocuments(spec, fetcher, say);
  const selection = { installed: spec.charts, offered: offline.charts, kubernetes: kubernetesIn(needs.version) };
  const { charts, images: inCharts, digests: ofCharts } = await fetchCharts(selection, fetcher, say);
  const packageFiles = await fetchPackages({ needs, platforms: offline.platforms, request }, fetcher, say);
  const images = new ImageFetcher(cache, sources, needs.architectures, say);
  if (needs.images !== undefined)
    await fetchImages(spec, kubeadmImages, new Map([...inManifests, ...inCharts]), { images, say });

  // `up` reads these from the bundle itself, at preview too.
  const installed = new Set(spec.charts.filter(isRemote).map(chartKey));
  const uses = {
    files: Object.values(fetcher.files),
    registry: [...images.digests, ...ofCharts],
    local: charts.filter(({ key }) => installed.has(key)).map(({ path }) => fetcher.files[path] ?? ""),
  };
  const manifest: BundleManifest = {
    version: BUNDLE_VERSION,
    created: new Date().toISOString(),
    base: base?.id,
    request: request && { stack: request.stack, site: request.site, created: request.created },
    previous: base?.inventory,
    kubernetes: {
      version: needs.version,
      stops: stops.length > 0 ? stops : undefined,
      imageSettings: needs.imageSettings,
      images: kubeadmImages,
    },
    images: images.images,
    packages: needs.packages,
    packageFiles,
    charts,
    fingerprints,
    files: fetcher.files,
    blobs: Object.fromEntries([...cache.sizes].sort(([a], [b]) => (a < b ? -1 : 1))),
    ...leftOut(base, uses),
  };
  say(`writing the bundle: ${cache.sizes.size} blobs, of which ${cache.fetched} were fetched in this run`);
  const written = await writeBundle(file, manifest, (digest) => cache.read(digest), spec);
  await cache.remove();
  return written;
}
