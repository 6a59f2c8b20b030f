import type { Chunks } from "../../clients/bytes";
import type { Descriptor, Manifest } from "../../model/oci/manifest";
import type { ImageName } from "../../model/oci/reference";

/** One named image, wherever it is kept. */
export interface SourceImage {
  name: ImageName;
  root(): Promise<Manifest>;
  /** Undefined if the source does not have it. */
  manifest(digest: string): Promise<Manifest | undefined>;
  has(blob: Descriptor): boolean;
  /** Verified as it is read. */
  read(blob: Descriptor): Chunks;
  /** In a registry: the signatures and other referrers of one of its manifests. An archive lists those as images. */
  attachedTo?(digest: string): Promise<SourceImage[]>;
  /** In a delta: the repository of the target that has a blob which the delta leaves out. */
  holderOf?(blob: Descriptor): string | undefined;
}
