import { createPublicKey, type KeyObject, verify } from "node:crypto";
import {
  BUNDLE_FILES,
  type BundleLocation,
  type BundleManifest,
  GET_A_FULL_BUNDLE,
  isDeltaOnMirror,
  ociFiles,
  parseBundleManifest,
} from "../../model/bundle/manifest";
import { messageOf, UserError } from "../../model/errors";
import { digestOf, hexOf } from "../../model/oci/manifest";
import { BLOCK, padded } from "../../model/oci/tar";
import { type Chunks, collect, measure, verified } from "../bytes";
import { localPath } from "../local-files";
import { fileIn, type FileTree, readSmall, tarTree } from "./file-tree";
import { Parts } from "./parts";

export const blobEntry = (digest: string): string => `blobs/sha256/${hexOf(digest)}`;

/** Ed25519 hashes for itself; RSA and ECDSA are told how. */
export const hashFor = (key: KeyObject): string | null => (key.asymmetricKeyType?.startsWith("ed") ? null : "sha256");

/** In the format of `sha256sum`. It tells damage from a wrong key, and catches it in a bundle that is not signed. */
export const sumsOf = (manifest: Buffer, signature: Buffer): string =>
  `${hexOf(digestOf(manifest))}  ${BUNDLE_FILES.manifest}\n${hexOf(digestOf(signature))}  ${BUNDLE_FILES.signature}\n`;

class BundleError extends UserError {}

async function about<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof BundleError ? error : new BundleError(`${file}: ${messageOf(error)}.`);
  }
}

export class Bundle {
  /** The digest of its manifest, which has the digest of all else. */
  readonly id: string;
  readonly manifest: BundleManifest;
  private base?: Bundle;

  private constructor(
    readonly file: string,
    private readonly parts: Parts,
    private readonly tree: FileTree,
    private readonly manifestBytes: Buffer,
    private readonly signature: Buffer,
  ) {
    this.id = digestOf(manifestBytes);
    this.manifest = parseBundleManifest(manifestBytes);
  }

  static async fromTree(file: string, parts: Parts, tree: FileTree): Promise<Bundle> {
    if (!tree.has(BUNDLE_FILES.manifest)) throw new UserError("it is not a kubestead bundle");
    const manifest = await readSmall(tree, BUNDLE_FILES.manifest);
    const signature = await readSmall(tree, BUNDLE_FILES.signature);
    if ((await readSmall(tree, BUNDLE_FILES.sums)).toString() !== sumsOf(manifest, signature))
      throw new UserError("its manifest or signature is damaged");
    const bundle = new Bundle(file, parts, tree, manifest, signature);
    for (const digest of bundle.ownBlobs) fileIn(tree, blobEntry(digest));
    return bundle;
  }

  /** Reads its manifest alone, and needs no base. */
  static peek(file: string): Promise<Bundle> {
    return about(file, async () => {
      const parts = await Parts.find(localPath(file));
      if (parts === undefined) throw new UserError("there is no such file. `kubestead bundle create` makes it");
      if (parts.size < BLOCK || !(await collect(parts.read(257, 5), "a header")).equals(Buffer.from("ustar")))
        throw new UserError("it is not a kubestead bundle");
      return Bundle.fromTree(file, parts, await tarTree(parts));
    });
  }

  static async open({ bundle, ...trust }: BundleLocation): Promise<Bundle> {
    const found = await Bundle.peek(bundle);
    return about(bundle, () => found.trusting(trust));
  }

  get isSigned(): boolean {
    return this.signature.length > 0;
  }

  get ownBlobs(): string[] {
    const inBase = new Set(this.manifest.inBase);
    return Object.keys(this.manifest.blobs).filter((digest) => !inBase.has(digest));
  }

  /** Checks the signature and finds the bases. Those need no signature: the manifest has the digests of what they hold. */
  async trusting({ bases = [], publicKey }: Omit<BundleLocation, "bundle">): Promise<Bundle> {
    if (publicKey !== undefined) this.checkSignature(publicKey);
    const needsBases = this.manifest.base !== undefined && !isDeltaOnMirror(this.manifest);
    if (needsBases) this.findBase(await Promise.all(bases.map((file) => Bundle.peek(file))));
    return this;
  }

  /** Those that it or its bases have. A delta on a mirror has only its own. */
  get readableBlobs(): string[] {
    return isDeltaOnMirror(this.manifest) ? this.ownBlobs : Object.keys(this.manifest.blobs);
  }

  /** Verified as it is read. */
  async *read(digest: string): Chunks {
    const file = this.tree.get(blobEntry(digest));
    if (file === undefined && this.base !== undefined) return yield* this.base.read(digest);
    const name = Object.keys(this.manifest.files).find((path) => this.manifest.files[path] === digest);
    if (file === undefined && isDeltaOnMirror(this.manifest))
      throw new UserError(`${this.file} is a delta, and leaves out ${name ?? digest}. ${GET_A_FULL_BUNDLE}`);
    const { label, ...entry } = fileIn(this.tree, blobEntry(digest));
    yield* verified(
      entry.read(),
      { digest, size: this.manifest.blobs[digest] ?? 0 },
      `${this.file}: ${name === undefined ? label : `${name} (${label})`}`,
    );
  }

  /** Reads every byte, and returns all that is wrong. */
  async damage(): Promise<string[]> {
    const problems: string[] = [];
    for (const digest of this.readableBlobs)
      await measure(this.read(digest)).catch((error: unknown) => problems.push(messageOf(error)));
    for (const [name, text] of Object.entries(ociFiles(this.manifest))) {
      if ((await readSmall(this.tree, name)).toString() !== text) problems.push(`${this.file}: ${name} is damaged`);
    }
    if (!(await this.hasCleanGaps())) problems.push(`${this.file}: its padding is damaged, or its end is cut short`);
    return problems;
  }

  private async hasCleanGaps(): Promise<boolean> {
    const isBlank = async (start: number, length: number): Promise<boolean> =>
      (await collect(this.parts.read(start, length), "padding")).equals(Buffer.alloc(length));
    let offset = 0;
    for (const { size } of this.tree.values()) {
      if (!(await isBlank(offset + BLOCK + size, padded(size) - size))) return false;
      offset += BLOCK + padded(size);
    }
    return offset + 2 * BLOCK === this.parts.size && isBlank(offset, 2 * BLOCK);
  }

  private checkSignature(publicKey: string): void {
    if (!this.isSigned) throw new UserError("it is not signed, and a key was given");
    let key: KeyObject;
    try {
      key = createPublicKey(publicKey);
    } catch {
      throw new UserError("the key to check it with is not a PEM public key");
    }
    if (!verify(hashFor(key), this.manifestBytes, key, this.signature))
      throw new UserError("its signature is not from this key");
  }

  private findBase(candidates: Bundle[]): void {
    const wanted = this.manifest.base;
    if (wanted === undefined) return;
    this.base = candidates.find(({ id }) => id === wanted);
    const short = (id: string): string => hexOf(id).slice(0, 12);
    const given = candidates.map(({ file, id }) => `${file} is ${short(id)}`).join(", ") || "none was given";
    if (this.base === undefined)
      throw new BundleError(
        `${this.file}: it is a delta on the bundle ${short(wanted)}, but ${given}. Name its base with --base or offline.bases.`,
      );
    this.base.findBase(candidates);
  }
}
