import { createHash } from "node:crypto";

import type { BlobCache } from "../../clients/blob-cache";
import { type Chunks, chunksOf, collect } from "../../clients/bytes";
import { Http } from "../../clients/http";
import { imagesOfKubeadm } from "../../clients/kubeadm";
import { localChunks } from "../../clients/local-files";
import { retrying } from "../../clients/retry";
import { K3S_INSTALLER, k3sFileNames, k3sPath } from "../../model/bundle/k3s";
import { kubeadmImageSettings, releasePath } from "../../model/bundle/needs";
import type { K3sConfig } from "../../model/config/distributions";
import type { KubernetesConfig } from "../../model/config/kubernetes";
import type { Sources } from "../../model/config/sources";
import { messageOf, UserError } from "../../model/errors";
import { digestOf, hexOf } from "../../model/oci/manifest";
import { redact } from "../../model/redact";
import * as downloads from "../../model/releases/downloads";
import type { Architecture, ToolArchive } from "../../model/releases/tools";
import { imageListConfig } from "../../model/render/kubeadm";
import { groupBy } from "../../model/objects";
import { forAll } from "../concurrency";

export const DOWNLOADS_AT_ONCE = 6;

export const OWN_ARCHITECTURE = process.arch.replace("x64", "amd64") as Architecture;

/** Fetches a bundle's files into the cache, and lists them by path. */
export class FileFetcher {
  readonly files: Record<string, string> = {};
  private readonly http: Http;
  private readonly failedOrigins = new Set<string>();

  constructor(
    readonly cache: BlobCache,
    readonly sources: Sources,
    /** The stack's Kubernetes. */
    private readonly version: string,
  ) {
    this.http = new Http(sources);
  }

  async addReleases(files: downloads.ReleaseFile[]): Promise<void> {
    const add = async (file: downloads.ReleaseFile): Promise<void> => {
      this.files[releasePath(file)] = await this.fetchRelease(file, false);
    };
    await forAll(files, add, DOWNLOADS_AT_ONCE);
    // runc has one checksum file for all architectures.
    for (const [path, covered] of groupBy(files, ({ source, checksumPath }) =>
      releasePath({ source, path: checksumPath }),
    )) {
      const lines = covered.map(
        (file) => `${hexOf(this.files[releasePath(file)] ?? "")}  ${downloads.fileNameOf(file)}\n`,
      );
      await this.addText(path, lines.join(""));
    }
  }

  /** k3s's own checksum files cover its images too, and go along as they are. */
  async addK3s({ releases, installer }: K3sConfig, versions: string[], architectures: string[]): Promise<void> {
    await this.addDocument(K3S_INSTALLER, installer);
    for (const version of versions) {
      const urlOf = (name: string): string => `${releases.replace(/\/+$/, "")}/${encodeURIComponent(version)}/${name}`;
      for (const { checksums, verified } of architectures.map(k3sFileNames)) {
        await this.addDocument(k3sPath(version, checksums), urlOf(checksums));
        for (const name of verified) {
          const checksum = await this.publishedDigest(urlOf(checksums), { path: name });
          await this.addFile(k3sPath(version, name), `sha256:${checksum}`, [urlOf(name)]);
        }
      }
    }
  }

  /** From a path or URL. `checksum` is a SHA-256 or SHA-512. Returns where it is cached. */
  async addDocument(path: string, source: string, checksum?: string): Promise<string> {
    const read = (): Promise<Chunks> => (/^https?:/i.test(source) ? this.http.download(source) : localChunks(source));
    // A checksum also says which download of an earlier run is this one.
    const known = checksum?.length === 64 ? `sha256:${checksum}` : checksum && (await this.cache.recall(checksum));
    const digest = (this.files[path] = await this.cache.add(redact(source), known, read, true));
    if (checksum?.length === 128) {
      await this.requireSha512(source, digest, checksum);
      await this.cache.remember(checksum, digest);
    }
    return this.cache.path(digest);
  }

  /** From the first of the URLs that has it. A server that has failed is tried last from then on. */
  async addFile(path: string, digest: string, urls: string[]): Promise<void> {
    const failures = (each: string): number => Number(this.failedOrigins.has(new URL(each).origin));
    const [url = "", ...others] = urls.toSorted((a, b) => failures(a) - failures(b));
    try {
      this.files[path] = await this.cache.add(redact(url), digest, () => this.http.download(url));
    } catch (error) {
      if (others.length === 0) throw error;
      this.failedOrigins.add(new URL(url).origin);
      await this.addFile(path, digest, others);
    }
  }

  /** Into the cache, and not into the bundle. Returns its digest. */
  async fetchTool({ url, checksumsUrl }: ToolArchive): Promise<string> {
    const digest = checksumsUrl && `sha256:${await this.publishedDigest(checksumsUrl, { path: url })}`;
    return this.cache.add(redact(url), digest, () => this.http.download(url), true);
  }

  /** Asked of the very binary, since each has its own table of etcd, CoreDNS and pause versions. */
  async kubeadmImages(kubernetes: KubernetesConfig): Promise<string[]> {
    const { version } = kubernetes;
    if (process.platform !== "linux")
      throw new UserError("`kubestead bundle create` needs Linux, to ask kubeadm which images it uses.");
    const digest = await this.fetchRelease(downloads.kubernetesProgram("kubeadm", version, OWN_ARCHITECTURE), true);
    return imagesOfKubeadm(this.cache.path(digest), imageListConfig(version, kubeadmImageSettings(kubernetes)));
  }

  async addText(path: string, text: string): Promise<void> {
    this.files[path] = await this.cache.add(path, digestOf(text), () => chunksOf(Buffer.from(text)));
  }

  private async requireSha512(source: string, digest: string, checksum: string): Promise<void> {
    const hash = createHash("sha512");
    for await (const chunk of this.cache.read(digest)) hash.update(chunk);
    if (hash.digest("hex") !== checksum) throw new UserError(`${source} does not have the checksum ${checksum}.`);
  }

  private async publishedDigest(url: string, file: { path: string }): Promise<string> {
    const read = async (): Promise<Buffer> => collect(await this.http.download(url), "a checksum");
    const text = await retrying(read).catch((error: unknown) => {
      throw new UserError(`Cannot fetch ${redact(url)}: ${messageOf(error)}.`);
    });
    const digest = downloads.digestIn(text.toString(), file);
    if (!/^[\da-f]{64}$/.test(digest)) throw new UserError(`${redact(url)} is not a SHA-256 checksum.`);
    return digest;
  }

  /** Returns its digest. `needed` fetches it even if the base has it. */
  async fetchRelease(file: downloads.ReleaseFile, needed: boolean): Promise<string> {
    const isOfStop = !file.path.startsWith(`v${this.version}/`);
    const sources = isOfStop ? downloads.withoutKubernetesPins(this.sources) : this.sources;
    const url = downloads.urlIn(sources, file.source, file.path);
    const checksum =
      downloads.pinnedDigest(sources, file) ??
      (await this.publishedDigest(downloads.urlIn(sources, file.source, file.checksumPath), file));
    const known = downloads.knownDigest(sources, file);
    const read = (): Promise<Chunks> => this.http.download(url);
    const digest = await this.cache.add(redact(url), `sha256:${checksum}`, read, needed || known !== undefined);
    if (known !== undefined) await this.requireSha512(redact(url), digest, known);
    return digest;
  }
}
