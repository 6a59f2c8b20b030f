import { createHash } from "node:crypto";
import type { ServerHostKeyAlgorithm } from "ssh2";

const blobOf = (key: string): string => key.split(/ +/)[1] ?? "";

/** As in known_hosts. The blob starts with its own type. */
export const formatKey = (blob: Buffer): string =>
  `${blob.subarray(4, 4 + blob.readUInt32BE()).toString()} ${blob.toString("base64")}`;

/** As `ssh-keygen -l` prints it. */
export function fingerprint(key: string): string {
  if (key.startsWith("SHA256:")) return key;
  return `SHA256:${createHash("sha256").update(blobOf(key), "base64").digest("base64").replace(/=+$/, "")}`;
}

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  ...["ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521"],
  ...["rsa-sha2-512", "rsa-sha2-256"],
] as ServerHostKeyAlgorithm[];

/** A host has several keys. Asking for the known one's type first keeps another from looking like a change. */
export function algorithmsFor(known = ""): ServerHostKeyAlgorithm[] {
  const type = known.split(" ")[0]?.replace("ssh-rsa", "rsa-") ?? "";
  return ALGORITHMS.toSorted((a, b) => Number(b.startsWith(type)) - Number(a.startsWith(type)));
}
