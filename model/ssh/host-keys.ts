import { createHash } from "node:crypto";

const CERTIFICATE = "-cert-v01@openssh.com";

/** As `ssh-keygen -l` prints it. */
export function fingerprint(key: string): string {
  if (key.startsWith("SHA256:")) return key;
  const [, blob = ""] = key.split(/ +/);
  return `SHA256:${createHash("sha256").update(blob, "base64").digest("base64").replace(/=+$/, "")}`;
}

/** The key that a host's certificate is for. Its fields follow the certificate's type and nonce. */
export function plainKey(presented: string): string {
  const [written = "", base64 = ""] = presented.split(" ");
  if (!written.endsWith(CERTIFICATE)) return presented;
  const type = written.replace(CERTIFICATE, "");
  const blob = Buffer.from(base64, "base64");
  const skip = (fields: number, at = 0): number =>
    fields === 0 ? at : skip(fields - 1, at + 4 + blob.readUInt32BE(at));
  const fields = blob.subarray(skip(2), skip(type === "ssh-ed25519" ? 3 : 4));
  return `${type} ${Buffer.concat([Buffer.from([0, 0, 0, type.length]), Buffer.from(type), fields]).toString("base64")}`;
}

const FAMILIES = [
  ["ssh-ed25519"],
  ["ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521"],
  ["rsa-sha2-512", "rsa-sha2-256"],
];

/**
 * The values of `HostKeyAlgorithms` to try in turn. A host has several keys and shows one, so the known one's type is
 * asked for first. A fingerprint does not tell its type.
 */
export function algorithmsFor(known: string): string[] {
  const preferring = (first: string): string =>
    FAMILIES.flat()
      .toSorted((a, b) => Number(b.startsWith(first)) - Number(a.startsWith(first)))
      .join();
  if (known.startsWith("SHA256:")) return ["ssh-ed25519", "ecdsa-", "rsa-"].map(preferring);
  return [preferring(known.split(" ")[0]?.replace("ssh-rsa", "rsa-") ?? "")];
}
