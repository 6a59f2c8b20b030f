// What a delta builds on: an older bundle, or what a site's mirror holds.
import type { Item } from "./fields";
import { inventoryOf } from "./inventory";
import type { BundleManifest } from "./manifest";
import type { SiteRequest } from "./request";

export interface Base {
  id: string;
  kubernetes: string;
  inventory?: Item[];
  /** Of all that it has, by digest. */
  sizes: Record<string, number>;
  /** A mirror keeps files and images apart. `holders` has a repository for each digest in its registry. */
  mirror?: { files: Record<string, number>; holders: Record<string, string> };
}

export const baseOfBundle = (id: string, manifest: BundleManifest): Base => ({
  id,
  kubernetes: manifest.kubernetes.version,
  inventory: inventoryOf(manifest),
  sizes: manifest.blobs,
});

export function baseOfRequest({ kubernetes, mirror: { bundle, contents, files, repositories } }: SiteRequest): Base {
  const sizes = { ...files };
  const holders: Record<string, string> = {};
  for (const [repository, blobs] of Object.entries(repositories)) {
    Object.assign(sizes, blobs);
    for (const digest of Object.keys(blobs)) holders[digest] = repository;
  }
  return { id: bundle, kubernetes, inventory: contents, sizes, mirror: { files, holders } };
}

/** Where each blob of a new bundle is needed, by digest. */
export type BlobUses = Record<"files" | "registry" | "local", string[]>;

/** The blobs that the base has in every place where they are needed. */
export function leftOut(base: Base | undefined, uses: BlobUses): Pick<BundleManifest, "inBase" | "inRegistry"> {
  const { sizes = {}, mirror } = base ?? {};
  const carried = new Set(
    mirror && [
      ...uses.local,
      ...uses.files.filter((digest) => !(digest in mirror.files)),
      ...uses.registry.filter((digest) => !(digest in mirror.holders)),
    ],
  );
  const isLeftOut = (digest: string): boolean => digest in sizes && !carried.has(digest);
  const held = mirror && uses.registry.filter(isLeftOut).map((digest) => [digest, mirror.holders[digest]]);
  return {
    inBase: [...new Set([...uses.files, ...uses.registry])].filter(isLeftOut).sort(),
    inRegistry: Object.fromEntries(held ?? []) as Record<string, string>,
  };
}
