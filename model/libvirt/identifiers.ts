// Derived, so that they are known at preview and found again after a killed run. Changing one would orphan what exists.
import { createHash } from "node:crypto";

export const digest = (...parts: (string | number)[]): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex");

/** An object is ours exactly if it has this UUID, since `owner` is random and known to one stack's state alone. */
export function uuidOf(owner: string, kind: "pool" | "network" | "domain", name: string): string {
  return digest(owner, kind, name).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
}

/** Locally administered, with 40 bits of hash: libvirt's usual 24 would clash among a few thousand NICs. */
export const macAddress = (...parts: (string | number)[]): string =>
  `52${digest(...parts)
    .slice(0, 10)
    .replace(/../g, ":$&")}`;

/** Volumes have no metadata, so an empty one beside each says whose it is, and that an image is no longer wanted. */
export const markerSuffix = (owner: string, kind: "owner" | "retired"): string =>
  `.${kind}-${digest(owner).slice(0, 12)}`;
