import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UserError } from "../model/errors";
import { hexOf } from "../model/oci/manifest";
import { type Chunks, measure, readRange, verified, writeChunks } from "./bytes";
import { retrying } from "./retry";

/** Downloads by digest. Only whole, verified files are kept, so a later run can pick up where this one broke off. */
export class BlobCache {
  /** The size of every blob asked for in this run. */
  readonly sizes = new Map<string, number>();
  fetched = 0;

  /** `elsewhere` has the sizes of blobs that need not be fetched. */
  private constructor(
    readonly folder: string,
    private readonly elsewhere: Record<string, number>,
  ) {}

  static async open(folder: string, elsewhere: Record<string, number> = {}): Promise<BlobCache> {
    await mkdir(folder, { recursive: true });
    return new BlobCache(folder, elsewhere);
  }

  path(digest: string): string {
    return join(this.folder, hexOf(digest));
  }

  /** Returns the digest. `needed` fetches it even if it is elsewhere. */
  async add(
    what: string,
    digest: string | undefined,
    read: () => Chunks | Promise<Chunks>,
    needed = false,
  ): Promise<string> {
    const cached = digest === undefined ? undefined : (await stat(this.path(digest)).catch(() => undefined))?.size;
    const size = cached ?? (needed ? undefined : this.elsewhere[digest ?? ""]);
    const blob = digest !== undefined && size !== undefined ? { digest, size } : await this.fetch(what, digest, read);
    this.sizes.set(blob.digest, blob.size);
    return blob.digest;
  }

  read(digest: string): Chunks {
    const size = this.sizes.get(digest) ?? 0;
    return verified(
      readRange(this.path(digest), 0, size),
      { digest, size },
      `${this.path(digest)}, which can be deleted,`,
    );
  }

  /** Notes which blob another kind of checksum stands for. */
  remember(checksum: string, digest: string): Promise<void> {
    return writeFile(join(this.folder, `${checksum}.note`), digest);
  }

  recall(checksum: string): Promise<string | undefined> {
    return readFile(join(this.folder, `${checksum}.note`), "utf8").catch(() => undefined);
  }

  remove(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  private async fetch(
    what: string,
    wanted: string | undefined,
    read: () => Chunks | Promise<Chunks>,
  ): Promise<{ digest: string; size: number }> {
    const partial = join(this.folder, `${randomUUID()}.partial`);
    try {
      await retrying(async () => writeChunks(partial, await read()));
      const blob = await measure(readRange(partial, 0, (await stat(partial)).size));
      if (blob.digest !== (wanted ?? blob.digest))
        throw new UserError(`its digest is ${blob.digest}, but should be ${wanted ?? ""}`);
      await rename(partial, this.path(blob.digest));
      this.fetched += 1;
      return blob;
    } catch (error) {
      await rm(partial, { force: true });
      if ((error as NodeJS.ErrnoException).code === "ENOSPC")
        throw new UserError(`The disk of ${this.folder} is full. Make room, and run this again to go on.`);
      throw new UserError(`Cannot fetch ${what}: ${messageOf(error)}.`);
    }
  }
}
