import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { digestOf, parseManifest } from "../../model/oci/manifest";

type Answer = [status: number, headers?: Record<string, string>, body?: Buffer];

/** Decides what becomes of a request. `act` carries it out, and returns the answer to send. */
export type Interception = (act: () => Answer, response: ServerResponse) => Answer | undefined;

/** As much of a registry as seeding uses, on loopback. Unlike a real one, it takes a manifest whose blobs are missing. */
export class SimulatedRegistry {
  /** Each is `REPOSITORY@DIGEST`. */
  readonly blobs = new Set<string>();
  /** By `REPOSITORY:REFERENCE`. */
  readonly manifests = new Map<string, string>();
  readonly uploads = new Set<string>();
  readonly brokenPromises = new Set<string>();
  intercept: Interception = (act) => act();
  private readonly bytes = new Map<string, Buffer>();
  private uploadsStarted = 0;

  private readonly server = createServer((request, response) => {
    const reply = (body: Buffer): void => {
      const answer = this.intercept(() => this.act(request, body), response);
      if (answer !== undefined) response.writeHead(answer[0], answer[1]).end(answer[2]);
    };
    buffer(request).then(reply, () => response.destroy());
  });

  /** Returns its origin. */
  async start(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private act({ method, url = "" }: IncomingMessage, body: Buffer): Answer {
    const { pathname, searchParams: query } = new URL(url, "http://registry");
    const [, repository = "", kind, last = ""] =
      /^\/v2\/(.+?)\/(manifests|blobs\/uploads|blobs)\/(.*)/.exec(pathname) ?? [];
    if (kind === undefined) return [pathname === "/v2/" ? 200 : 404];
    if (kind === "blobs") return [this.blobs.has(`${repository}@${last}`) ? 200 : 404];
    if (kind === "manifests") {
      if (method === "PUT") this.storeManifest(repository, last, body);
      const digest = this.manifests.get(`${repository}:${last}`);
      if (digest === undefined) return [404];
      const headers = { "docker-content-digest": digest };
      return method === "PUT" ? [201, headers] : [200, headers, this.bytes.get(digest)];
    }
    if (method === "POST" && !this.blobs.has(`${query.get("from")}@${query.get("mount")}`)) {
      const id = `${++this.uploadsStarted}`;
      this.uploads.add(id);
      return [202, { location: pathname + id }];
    }
    if (method === "PUT" && !this.uploads.delete(last)) return [404];
    if (method === "PUT" && digestOf(body) !== query.get("digest")) return [400];
    this.blobs.add(`${repository}@${query.get("digest") ?? query.get("mount")}`);
    return [201];
  }

  private storeManifest(repository: string, reference: string, bytes: Buffer): void {
    const { digest, blobs } = parseManifest(bytes, "a manifest");
    this.bytes.set(digest, bytes);
    if (blobs.some((blob) => !this.blobs.has(`${repository}@${blob.digest}`)))
      this.brokenPromises.add(`${repository}:${reference} was written before its blobs`);
    this.manifests.set(`${repository}:${reference}`, digest);
  }
}
