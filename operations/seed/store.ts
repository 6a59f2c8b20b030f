import type { TreeFile } from "../../clients/archive/file-tree";
import { collect, verified } from "../../clients/bytes";
import { UserError } from "../../model/errors";
import { type Manifest, parseManifest } from "../../model/oci/manifest";
import type { ImageName } from "../../model/oci/reference";
import type { SourceImage } from "./source";

/** Names an image that has no name, or only a tag. */
export type Namer = (tag: string | undefined) => ImageName;

/** An image among files that are found by their digests. */
export function fromStore(name: ImageName, root: string, find: (digest: string) => TreeFile | undefined): SourceImage {
  const manifest = async (digest: string): Promise<Manifest | undefined> => {
    const file = find(digest);
    return file && parseManifest(await collect(file.read(), file.label), file.label, digest);
  };
  const lacks = (digest: string): never => {
    throw new UserError(`it lacks the blob ${digest}`);
  };
  return {
    name,
    manifest,
    root: async () => (await manifest(root)) ?? lacks(root),
    has: ({ digest }) => find(digest) !== undefined,
    read(blob) {
      const file = find(blob.digest) ?? lacks(blob.digest);
      return verified(file.read(), blob, file.label);
    },
  };
}
