// What a bundle holds, in the terms that people know, and what differs between two.
import { abridged } from "../errors";
import { groupBy } from "../objects";
import { hexOf } from "../oci/manifest";
import { parseImageName } from "../oci/reference";
import { isOlderRelease } from "../versions";
import type { Item } from "./fields";
import type { BundleManifest, PackageFile } from "./manifest";
import { RELEASE_FOLDERS } from "./needs";

const MAX_NAMES = 12;

function programsIn({ files }: BundleManifest): Item[] {
  return Object.entries(files).flatMap(([path, digest]) => {
    const [, folder = "", version = "", rest = ""] = /^([^/]+)\/v([^/]+)\/(.+)$/.exec(path) ?? [];
    if (!Object.values(RELEASE_FOLDERS).includes(folder) || /\.sha256(sum)?$/.test(rest)) return [];
    const name = folder === RELEASE_FOLDERS.kubernetes ? rest.replace(/.*\//, "") : folder;
    return [{ kind: "program" as const, name, version, platform: /amd64|arm64/.exec(rest)?.[0], digest }];
  });
}

/** Signatures and other referrers have no architecture, and are not listed. */
function imagesIn({ images }: BundleManifest): Item[] {
  return images
    .filter(({ architectures }) => architectures.length > 0)
    .map(({ name, digest }) => {
      const { registry, repository, tag = "" } = parseImageName(name);
      return { kind: "image", name: `${registry}/${repository}`, version: tag, digest };
    });
}

export function inventoryOf(manifest: BundleManifest): Item[] {
  const { packageFiles, charts, files } = manifest;
  const others = Object.entries(files).filter(
    ([path]) => /^(manifests|vm-images)\//.test(path) || (manifest.version === 1 && path.startsWith("charts/")),
  );
  return [
    ...programsIn(manifest),
    ...packageFiles.map(({ name, version, platform, digest }): Item => ({
      kind: "package",
      name,
      version,
      platform,
      digest,
    })),
    ...imagesIn(manifest),
    ...charts.map(({ name, version, path }): Item => ({ kind: "chart", name, version, digest: files[path] ?? "" })),
    ...others.map(([name, digest]): Item => ({ kind: "file", name, version: "", digest })),
  ];
}

export function hasImage(items: Item[], text: string): boolean {
  const { registry, repository, tag, digest } = parseImageName(text);
  const same = items.filter(({ kind, name }) => kind === "image" && name === `${registry}/${repository}`);
  return same.some((item) => (digest === undefined ? item.version === tag : item.digest === digest));
}

/** What a delta builds on, as far as it knows. Undefined for a whole bundle. */
export function baseInventory(manifest: BundleManifest): Item[] | undefined {
  if (manifest.base === undefined) return undefined;
  const inBase = new Set(manifest.inBase);
  return manifest.previous ?? inventoryOf(manifest).filter(({ digest }) => inBase.has(digest));
}

export interface Change extends Pick<Item, "kind" | "name" | "platform"> {
  /** Absent for something new. */
  from?: string;
  /** Absent for something that is dropped. */
  to?: string;
  isSecurityFix: boolean;
}

const keyOf = ({ kind, name, platform = "" }: Item): string => `${kind} ${name} ${platform}`;

function changesOf(before: Item[], after: Item[], packageFiles: Map<string, PackageFile>): Change[] {
  const notIn = (others: Item[]) => (item: Item) => !others.some(({ digest }) => digest === item.digest);
  const gone = before.filter(notIn(after));
  const added = after.filter(notIn(before));
  const versions = [...gone, ...added].map(({ version }) => version);
  // A tag that has moved, or a file, has only its digest to tell it by.
  const label = ({ version, digest }: Item): string =>
    version !== "" && versions.indexOf(version) === versions.lastIndexOf(version)
      ? version
      : `${version}@${hexOf(digest).slice(0, 12)}`;
  const from = gone.map(label).join(", ") || undefined;
  if (added.length === 0)
    return gone.map((item) => ({ ...pick(item), from: label(item), to: undefined, isSecurityFix: false }));
  return added.map((item) => {
    const file = packageFiles.get(`${item.platform} ${item.digest}`);
    return {
      ...pick(item),
      from: file?.replaces ?? from,
      to: label(item),
      isSecurityFix: file?.isSecurityFix ?? false,
    };
  });
}

const pick = ({ kind, name, platform }: Item): Pick<Item, "kind" | "name" | "platform"> => ({ kind, name, platform });

export function changesSince(before: Item[], manifest: BundleManifest): Change[] {
  const packageFiles = new Map(manifest.packageFiles.map((file) => [`${file.platform} ${file.digest}`, file]));
  const old = groupBy(before, keyOf);
  const now = groupBy(inventoryOf(manifest), keyOf);
  const keys = [...new Set([...old.keys(), ...now.keys()])].sort();
  return keys.flatMap((key) => changesOf(old.get(key) ?? [], now.get(key) ?? [], packageFiles));
}

function counted(noun: string, changes: Change[]): string {
  const names = [...new Set(changes.map(({ name }) => name))];

  return `${names.length} ${noun}${names.length === 1 ? "" : "s"}: ${abridged(names, MAX_NAMES)}`;
}

/** A few sentences, for a preview and a pull request. */
export function summaryOf(changes: Change[]): string[] {
  const added = changes.filter(({ to }) => to !== undefined);
  const ofKind = (kind: Item["kind"]): Change[] => added.filter((change) => change.kind === kind);
  const newest = (a: Change, b: Change): number => (isOlderRelease(a.to ?? "", b.to ?? "") ? 1 : -1);
  const programs = [...groupBy(ofKind("program"), ({ name }) => name).values()].flatMap((same) =>
    same.toSorted(newest).slice(0, 1),
  );
  const groups: [string, Change[]][] = [
    ["security update", ofKind("package").filter(({ isSecurityFix }) => isSecurityFix)],
    ["other package", ofKind("package").filter(({ isSecurityFix }) => !isSecurityFix)],
    ["program", programs.map((change) => ({ ...change, name: `${change.name} ${change.to}` }))],
    ["image", ofKind("image").map((change) => ({ ...change, name: `${change.name}:${change.to}` }))],
    ["chart", ofKind("chart").map((change) => ({ ...change, name: `${change.name} ${change.to}` }))],
    ["file", ofKind("file")],
  ];
  const sentences = groups.flatMap(([noun, some]) =>
    some.length > 0 ? `The bundle brings ${counted(noun, some)}.` : [],
  );
  return sentences.length > 0 ? sentences : ["The bundle brings nothing new."];
}
