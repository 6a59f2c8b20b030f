import { PrivateApt } from "../../clients/apt/private-apt";
import { type ResolvedPackage, resolvePackages } from "../../clients/apt/resolver";
import { withScratchFolder } from "../../clients/scratch";
import { checkedFile, checkedList, indexFiles } from "../../model/bundle/apt-repository";
import type { Deb } from "../../model/bundle/manifest";
import { type BundleNeeds, platformName } from "../../model/bundle/needs";
import type { SiteRequest } from "../../model/bundle/request";
import { CODENAMES, type Platform } from "../../model/config/offline";
import { forAll } from "../concurrency";
import { DOWNLOADS_AT_ONCE, type FileFetcher } from "./fetch-files";

export interface PackageOrder {
  needs: BundleNeeds;
  platforms: Platform[];
  request?: SiteRequest;
}

/** One repository for each release has all of its architectures. */
export async function fetchPackages(
  { needs, platforms, request }: PackageOrder,
  fetcher: FileFetcher,
  say: (text: string) => void,
): Promise<Deb[]> {
  const byCodename = new Map<string, ResolvedPackage[]>();
  const debs: Deb[] = [];
  for (const each of platforms) {
    const platform = platformName(each);
    const names = needs.packages[platform];
    if (names === undefined) continue;
    say(`fetching packages for ${platform}`);
    const systems = request?.systems.filter((system) => system.platform === platform) ?? [];
    const isHeld = (digest: string): boolean => digest in (request?.mirror.files ?? {});
    const { packages, unknown } = await withScratchFolder(async (folder) =>
      resolvePackages(await PrivateApt.open(folder, each, fetcher.sources), { names, systems, isHeld }),
    );
    if (unknown.length > 0)
      say(
        `warning: no repository for ${platform} has these installed packages, so they get no updates: ${unknown.join(", ")}`,
      );

    const codename = CODENAMES[each.os];
    const download = ({ fileName, digest, urls }: ResolvedPackage): Promise<void> =>
      fetcher.addFile(`apt/${codename}/${fileName}`, digest, urls);
    await forAll(packages, download, DOWNLOADS_AT_ONCE);
    const checked = checkedList(packages, systems, new Date().toISOString());
    await fetcher.addText(`apt/${codename}/${checkedFile(each.arch)}`, checked);
    byCodename.set(codename, [...(byCodename.get(codename) ?? []), ...packages]);
    for (const { name, version, architecture, digest, isSecurityFix, replaces } of packages)
      debs.push({ platform, name, version, architecture, digest, isSecurityFix: isSecurityFix || undefined, replaces });
  }
  for (const [codename, packages] of byCodename)
    for (const [path, text] of Object.entries(indexFiles(codename, packages)))
      await fetcher.addText(`apt/${codename}/${path}`, text);
  return debs;
}
