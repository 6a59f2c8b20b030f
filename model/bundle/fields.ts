import { z } from "zod";
import { DIGEST, REPOSITORY } from "../oci/reference";

export const digest = z.string().regex(DIGEST);
export const repository = z.string().regex(REPOSITORY);
export const sizesByDigest = z.record(digest, z.int().min(0));

/** One thing in a bundle, as people know it. */
export const item = z.object({
  kind: z.enum(["program", "package", "image", "chart", "file"]),
  name: z.string(),
  version: z.string(),
  /** Such as `debian-13/amd64` for a package, and `amd64` for a program. */
  platform: z.string().optional(),
  digest,
});
export type Item = z.output<typeof item>;
