import type { Bundle } from "../../clients/archive/bundle";
import type { TreeFile } from "../../clients/archive/file-tree";
import { type Chunks, verified } from "../../clients/bytes";
import type { Registry } from "../../clients/registry/registry";
import { chartImageName } from "../../model/bundle/charts";
import { UserError } from "../../model/errors";
import { type Descriptor, type Manifest, parseManifest } from "../../model/oci/manifest";
import { type ImageName, parseImageName } from "../../model/oci/reference";
import type { SourceImage } from "./source";
import { fromStore } from "./store";

/** What a delta on a mirror leaves out is read from `target`, which must be the registry that its request was about. */
export function bundleImages(bundle: Bundle, target: Registry | undefined): SourceImage[] {
  const { images, charts, blobs, inRegistry } = bundle.manifest;
  const holderOf = ({ digest }: Pick<Descriptor, "digest">): string | undefined =>
    inRegistry[digest] && [target?.prefix, inRegistry[digest]].filter(Boolean).join("/");

  function read(blob: Descriptor): Chunks {
    const holder = holderOf(blob);
    if (holder === undefined || target === undefined) return bundle.read(blob.digest);
    return verified(target.blob(holder, blob.digest), blob, `a layer in ${target.origin}`);
  }

  const find = (digest: string): TreeFile | undefined =>
    digest in blobs ? { size: blobs[digest] ?? 0, label: digest, read: () => bundle.read(digest) } : undefined;

  function imageOf(name: ImageName, root: string): SourceImage {
    const stored = fromStore(name, root, find);
    async function manifest(digest: string): Promise<Manifest | undefined> {
      const holder = holderOf({ digest });
      if (holder === undefined || target === undefined) return stored.manifest(digest);
      const bytes = await target.manifest(holder, digest);
      if (bytes === undefined)
        throw new UserError(
          `the delta leaves it out, and ${target.origin} does not have it. Make a delta from a new \`kubestead bundle request\``,
        );
      return parseManifest(bytes, `a manifest in ${target.origin}`, digest);
    }
    return { ...stored, manifest, root: async () => (await manifest(root)) ?? stored.root(), read, holderOf };
  }

  return [
    ...images.map(({ name, digest }) => imageOf(parseImageName(name), digest)),
    ...charts.map((chart) => imageOf(chartImageName(chart), chart.digest)),
  ];
}
