// Helm charts in a bundle, which the mirror serves both as a chart repository and from its registry.
import { stringify } from "yaml";
import { ciliumValues } from "../addons/pod-networks";
import type { ClusterConfig } from "../config/cluster";
import { isTree, mapValues, shortDigest, type Tree } from "../objects";
import { type Descriptor, digestOf, hexOf, type Manifest, manifestOf, MEDIA_TYPES } from "../oci/manifest";
import type { ImageName } from "../oci/reference";
import type { BundledChart } from "./manifest";

export interface ChartSource {
  /** A path, a URL, an `oci://` reference, or a name in `repository`. */
  chart: string;
  repository?: string;
  version?: string;
}

/** A chart with what it is rendered with. */
export interface ChartUse extends ChartSource {
  release: string;
  namespace: string;
  values: Tree;
}

/** Its Chart.yaml. */
export type ChartMetadata = Tree & { name: string; version: string };

export const isRemote = ({ chart, repository }: ChartSource): boolean =>
  repository !== undefined || chart.includes("://");

export const chartKey = ({ chart, repository, version }: ChartSource): string =>
  shortDigest([chart.replace(/^\.\//, ""), repository, isRemote({ chart, repository }) ? version : undefined]);

export const chartLabel = (source: ChartSource): string =>
  isRemote(source) ? [source.chart, source.version].filter(Boolean).join(" ") : source.chart;

/** Only Pulumi can decrypt a value, and no secret names an image. */
function withStandIns(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withStandIns);
  if (!isTree(value)) return value;
  return Object.keys(value).join() === "secure" ? "encrypted-in-the-stack-file" : mapValues(value, withStandIns);
}

/** The charts that `up` installs. */
export function installedCharts({
  offline,
  kubernetes,
  addons,
}: Partial<Pick<ClusterConfig, "offline" | "kubernetes" | "addons">>): ChartUse[] {
  const uses: ChartUse[] = Object.entries(addons?.charts ?? {})
    .filter(([release]) => !offline?.exclude.includes(release))
    .map(([release, { values = {}, ...chart }]) => ({ ...chart, release, values }));
  if (kubernetes?.cni === "cilium" && kubernetes.cilium.chart !== undefined) {
    const values = ciliumValues(kubernetes.cilium, { podCidr: kubernetes.podCidr, networkMtu: 1500 });
    uses.push({ chart: kubernetes.cilium.chart, release: "cilium", namespace: "kube-system", values });
  }
  return uses.map((use) => ({ ...use, values: withStandIns(use.values) as Tree }));
}

/** Helm writes a version's plus sign as an underscore, which a tag may hold. */
export const chartImageName = ({ name, version }: Pick<BundledChart, "name" | "version">): ImageName => ({
  registry: "",
  repository: `charts/${name.toLowerCase()}`,
  tag: version.replaceAll("+", "_"),
});

/** What `helm push` would make of a packaged chart. */
export function chartArtifact(metadata: ChartMetadata, archive: Descriptor): { config: Buffer; manifest: Manifest } {
  const config = Buffer.from(JSON.stringify(metadata));
  const manifest = manifestOf({
    schemaVersion: 2,
    mediaType: MEDIA_TYPES.manifest,
    config: { mediaType: "application/vnd.cncf.helm.config.v1+json", digest: digestOf(config), size: config.length },
    layers: [{ mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", ...archive }],
  });
  return { config, manifest };
}

export const CHART_INDEX = "charts/index.yaml";

/** Its URLs are relative, so it holds for a mirror at any address. */
export function chartIndex(charts: { metadata: ChartMetadata; path: string; digest: string }[]): string {
  const entries = new Map<string, Tree[]>();
  for (const { metadata, path, digest } of charts) {
    const entry = { ...metadata, digest: hexOf(digest), urls: [path.replace(/^charts\//, "")] };
    entries.set(metadata.name, [...(entries.get(metadata.name) ?? []), entry]);
  }
  return stringify({ apiVersion: "v1", entries: Object.fromEntries(entries) }, { defaultStringType: "QUOTE_DOUBLE" });
}
