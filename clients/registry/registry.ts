import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../model/errors";
import { type Descriptor, digestOf, type Manifest, MEDIA_TYPES, parseManifest } from "../../model/oci/manifest";
import type { RegistryAddress } from "../../model/oci/reference";
import { errorMessageIn } from "../../model/oci/refusal";
import { formatSize, MIB } from "../../model/sizes";
import { type Chunks, collect } from "../bytes";
import { Http, type HttpOptions, type HttpRequest, TransientError } from "../http";
import { retrying } from "../retry";
import { RegistryAuth } from "./auth";

const ACCEPT = { accept: Object.values(MEDIA_TYPES).join(", ") };

interface Call extends Omit<HttpRequest, "body"> {
  body?: () => HttpRequest["body"];
  scopes: string[];
  /** Any other status is an error. */
  expect: number[];
  /** A redirect is an answer like any other. */
  keepsRedirect?: boolean;
}

/** Registries from before the referrers API, and the proxies in front of them, refuse it in all these ways. */
const UNKNOWN_ROUTE = [400, 403, 404, 405, 501];
const REFUSAL_WAIT_MS = 500;

const isPage = ({ headers }: IncomingMessage): boolean =>
  /^text\/html/.test(headers["content-type"] ?? "") && !headers["docker-content-digest"];

/** Sends the headers, and waits. A refusal that comes while a body is being written can be lost with the connection. */
async function* afterAPause(chunks: Chunks): Chunks {
  yield Buffer.alloc(0);
  await sleep(REFUSAL_WAIT_MS);
  yield* chunks;
}

const pull = (repository: string): string => `repository:${repository}:pull`;
const push = (repository: string): string => `repository:${repository}:pull,push`;

/** An OCI distribution registry. */
export class Registry {
  readonly origin: string;
  readonly prefix: string;
  private readonly http: Http;
  private readonly auth: RegistryAuth;

  constructor({ origin, prefix, username, password = "" }: RegistryAddress, options?: HttpOptions) {
    this.origin = origin;
    this.prefix = prefix;
    this.http = new Http(options);
    this.auth = new RegistryAuth(this.http, origin, username === undefined ? undefined : { username, password });
  }

  /** Refuses a web server or a sign-in page, whose answers would all look like success. */
  async requireRegistry(): Promise<void> {
    const expect = [200, 401, 404, 301, 302, 303, 307, 308];
    const response = await this.callDiscardingBody({ url: "/v2/", scopes: [], expect, keepsRedirect: true });
    const { statusCode: status, headers } = response;
    if (status === 401 || (status === 200 && !isPage(response))) return;
    const answer = headers.location
      ? `${status}, a redirect to ${new URL(headers.location, this.origin).href}`
      : status;
    throw new UserError(
      `${this.origin} is not a registry: it answered GET /v2/ with ${status === 200 ? "a web page" : answer}. Give the registry's own address.`,
    );
  }

  /** The digest that a tag or digest stands for. Undefined when there is no such manifest. */
  async manifestDigest(repository: string, reference: string): Promise<string | undefined> {
    const url = `/v2/${repository}/manifests/${reference}`;
    const { statusCode, headers } = await this.callDiscardingBody({
      method: "HEAD",
      url,
      headers: ACCEPT,
      scopes: [pull(repository)],
      expect: [200, 404],
    });
    if (statusCode === 404) return undefined;
    return headers["docker-content-digest"]?.toString() ?? this.readDigest(repository, reference);
  }

  /** The same, from the bytes that a client would get. */
  async readDigest(repository: string, reference: string): Promise<string | undefined> {
    const bytes = await this.manifest(repository, reference);
    return bytes && digestOf(bytes);
  }

  /** The digests of the manifests whose subject this is. Undefined if the registry keeps no such lists. */
  referrers(repository: string, subject: string): Promise<string[] | undefined> {
    return retrying(async () => {
      const digests = new Set<string>();
      for (let url: string | undefined = `/v2/${repository}/referrers/${subject}`; url !== undefined;) {
        const response = await this.call({ url, scopes: [pull(repository)], expect: [200, ...UNKNOWN_ROUTE] });
        const bytes = await collect(response, "a list of referrers");
        if (response.statusCode !== 200) return undefined;
        const known = digests.size;
        for (const { digest } of parseManifest(bytes, "a list of referrers").children ?? []) digests.add(digest);
        url = digests.size > known ? /<([^>]+)>; *rel="?next/.exec(String(response.headers.link))?.[1] : undefined;
      }
      return [...digests];
    });
  }

  manifest(repository: string, reference: string): Promise<Buffer | undefined> {
    return retrying(async () => {
      const response = await this.call({
        url: `/v2/${repository}/manifests/${reference}`,
        headers: ACCEPT,
        scopes: [pull(repository)],
        expect: [200, 404],
      });
      const bytes = await collect(response, `the manifest of ${repository}`);
      return response.statusCode === 200 ? bytes : undefined;
    });
  }

  async putManifest(repository: string, reference: string, { bytes, mediaType, digest }: Manifest): Promise<void> {
    const headers = { "content-type": mediaType, "content-length": bytes.length };
    const url = `/v2/${repository}/manifests/${reference}`;
    const stored = (
      await this.callDiscardingBody({
        method: "PUT",
        url,
        headers,
        body: () => bytes,
        scopes: [push(repository)],
        expect: [200, 201],
      })
    ).headers["docker-content-digest"];
    if (stored !== undefined && stored !== digest)
      throw new UserError(`${this.origin} stored ${repository}:${reference} under another digest, ${String(stored)}`);
  }

