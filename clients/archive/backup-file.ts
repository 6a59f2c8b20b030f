// A backup is a .tar.gz. An encrypted one is MAGIC, a salt, a nonce, that archive under AES-256-GCM, and the tag.
// One that a control plane has encrypted is as `seal` in model/scripts/backup-storage.ts writes it.
import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  createPrivateKey,
  pbkdf2Sync,
  randomBytes,
  scryptSync,
  X509Certificate,
} from "node:crypto";
import { type FileHandle, open, rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import { z } from "zod";
import { messageOf, UserError } from "../../model/errors";
import { valueAt } from "../../model/objects";
import { BACKUP_INHERITANCE, BACKUP_MANIFEST, BACKUP_VERSION } from "../../model/scripts/backup";
import { SEALED } from "../../model/scripts/backup-storage";
import { type Chunks, collect, readRange } from "../bytes";
import { removingAfterwards } from "../scratch";

const MAGIC = Buffer.from("kubestead-backup-encrypted-v1\n");
const SALT = 16;
const NONCE = 12;
const TAG = 16;
const DIGEST = 32;
const HEAD = MAGIC.length + SALT + NONCE;
const REQUIRED = ["snapshot.db", "pki/ca.crt", "pki/ca.key", "pki/sa.key"];
const ETCD_CA = ["pki/etcd/ca.crt", "pki/etcd/ca.key"];

const manifestSchema = z.object({
  version: z.int().min(1),
  created: z.iso.datetime(),
  node: z.string(),
  kubernetes: z.string().regex(/^\d+\.\d+\.\d+/),
  /** Stacked, if absent. */
  etcd: z.enum(["stacked", "external"]).optional(),
});
export type BackupManifest = z.output<typeof manifestSchema>;

export interface BackupFacts extends BackupManifest {
  caCertificate: string;
  encryptsSecrets: boolean;
  inheritance?: string;
}

const keyAndNonce = (head: Buffer, passphrase: string): [Buffer, Buffer] => [
  scryptSync(passphrase, head.subarray(MAGIC.length, -NONCE), 32, { N: 2 ** 17, maxmem: 2 ** 28 }),
  head.subarray(-NONCE),
];

async function writeArchive(handle: FileHandle, archive: Chunks, passphrase?: string): Promise<void> {
  const head = Buffer.concat([MAGIC, randomBytes(SALT + NONCE)]);
  const cipher = passphrase === undefined ? undefined : createCipheriv("aes-256-gcm", ...keyAndNonce(head, passphrase));
  if (cipher) await handle.writeFile(head);
  for await (const chunk of archive) await handle.writeFile(cipher?.update(chunk) ?? chunk);
  if (cipher) await handle.writeFile(Buffer.concat([cipher.final(), cipher.getAuthTag()]));
  await handle.sync();
}

/** The file appears whole, once `check` has passed it, or not at all. Only its owner may read it. */
export function writeBackup(
  file: string,
  archive: Chunks,
  passphrase?: string,
  check?: (written: string) => Promise<unknown>,
): Promise<void> {
  const partial = `${file}.partial`;
  return removingAfterwards(partial, async () => {
    // One that is there already would keep its mode.
    await rm(partial, { force: true });
    const handle = await open(partial, "wx", 0o600);
    await writeArchive(handle, archive, passphrase).finally(() => handle.close());
    await check?.(partial);
    await rename(partial, file);
  });
}

const SEALED_HEAD = SEALED.magic.length + 32;
const SEALED_TAG = 64;

async function* unseal(file: string, size: number, passphrase: string): Chunks {
  const head = await collect(readRange(file, 0, SEALED_HEAD), file);
  const salts = Buffer.from(head.subarray(SEALED.magic.length).toString(), "hex");
  const derive = (salt: Buffer): Buffer => pbkdf2Sync(passphrase, salt, SEALED.rounds, 48, "sha256");
  const secret = derive(salts.subarray(0, 8));
  const decipher = createDecipheriv("aes-256-ctr", secret.subarray(0, 32), secret.subarray(32));
  const hmac = createHmac("sha256", derive(salts.subarray(8)).subarray(0, 32)).update(head);
  for await (const chunk of readRange(file, SEALED_HEAD, size - SEALED_HEAD - SEALED_TAG)) {
    hmac.update(chunk);
    yield decipher.update(chunk);
  }
  const tag = await collect(readRange(file, size - SEALED_TAG, SEALED_TAG), file);
  if (hmac.digest("hex") !== tag.toString()) throw new UserError("it has been changed since it was made.");
}

async function* decrypt(file: string, size: number, passphrase: string): Chunks {
  const decipher = createDecipheriv(
    "aes-256-gcm",
    ...keyAndNonce(await collect(readRange(file, 0, HEAD), file), passphrase),
  );
  decipher.setAuthTag(await collect(readRange(file, size - TAG, TAG), file));
  for await (const chunk of readRange(file, HEAD, size - HEAD - TAG)) yield decipher.update(chunk);
  decipher.final();
}

async function readerOf(file: string): Promise<typeof decrypt | undefined> {
  if ((await stat(file)).size < SEALED_HEAD + SEALED_TAG) return undefined;
  const magic = await collect(readRange(file, 0, MAGIC.length), file);
  if (magic.equals(MAGIC)) return decrypt;
  return magic.toString() === SEALED.magic ? unseal : undefined;
}

export const isEncrypted = async (file: string): Promise<boolean> => (await readerOf(file)) !== undefined;

/** The archive inside. Its authenticity is known only at the end, so `verifyBackup` must read it first. */
export async function* readBackup(file: string, passphrase?: string): Chunks {
  const { size } = await stat(file);
  const reader = await readerOf(file);
  if (reader !== undefined && passphrase === undefined) throw new UserError("it is encrypted. Give --passphrase-file.");
  if (reader === undefined && passphrase !== undefined)
    throw new UserError(
      "it is not encrypted, so anyone could have made it. If you trust it, leave out the passphrase.",
    );
  if (reader && passphrase) return yield* reader(file, size, passphrase);
  for await (const chunk of readRange(file, 0, size)) yield Buffer.from(chunk);
}

function manifestIn(text: string): BackupManifest {
  try {
    const manifest: unknown = JSON.parse(text);
    if (Number(valueAt(manifest, ["version"])) > BACKUP_VERSION)
      throw new UserError("a newer kubestead made it. Upgrade kubestead.");
    return manifestSchema.parse(manifest);
  } catch (error) {
    throw error instanceof UserError
      ? error
      : new UserError(`its ${BACKUP_MANIFEST} does not say what it is a backup of.`);
  }
}

function isUsable(key: string, certificate: string | undefined): boolean {
  try {
    const parsed = createPrivateKey(key);
    return certificate === undefined || new X509Certificate(certificate).checkPrivateKey(parsed);
  } catch {
    return false;
  }
}

async function hasOwnDigest(snapshot: AsyncIterable<Buffer>): Promise<boolean> {
  const hash = createHash("sha256");
  let tail: Buffer = Buffer.alloc(0);
  for await (const chunk of snapshot) {
    const joined = Buffer.concat([tail, chunk]);
    hash.update(joined.subarray(0, -DIGEST));
    tail = joined.subarray(-DIGEST);
  }
  return hash.digest().equals(tail);
}

/** Reads every byte. */
export async function verifyBackup(archive: Chunks): Promise<BackupFacts> {
  const files = new Map<string, string>();
  const entries = extract();
  const read = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type } = entry.header;
      if (!/^(file|directory)$/.test(type ?? "") || /^\/|\.\./.test(name))
        throw new UserError(`it holds ${JSON.stringify(name)}, which no backup does.`);
      if (name !== "snapshot.db") files.set(name, (await collect(entry as Chunks, name)).toString());
      else if (await hasOwnDigest(entry as Chunks)) files.set(name, "");
      else throw new UserError("etcd's snapshot in it is damaged.");
    }
  };
  await Promise.all([read(), pipeline(archive, createGunzip(), entries)]).catch((error: unknown) => {
    if (error instanceof UserError || (error instanceof Error && "syscall" in error)) throw error;
    throw new UserError(`it is damaged, or no backup, or the passphrase is wrong (${messageOf(error)}).`);
  });
  const text = files.get(BACKUP_MANIFEST);
  if (text === undefined) throw new UserError(`it lacks ${BACKUP_MANIFEST}.`);
  const manifest = manifestIn(text);
  const missing = [...REQUIRED, ...(manifest.etcd === "external" ? [] : ETCD_CA)].filter((name) => !files.has(name));
  if (missing.length > 0) throw new UserError(`it lacks ${missing.join(", ")}.`);
  for (const name of ["ca", "front-proxy-ca", "etcd/ca", "sa"]) {
    const key = files.get(`pki/${name}.key`);
    if (key !== undefined && !isUsable(key, files.get(`pki/${name}.crt`)))
      throw new UserError(`its pki/${name}.key is no key, or not that of its certificate.`);
  }
  return {
    ...manifest,
    caCertificate: files.get("pki/ca.crt") ?? "",
    encryptsSecrets: files.has("pki/encryption.yaml"),
    inheritance: files.get(BACKUP_INHERITANCE),
  };
}
