import { verified } from "../../clients/bytes";
import type { Registry } from "../../clients/registry/registry";
import { UserError } from "../../model/errors";
import { type Manifest, parseManifest } from "../../model/oci/manifest";
import { formatImageName, type ImageName } from "../../model/oci/reference";
import type { SourceImage } from "./source";

/** An image in another registry, or in a mirror of it. */
export function registryImage(registry: Registry, name: ImageName): SourceImage {
  const repository = [registry.prefix, name.repository].filter(Boolean).join("/");
  const fetch = async (reference: string, digest?: string): Promise<Manifest | undefined> => {
    const bytes = await registry.manifest(repository, reference);
    return bytes && parseManifest(bytes, `the manifest of ${formatImageName(name)}`, digest);
  };
  return {
    name,
    async root() {
      const root = await fetch(name.digest ?? name.tag ?? "", name.digest);
      if (root === undefined) throw new UserError(`${registry.origin} has no such image`);
      return root;
    },
    manifest: (digest) => fetch(digest, digest),
    has: () => true,
    read: (blob) => verified(registry.blob(repository, blob.digest), blob, `a layer from ${registry.origin}`),
  };
}