  async deleteManifest(repository: string, digest: string): Promise<void> {
    const scopes = [`repository:${repository}:pull,push,delete`];
    await this.callDiscardingBody({
      method: "DELETE",
      url: `/v2/${repository}/manifests/${digest}`,
      scopes,
      expect: [200, 202, 404],
    });
  }

  async hasBlob(repository: string, { digest, size }: Descriptor): Promise<boolean> {
    const url = `/v2/${repository}/blobs/${digest}`;
    const answer = await this.callDiscardingBody({
      method: "HEAD",
      url,
      scopes: [push(repository)],
      expect: [200, 404],
    });
    return answer.statusCode === 200 && Number(answer.headers["content-length"] ?? size) === size;
  }

  /** Not retried here, since only the caller can start again. */
  async *blob(repository: string, digest: string): Chunks {
    yield* await this.call({ url: `/v2/${repository}/blobs/${digest}`, scopes: [pull(repository)], expect: [200] });
  }

  /** Links the blob from the repository `from` if the registry will, and uploads it otherwise. */
  putBlob(
    repository: string,
    { digest, size }: Descriptor,
    read: () => Chunks,
    from?: string,
  ): Promise<"mounted" | "uploaded"> {
    const scopes = [push(repository), ...(from === undefined ? [] : [pull(from)])];
    const start = `/v2/${repository}/blobs/uploads/${from === undefined ? "" : `?mount=${digest}&from=${from}`}`;
    let attempts = 0;
    return retrying(async () => {
      const opened = (
        await this.call({ method: "POST", url: start, headers: { "content-length": 0 }, scopes, expect: [201, 202] })
      ).resume();
      if (opened.statusCode === 201) return "mounted";
      const url = new URL(opened.headers.location ?? "", this.origin + start);
      // Behind a proxy that ends TLS, a registry may give its own address as plain HTTP.
      if (
        url.hostname === new URL(this.origin).hostname &&
        this.origin.startsWith("https:") &&
        url.protocol === "http:"
      )
        url.protocol = "https:";
      url.search += `${url.search === "" ? "" : "&"}digest=${digest}`;
      const headers = { "content-type": "application/octet-stream", "content-length": size };
      const body = ++attempts === 1 ? read : (): Chunks => afterAPause(read());
      const sent = await this.call({ method: "PUT", url: url.href, headers, body, scopes, expect: [201, 404] }).catch(
        (error: Error) => {
          if (size > MIB && /EPIPE|ECONNRESET|hang up/.test(error.message))
            error.message += `, while it was sent ${formatSize(size)}. A proxy that limits a request's size (413) does that`;
          throw error;
        },
      );
      // A registry forgets its open uploads when it restarts.
      if (sent.resume().statusCode === 404) throw new TransientError(`${this.origin} lost the upload of ${digest}`);
      return "uploaded";
    });
  }

  private callDiscardingBody(call: Call): Promise<IncomingMessage> {
    return retrying(async () => (await this.call(call)).resume());
  }

  private async call(call: Call, challenged = false): Promise<IncomingMessage> {
    const { method = "GET", scopes } = call;
    const url = new URL(call.url, this.origin);
    const authorization = url.origin === this.origin ? await this.auth.header(scopes) : undefined;
    const request = {
      method,
      url: url.href,
      headers: { ...call.headers, ...(authorization && { authorization }) },
      body: call.body?.(),
    };
    const follows = ["GET", "HEAD"].includes(method) && !call.keepsRedirect;
    const response = await (follows ? this.http.follow(request) : this.http.send(request));
    const { statusCode: status = 0, headers } = response;
    const answered = `${this.origin} answered ${method} ${url.pathname} with`;
    if (call.expect.includes(status)) {
      // These would count as "it is there", "it is stored" and "it is deleted".
      const isFinal = status === 200 || (status === 404 && method === "DELETE");
      if (!isFinal || !isPage(response) || call.keepsRedirect) return response;
      response.resume();
      throw new TransientError(`${answered} a web page, as no registry does`);
    }
    if (status === 401 && !challenged) {
      this.auth.challenged(response.resume().headers["www-authenticate"] ?? "Basic", scopes);
      return this.call(call, true);
    }

    const redirect = headers.location && `a redirect to ${new URL(headers.location, url).href}`;
    const explanation = await this.errorMessageOf(request, response);
    const message = `${answered} ${status}: ${redirect || explanation || response.statusMessage}`;
    if (status === 401 || status === 403) throw await this.auth.refusal(message);
    if (![408, 429, 500, 502, 503, 504].includes(status)) throw new UserError(message);
    await sleep(Math.min(Number(headers["retry-after"]) || 0, 60) * 1000);
    throw new TransientError(message);
  }

  /** The answer to HEAD has no body, so the same is asked with GET. */
  private async errorMessageOf(request: HttpRequest, refusal: IncomingMessage): Promise<string> {
    try {
      const answer = request.method === "HEAD" ? await this.http.follow({ ...request, method: "GET" }) : refusal;
      if (answer.statusCode === refusal.statusCode)
        return errorMessageIn((await collect(answer, "an error")).toString());
      answer.destroy();
    } catch {
      // The status is reason enough.
    } finally {
      refusal.resume();
    }
    return "";
  }
}
