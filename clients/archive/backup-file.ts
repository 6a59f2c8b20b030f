// A backup is a .tar.gz. An encrypted one is MAGIC, a salt, a nonce, that archive under AES-256-GCM, and the tag.
import { createCipheriv, createDecipheriv, createHash, randomBytes, scryptSync } from "node:crypto";
import { type FileHandle, open, rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import { messageOf, UserError } from "../../model/errors";
import { BACKUP_INHERITANCE, BACKUP_MANIFEST, BACKUP_VERSION } from "../../model/scripts/backup";
import { type Chunks, collect, readRange } from "../bytes";
import { removingAfterwards } from "../scratch";

const MAGIC = Buffer.from("kubestead-backup-encrypted-v1\n");
const [SALT, NONCE, TAG, DIGEST] = [16, 12, 16, 32];
const HEAD = MAGIC.length + SALT + NONCE;
const REQUIRED = ["snapshot.db", "pki/ca.crt", "pki/ca.key", "pki/sa.key"];
const ETCD_CA = ["pki/etcd/ca.crt", "pki/etcd/ca.key"];

export interface BackupManifest {
  version: number;
  created: string;
  node: string;
  kubernetes: string;
  /** Stacked, if absent. */
  etcd?: "stacked" | "external";
}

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

/** The file appears whole or not at all, and only its owner may read it. */
export function writeBackup(file: string, archive: Chunks, passphrase?: string): Promise<void> {
  const partial = `${file}.partial`;
  return removingAfterwards(partial, async () => {
    // One that is there already would keep its mode.
    await rm(partial, { force: true });
    const handle = await open(partial, "wx", 0o600);
    await writeArchive(handle, archive, passphrase).finally(() => handle.close());
    await rename(partial, file);
  });
}

/** The archive inside. Its authenticity is known only at the end, so `verifyBackup` must read it first. */
export async function* readBackup(file: string, passphrase?: string): Chunks {
  const { size } = await stat(file);
  const head = await collect(readRange(file, 0, Math.min(size, HEAD)), file);
  if (size < HEAD + TAG || !head.subarray(0, MAGIC.length).equals(MAGIC)) {
    for await (const chunk of readRange(file, 0, size)) yield Buffer.from(chunk);
    return;
  }
  if (passphrase === undefined) throw new UserError("it is encrypted. Give --passphrase-file.");
  const decipher = createDecipheriv("aes-256-gcm", ...keyAndNonce(head, passphrase));
  decipher.setAuthTag(await collect(readRange(file, size - TAG, TAG), file));
  for await (const chunk of readRange(file, HEAD, size - HEAD - TAG)) yield decipher.update(chunk);
  decipher.final();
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
  const [files, entries] = [new Map<string, string>(), extract()];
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
  const manifest = JSON.parse(files.get(BACKUP_MANIFEST) ?? "{}") as BackupManifest;
  if (manifest.version > BACKUP_VERSION) throw new UserError("a newer kubestead made it. Upgrade kubestead.");
  const required = [BACKUP_MANIFEST, ...REQUIRED, ...(manifest.etcd === "external" ? [] : ETCD_CA)];
  const missing = required.filter((name) => !files.has(name));
  if (missing.length > 0) throw new UserError(`it lacks ${missing.join(", ")}.`);
  return {
    ...manifest,
    caCertificate: files.get("pki/ca.crt") ?? "",
    encryptsSecrets: files.has("pki/encryption.yaml"),
    inheritance: files.get(BACKUP_INHERITANCE),
  };
}
