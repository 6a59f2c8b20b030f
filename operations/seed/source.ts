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
}
