import { createHash } from "node:crypto";

import { resolvePackages } from "../../clients/apt-resolver";
import type { BlobCache } from "../../clients/blob-cache";
import { type Chunks, chunksOf, collect } from "../../clients/bytes";
import { Http } from "../../clients/http";
import { imagesOfKubeadm } from "../../clients/kubeadm";
import { localChunks } from "../../clients/local-files";
import { retrying } from "../../clients/retry";
import { withScratchFolder } from "../../clients/scratch";
import {
  CODENAMES,
  kubeadmImageSettings,
  kubernetesProgram,
  type ReleaseFile,
  releasePath,
} from "../../model/bundle/needs";
import type { KubernetesConfig } from "../../model/config/kubernetes";
import type { Platform } from "../../model/config/offline";
import type { Sources } from "../../model/config/sources";
import { messageOf, UserError } from "../../model/errors";
import { digestOf, hexOf } from "../../model/oci/manifest";
import { redact } from "../../model/redact";
import { forAll } from "../concurrency";

const DOWNLOADS_AT_ONCE = 6;

/** Fetches a bundle's files into the cache, and lists them by path. */
export class FileFetcher {
  readonly files: Record<string, string> = {};
  private readonly http: Http;
  /** By release. One flat repository has all of its architectures. */
  private readonly stanzas = new Map<string, Set<string>>();

  constructor(
    private readonly cache: BlobCache,
    private readonly sources: Sources,
  ) {
    this.http = new Http(sources);
  }

  async addRelease(file: ReleaseFile): Promise<void> {
    const digest = await this.fetchRelease(file, false);
    this.files[releasePath(file)] = digest;
    await this.addText(releasePath(file) + file.checksumSuffix, `${hexOf(digest)}\n`);
  }

  /** From a path or URL. `checksum` is a SHA-256 or SHA-512. Returns where it is cached. */
  async addDocument(path: string, source: string, checksum?: string): Promise<string> {
    const read = (): Promise<Chunks> => (/^https?:/i.test(source) ? this.http.download(source) : localChunks(source));
    // A checksum also says which download of an earlier run is this one.
    const known = checksum?.length === 64 ? `sha256:${checksum}` : checksum && (await this.cache.recall(checksum));
    const digest = (this.files[path] = await this.cache.add(source, known, read, true));
    if (checksum?.length === 128) {
      const hash = createHash("sha512");
      for await (const chunk of this.cache.read(digest)) hash.update(chunk);
      if (hash.digest("hex") !== checksum) throw new UserError(`${source} does not have the checksum ${checksum}.`);
      await this.cache.remember(checksum, digest);
    }
    return this.cache.path(digest);
  }

  async addPackages(platform: Platform, names: string[]): Promise<number> {
    const packages = await withScratchFolder((folder) => resolvePackages(folder, platform, names, this.sources));
    const folder = `apt/${CODENAMES[platform.os]}`;
    const stanzas = this.stanzas.get(folder) ?? new Set();
    this.stanzas.set(folder, stanzas);
    const fetch = async ({ url, fileName, digest }: (typeof packages)[number]): Promise<void> => {
      this.files[`${folder}/${fileName}`] = await this.cache.add(redact(url), digest, () => this.http.download(url));
    };
    await forAll(packages, fetch, DOWNLOADS_AT_ONCE);
    for (const { stanza, fileName } of packages) stanzas.add(`${stanza}\nFilename: ./${fileName}\n`);
    await this.addText(`${folder}/Packages`, [...stanzas].sort().join("\n"));
    return packages.length;
  }

  /** Asked of the very binary, since each has its own table of etcd, CoreDNS and pause versions. */
  async kubeadmImages(kubernetes: KubernetesConfig): Promise<string[]> {
    const { version } = kubernetes;
    if (process.platform !== "linux")
      throw new UserError("`kubestead bundle create` needs Linux, to ask kubeadm which images it uses.");
    const digest = await this.fetchRelease(
      kubernetesProgram("kubeadm", version, process.arch === "x64" ? "amd64" : process.arch),
      true,
    );
    return imagesOfKubeadm(this.cache.path(digest), {
      kubernetesVersion: `v${version}`,
      ...kubeadmImageSettings(kubernetes),
    });
  }

  private async addText(path: string, text: string): Promise<void> {
    this.files[path] = await this.cache.add(path, digestOf(text), () => chunksOf(Buffer.from(text)));
  }

  private async fetchRelease({ source, path, checksumSuffix, pin }: ReleaseFile, needed: boolean): Promise<string> {
    const url = `${this.sources[source].replace(/\/+$/, "")}/${path}`;
    const published = (): Promise<string> =>
      retrying(async () =>
        (await collect(await this.http.download(url + checksumSuffix), "a checksum")).toString().slice(0, 64),
      ).catch((error: unknown) => {
        throw new UserError(`Cannot fetch ${redact(url)}${checksumSuffix}: ${messageOf(error)}.`);
      });
    const checksum = (this.sources.checksums[pin] ?? (await published())).toLowerCase();
    if (!/^[\da-f]{64}$/.test(checksum))
      throw new UserError(`${redact(url)}${checksumSuffix} is not a SHA-256 checksum.`);
    return this.cache.add(redact(url), `sha256:${checksum}`, () => this.http.download(url), needed);
  }
}
