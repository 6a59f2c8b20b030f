import { chunksOf } from "../../clients/bytes";
import { Helm } from "../../clients/helm";
import { isFolder, localPath } from "../../clients/local-files";
import { withScratchFolder } from "../../clients/scratch";
import {
  CHART_INDEX,
  chartArtifact,
  chartIndex,
  chartKey,
  chartLabel,
  type ChartMetadata,
  type ChartUse,
  isRemote,
} from "../../model/bundle/charts";
import type { BundledChart } from "../../model/bundle/manifest";
import { type NamedImages, namedImagesIn } from "../../model/bundle/manifest-images";
import { documentPath } from "../../model/bundle/needs";
import { messageOf, UserError } from "../../model/errors";
import { groupBy } from "../../model/objects";
import { helmArchive } from "../../model/releases/tools";
import { type FileFetcher, OWN_ARCHITECTURE } from "./fetch-files";

export interface ChartSelection {
  /** Those that `up` installs, with the stack's values. */
  installed: ChartUse[];
  /** Those of `offline.charts`. */
  offered: string[];
  kubernetes: string;
}

export interface FetchedCharts {
  charts: BundledChart[];
  /** By the chart's label. */
  images: Map<string, NamedImages>;
  /** Every manifest and blob that the registry needs of them. */
  digests: string[];
}

interface Fetched extends BundledChart {
  metadata: ChartMetadata;
  rendered: string;
  digests: string[];
}

interface ChartTools {
  helm: Helm;
  fetcher: FileFetcher;
  say: (text: string) => void;
}

async function archiveOf(use: ChartUse, helm: Helm): Promise<string> {
  if (isRemote(use)) return /^https?:/i.test(use.chart) ? use.chart : helm.pull(use);
  return (await isFolder(localPath(use.chart))) ? helm.package(localPath(use.chart)) : use.chart;
}

async function fetchChart(
  uses: ChartUse[],
  selection: ChartSelection,
  { helm, fetcher, say }: ChartTools,
): Promise<Fetched> {
  const [first] = uses as [ChartUse];
  const key = chartKey(first);
  const offered = selection.offered.find((chart) => chartKey({ chart }) === key);
  const path = offered === undefined ? `charts/${key}.tgz` : documentPath("charts", offered);
  const archive = await fetcher.addDocument(path, await archiveOf(first, helm));
  const metadata = await helm.metadata(archive);

  const texts: string[] = [];
  for (const use of uses) {
    const text = await helm.render(archive, use, selection.kubernetes).catch((error: unknown) => {
      // Many charts need a value that only whoever installs them has.
      if (selection.installed.includes(use)) throw error;
      say(`warning: ${use.chart} does not render by itself. List its images in offline.images: ${messageOf(error)}`);
      return "";
    });
    texts.push(text);
  }
  const digest = fetcher.files[path] ?? "";
  const { config, manifest } = chartArtifact(metadata, { digest, size: fetcher.cache.sizes.get(digest) ?? 0 });
  const digests = [digest];
  for (const bytes of [config, manifest.bytes])
    digests.push(await fetcher.cache.add(path, undefined, () => chunksOf(bytes)));
  const { name, version } = metadata;
  return { key, name, version, path, digest: manifest.digest, metadata, digests, rendered: texts.join("\n---\n") };
}

/** Fetches each chart, and renders it to find its images. One that is only offered is rendered with its own defaults. */
export async function fetchCharts(
  selection: ChartSelection,
  fetcher: FileFetcher,
  say: (text: string) => void,
): Promise<FetchedCharts> {
  const byKey = groupBy(selection.installed, chartKey);
  for (const chart of selection.offered)
    if (!byKey.has(chartKey({ chart })))
      byKey.set(chartKey({ chart }), [{ chart, release: "release", namespace: "default", values: {} }]);
  const result: FetchedCharts = { charts: [], images: new Map(), digests: [] };
  if (byKey.size === 0) return result;

  const tool = await fetcher.fetchTool(helmArchive(fetcher.sources, OWN_ARCHITECTURE));
  fetcher.cache.sizes.delete(tool);
  return withScratchFolder(async (scratch) => {
    const helm = await Helm.unpack(fetcher.cache.path(tool), scratch, fetcher.sources);
    const listed = [];
    for (const uses of byKey.values()) {
      const [use] = uses as [ChartUse];
      const label = chartLabel(use);
      say(`fetching the chart ${label}`);
      const isInstalled = selection.installed.includes(use);
      const { metadata, rendered, digests, ...chart } = await fetchChart(uses, selection, {
        helm,
        fetcher,
        say,
      }).catch((error: unknown) => {
        const advice = isInstalled ? ` If the site has it elsewhere, add ${use.release} to offline.exclude.` : "";
        throw new UserError(`The chart ${label}: ${messageOf(error).replace(/\.?$/, ".")}${advice}`);
      });
      const twin = result.charts.find(({ name, version }) => name === chart.name && version === chart.version);
      if (twin !== undefined && twin.digest !== chart.digest)
        throw new UserError(`Two different charts are both ${chart.name} ${chart.version}. Give one another version.`);
      result.charts.push(chart);
      result.digests.push(...digests);
      result.images.set(label, namedImagesIn(rendered, `what the chart ${label} renders`));
      listed.push({ metadata, path: chart.path, digest: fetcher.files[chart.path] ?? "" });
    }
    await fetcher.addText(CHART_INDEX, chartIndex(listed));
    return result;
  });
}
