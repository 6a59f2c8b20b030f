import { verified } from "../../clients/bytes";
import type { Registry } from "../../clients/registry/registry";
import { UserError } from "../../model/errors";
import { type Manifest, parseManifest } from "../../model/oci/manifest";
import { formatImageName, type ImageName } from "../../model/oci/reference";
import { COSIGN_SUFFIXES, cosignTag, referrersTag } from "../../model/oci/referrers";
import type { SourceImage } from "./source";

/** An image in another registry, or in a mirror of it. */
export function registryImage(registry: Registry, name: ImageName): SourceImage {
  const repository = [registry.prefix, name.repository].filter(Boolean).join("/");
  const fetch = async (reference: string, digest?: string): Promise<Manifest | undefined> => {
    const bytes = await registry.manifest(repository, reference);
    return bytes && parseManifest(bytes, `the manifest of ${formatImageName(name)}`, digest);
  };
  async function attachedTo(subject: string): Promise<SourceImage[]> {
    const tagged = await Promise.all(
      COSIGN_SUFFIXES.map((suffix) => cosignTag(subject, suffix)).map(async (tag) =>
        (await registry.manifestDigest(repository, tag)) === undefined ? [] : [{ tag }],
      ),
    );
    const listed = (await registry.referrers(repository, subject)) ?? [];
    // Clients that found no referrers API have listed theirs under a tag.
    const hasIndex = (await registry.manifestDigest(repository, referrersTag(subject))) !== undefined;
    const indexed = (hasIndex && (await fetch(referrersTag(subject)))?.children) || [];
    for (const { digest } of indexed)
      if (!listed.includes(digest) && (await registry.manifestDigest(repository, digest))) listed.push(digest);
    return [...tagged.flat(), ...listed.map((digest) => ({ digest }))].map((reference) =>
      registryImage(registry, { registry: name.registry, repository: name.repository, ...reference }),
    );
  }
  // Docker Hub counts each time that a manifest is fetched.
  let root: Promise<Manifest | undefined> | undefined;
  return {
    name,
    async root() {
      const found = await (root ??= fetch(name.digest ?? name.tag ?? "", name.digest));
      if (found === undefined) throw new UserError(`${registry.origin} has no such image`);
      return found;
    },
    manifest: (digest) => fetch(digest, digest),
    has: () => true,
    read: (blob) => verified(registry.blob(repository, blob.digest), blob, `a layer from ${registry.origin}`),
    attachedTo,
  };
}
