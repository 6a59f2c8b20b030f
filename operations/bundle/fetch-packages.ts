import { join } from "node:path";
import { PrivateApt } from "../../clients/apt/private-apt";
import { type ResolvedPackage, resolvePackages } from "../../clients/apt/resolver";
import { buildRpmRepository } from "../../clients/dnf/resolver";
import { withScratchFolder } from "../../clients/scratch";
import { indexFiles } from "../../model/bundle/apt-repository";
import { checkedFile, checkedList } from "../../model/bundle/checked-packages";
import type { PackageFile } from "../../model/bundle/manifest";
import { type BundleNeeds, platformName } from "../../model/bundle/needs";
import type { SiteRequest, System } from "../../model/bundle/request";
import type { Platform } from "../../model/config/offline";
import { codenameOf, osFamilyOf } from "../../model/os/systems";
import { forAll } from "../concurrency";
import { DOWNLOADS_AT_ONCE, type FileFetcher } from "./fetch-files";

export interface PackageSelection {
  needs: BundleNeeds;
  platforms: Platform[];
  request?: SiteRequest;
}

interface Wanted {
  names: string[];
  systems: System[];
  onMirror: string[];
}

interface Fetched<Package = Omit<PackageFile, "platform">> {
  /** Its path in the bundle. */
  folder: string;
  packages: Package[];
  /** The installed packages that no repository has. */
  unknown: string[];
}

async function fetchDebs(platform: Platform, wanted: Wanted, fetcher: FileFetcher): Promise<Fetched<ResolvedPackage>> {
  const found = await withScratchFolder(async (scratch) =>
    resolvePackages(await PrivateApt.open(scratch, platform, fetcher.sources), wanted),
  );
  const folder = `apt/${codenameOf(platform.os)}`;
  const download = ({ fileName, digest, urls }: ResolvedPackage): Promise<void> =>
    fetcher.addFile(`${folder}/${fileName}`, digest, urls);
  await forAll(found.packages, download, DOWNLOADS_AT_ONCE);
  return { ...found, folder };
}

function fetchRpms(platform: Platform, wanted: Wanted, fetcher: FileFetcher): Promise<Fetched> {
  const folder = `rpm/${platformName(platform)}`;
  return withScratchFolder(async (scratch) => {
    const { repository, lists, packages, unknown } = await buildRpmRepository(
      scratch,
      platform,
      fetcher.sources,
      wanted,
    );
    for (const file of [...packages.map((each) => each.file), ...lists])
      await fetcher.addDocument(`${folder}/${file}`, join(repository, file));
    const digestOf = (file: string): string => fetcher.files[`${folder}/${file}`] ?? "";
    return { folder, unknown, packages: packages.map((each) => ({ ...each, digest: digestOf(each.file) })) };
  });
}

export async function fetchPackages(
  { needs, platforms, request }: PackageSelection,
  fetcher: FileFetcher,
  say: (text: string) => void,
): Promise<PackageFile[]> {
  // One apt repository for each release has all of its architectures.
  const byCodename = new Map<string, ResolvedPackage[]>();
  async function fetchFor(platform: Platform, wanted: Wanted): Promise<Fetched> {
    if (osFamilyOf(platform.os) === "rhel") return fetchRpms(platform, wanted, fetcher);
    const fetched = await fetchDebs(platform, wanted, fetcher);
    const codename = codenameOf(platform.os);
    byCodename.set(codename, [...(byCodename.get(codename) ?? []), ...fetched.packages]);
    return fetched;
  }

  const files: PackageFile[] = [];
  for (const each of platforms) {
    const platform = platformName(each);
    const names = needs.packages[platform];
    if (names === undefined) continue;
    say(`fetching packages for ${platform}`);
    const systems = request?.systems.filter((system) => system.platform === platform) ?? [];
    const onMirror = Object.keys(request?.mirror.files ?? {});
    const { folder, packages, unknown } = await fetchFor(each, { names, systems, onMirror });
    if (unknown.length > 0)
      say(
        `warning: no repository for ${platform} has these installed packages, so they get no updates: ${unknown.join(", ")}`,
      );
    const checked = checkedList(packages, systems, new Date().toISOString());
    await fetcher.addText(`${folder}/${checkedFile(each.arch)}`, checked);
    for (const { name, version, architecture, digest, isSecurityFix, replaces } of packages)
      files.push({
        platform,
        name,
        version,
        architecture,
        digest,
        isSecurityFix: isSecurityFix || undefined,
        replaces,
      });
  }
  for (const [codename, packages] of byCodename)
    for (const [path, text] of Object.entries(indexFiles(codename, packages)))
      await fetcher.addText(`apt/${codename}/${path}`, text);
  return files;
}
