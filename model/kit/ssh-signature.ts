// The format of `ssh-keygen -Y sign`, for an Ed25519 key. A bare machine often has OpenSSH and no `openssl`.
import { createHash, createPublicKey, type KeyObject, sign } from "node:crypto";

export const NAMESPACE = "kubestead";
const KEY_TYPE = "ssh-ed25519";
const MAGIC = Buffer.from("SSHSIG");

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** Each with its length before it. */
const strings = (...parts: (string | Buffer)[]): Buffer =>
  Buffer.concat(parts.flatMap((part) => [uint32(Buffer.byteLength(part)), Buffer.from(part)]));

const publicPart = (key: KeyObject): Buffer =>
  strings(KEY_TYPE, Buffer.from(createPublicKey(key).export({ format: "jwk" }).x ?? "", "base64url"));

/** A line for the file that `ssh-keygen -Y verify -f` reads. */
export const allowedSigner = (key: KeyObject): string =>
  `${NAMESPACE} ${KEY_TYPE} ${publicPart(key).toString("base64")}`;

export function sshSignature(message: string, key: KeyObject): string {
  const context = strings(NAMESPACE, "", "sha512");
  const signed = Buffer.concat([MAGIC, context, strings(createHash("sha512").update(message).digest())]);
  const signature = strings(KEY_TYPE, sign(null, signed, key));
  const blob = Buffer.concat([MAGIC, uint32(1), strings(publicPart(key)), context, strings(signature)]);
  const lines = blob.toString("base64").match(/.{1,70}/g) ?? [];
  return ["-----BEGIN SSH SIGNATURE-----", ...lines, "-----END SSH SIGNATURE-----", ""].join("\n");
}
