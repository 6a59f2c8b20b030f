// Compares a bundle with a stack, and with the local files that the stack names.
import { contentDigest } from "../../clients/archive/content-digest";
import { isFolder, localPath } from "../../clients/local-files";
import { missingFrom } from "../../model/bundle/contents";
import type { BundleManifest } from "../../model/bundle/manifest";
import { type BundleNeeds, isServed } from "../../model/bundle/needs";
import { fingerprintOf } from "../seed/open-source";

/** By key, for the archives and charts that are on this machine. */
export async function localFingerprints({
  archives = {},
  charts = {},
  localCharts = [],
}: BundleNeeds): Promise<Record<string, string>> {
  const found: [string, string | undefined][] = [];
  for (const [key, source] of Object.entries(archives)) found.push([key, await fingerprintOf(source)]);
  for (const key of localCharts) found.push([key, await contentDigest(charts[key] ?? "")]);
  return Object.fromEntries(found.filter(([, digest]) => digest !== undefined)) as Record<string, string>;
}

/** Everything that the stack needs and the bundle lacks. A file that only the outside has cannot be compared. */
export async function missingFromBundle(manifest: BundleManifest, needs: BundleNeeds): Promise<string[]> {
  const outdated = new Set<string>();
  for (const [path, source] of Object.entries(needs.documents)) {
    const bundled = manifest.files[path];
    if (bundled === undefined || !isServed(path) || source.includes("://")) continue;
    const isOwnFile = !(await isFolder(localPath(source)));
    if (isOwnFile && ((await contentDigest(source)) ?? bundled) !== bundled) outdated.add(source);
  }
  const sources = { ...needs.archives, ...needs.charts };
  for (const [key, digest] of Object.entries(await localFingerprints(needs)))
    if ((manifest.fingerprints[key] ?? digest) !== digest) outdated.add(sources[key] ?? "");
  return [...missingFrom(manifest, needs), ...[...outdated].map((source) => `${source} as it is now`)];
}
