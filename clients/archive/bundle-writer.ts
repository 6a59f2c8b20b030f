import { type KeyObject, sign } from "node:crypto";
import { BUNDLE_FILES, type BundleManifest, ociFiles } from "../../model/bundle/manifest";
import type { Chunks } from "../bytes";
import { blobEntry, hashFor, sumsOf } from "./bundle";
import { entryOf, writeTar } from "./tar-writer";

export interface WriteOptions {
  signingKey?: KeyObject;
  partBytes?: number;
}

/** Returns the files written. */
export function writeBundle(
  file: string,
  manifest: BundleManifest,
  blob: (digest: string) => Chunks,
  { signingKey, partBytes }: WriteOptions,
): Promise<string[]> {
  const bytes = Buffer.from(JSON.stringify(manifest));
  const signature = signingKey ? sign(hashFor(signingKey), bytes, signingKey) : Buffer.alloc(0);
  const small = {
    [BUNDLE_FILES.manifest]: bytes,
    [BUNDLE_FILES.signature]: signature,
    [BUNDLE_FILES.sums]: sumsOf(bytes, signature),
    ...ociFiles(manifest),
  };
  const inBase = new Set(manifest.inBase);
  const entries = [
    ...Object.entries(small).map(([name, content]) => entryOf(name, content)),
    ...Object.entries(manifest.blobs)
      .filter(([digest]) => !inBase.has(digest))
      .map(([digest, size]) => ({ name: blobEntry(digest), size, read: () => blob(digest) })),
  ];
  return writeTar(file, entries, partBytes);
}
