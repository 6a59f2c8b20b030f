import * as http from "node:http";
import * as https from "node:https";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect, type ConnectionOptions, rootCertificates } from "node:tls";
import { unbracketed } from "../model/addresses";
import { messageOf, UserError } from "../model/errors";

const IDLE_SECONDS = 300;
const MAX_REDIRECTS = 8;

export interface HttpOptions {
  /** Trusted besides the usual ones. */
  caCertificate?: string;
  /** Trusts `caCertificate` alone. */
  onlyThatCa?: boolean;
  /** What the user's own credentials ask for: a client certificate, another server name, or no verification. */
  tls?: Pick<ConnectionOptions, "cert" | "key" | "servername" | "rejectUnauthorized">;
  idleSeconds?: number;
  /** By default, the one in the environment. */
  proxy?: { url: string; noProxy: string[] };
  /** Makes each connection from another machine. */
  tunnel?: (host: string, port: number) => Promise<Duplex>;
}

export interface HttpRequest {
  method?: string;
  url: string;
  headers?: http.OutgoingHttpHeaders;
  /** A chunk may be overwritten as soon as the next is asked for. */
  body?: Buffer | AsyncIterable<Buffer>;
}

/** A failure that may not happen again. */
export class TransientError extends UserError {}

/** The server has not carried the request out, and asks for a pause. */
export class ThrottledError extends TransientError {
  readonly seconds: number;

  constructor(message: string, retryAfter = "") {
    super(message);
    this.seconds = (/^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000) || 0;
  }
}

function transportError(url: URL, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const code = (error as NodeJS.ErrnoException).code ?? "";
  const cause = `${url.origin}: ${messageOf(error).split("\n")[0] || code}`;
  if (/CERT|SIGNATURE/.test(code)) return new UserError(`${cause}. If it has a private CA, give that`);
  if (/EPROTO|ERR_SSL/.test(code))
    return new UserError(`${url.origin} does not speak TLS. If that is intended, write http://`);
  return code === "ENOTFOUND" ? new UserError(cause) : new TransientError(cause);
}

async function writeBody(request: http.ClientRequest, body: HttpRequest["body"]): Promise<void> {
  if (body === undefined || Buffer.isBuffer(body)) return void request.end(body);
  for await (const chunk of body) {
    // Waiting for the write lets the reader reuse its buffer, which keeps memory flat.
    await new Promise<void>((written) => {
      const done = (): void => {
        request.off("close", done);
        written();
      };
      request.once("close", done).write(chunk, done);
    });
    if (request.destroyed) return;
  }
  request.end();
}

export class Http {
  private readonly agents = new Map<string, Promise<http.Agent>>();
  private readonly ca?: string[];

  constructor(private readonly options: HttpOptions = {}) {
    this.ca =
      options.caCertificate === undefined
        ? undefined
        : [...(options.onlyThatCa ? [] : rootCertificates), options.caCertificate];
  }

  async send({ method = "GET", url: text, headers, body }: HttpRequest): Promise<http.IncomingMessage> {
    const url = new URL(text);
    const { tls, idleSeconds = IDLE_SECONDS } = this.options;
    const agent = this.agents.get(url.origin) ?? this.agentFor(url);
    this.agents.set(url.origin, agent);
    const options = {
      method,
      headers: { "user-agent": "kubestead", ...headers },
      agent: await agent,
      ca: this.ca,
      ...tls,
      timeout: idleSeconds * 1000,
    };
    return new Promise((resolve, reject) => {
      const request = (url.protocol === "https:" ? https : http).request(url, options, resolve);
      request.on("error", (error) => reject(transportError(url, error)));
      request.on("timeout", () => request.destroy(new Error(`no answer for ${idleSeconds} s`)));
      writeBody(request, body).catch((error: Error) => request.destroy(error));
    });
  }

  /** Follows redirects, and sends credentials to the first origin alone. */
  async follow(request: HttpRequest): Promise<http.IncomingMessage> {
    const { authorization, ...anonymous } = request.headers ?? {};
    let url = new URL(request.url);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const response = await this.send({
        ...request,
        url: url.href,
        headers: url.origin === new URL(request.url).origin ? request.headers : anonymous,
      });
      const { location } = response.headers;
      if (location === undefined || ![301, 302, 303, 307, 308].includes(response.statusCode ?? 0)) return response;
      response.resume();
      const next = new URL(location, url);
      if (url.protocol === "https:" && next.protocol !== "https:")
        throw new UserError(`${url.origin} redirects from HTTPS to plain HTTP`);
      url = next;
    }
    throw new UserError(`${url.origin} redirects without end`);
  }

  /** The body of a file, or an error. */
  async download(url: string): Promise<http.IncomingMessage> {
    const response = await this.follow({ url });
    const { statusCode = 0, statusMessage = "" } = response;
    if (statusCode === 200) return response;
    response.resume();
    throw new (statusCode >= 500 || statusCode === 429 ? TransientError : UserError)(
      `the server answered ${statusCode} ${statusMessage}`,
    );
  }

  private async proxyFor({ hostname, href }: URL): Promise<string> {
    const { proxy } = this.options;
    if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname)) return "";
    if (proxy === undefined) return (await import("proxy-from-env")).getProxyForUrl(href);
    return proxy.noProxy.some((direct) => `.${hostname}`.endsWith(direct.replace(/^\*?\.?/, "."))) ? "" : proxy.url;
  }

  private async agentFor(url: URL): Promise<http.Agent> {
    const { tunnel } = this.options;
    const secure = url.protocol === "https:";
    const settings = { keepAlive: true, ca: this.ca };
    const proxy = tunnel ? "" : await this.proxyFor(url);
    if (proxy !== "" && !URL.canParse(proxy))
      throw new UserError(
        `The proxy for ${url.origin} is not a URL. In HTTP_PROXY and HTTPS_PROXY, write a password's # as %23, its / as %2F and its ? as %3F`,
      );
    if (proxy !== "" && secure) return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, settings);
    if (proxy !== "") return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, settings);

    const agent = new (secure ? https : http).Agent(settings);
    if (tunnel === undefined) return agent;
    const host = unbracketed(url.hostname);
    const open = async (): Promise<Duplex> => {
      const socket = await tunnel(host, Number(url.port || (secure ? 443 : 80)));
      if (secure) return connect({ socket, host, ca: this.ca, servername: isIP(host) ? undefined : host });
      // An SSH channel lacks these methods of a socket. SSH's own keepalive notices a dead link.
      return Object.assign(
        socket,
        ...["setTimeout", "setKeepAlive", "setNoDelay", "ref", "unref"].map((name) => ({ [name]: () => socket })),
      ) as Duplex;
    };
    const createConnection = (_options: unknown, created: (error: unknown, socket?: Duplex) => void): void =>
      void open().then((socket) => created(null, socket), created);
    return Object.assign(agent, { createConnection });
  }
}
