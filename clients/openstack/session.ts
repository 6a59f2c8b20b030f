import { text } from "node:stream/consumers";
import { UserError } from "../../model/errors";
import { canonical, isTree } from "../../model/objects";
import type { CloudSelector, Credentials } from "../../model/openstack/credentials";
import { Http, ThrottledError, TransientError } from "../http";
import { readLocalFile } from "../local-files";
import { isTransient, retrying } from "../retry";
import { findCredentials } from "./cloud-files";

/** Each service's types in the catalog, and the version to add where its URL has none. */
const SERVICES = {
  Keystone: { types: ["identity"], version: "v3" },
  Nova: { types: ["compute"], version: "" },
  Neutron: { types: ["network"], version: "v2.0" },
  Glance: { types: ["image"], version: "v2" },
  Cinder: { types: ["volumev3", "block-storage"], version: "" },
  Heat: { types: ["orchestration"], version: "" },
  Magnum: { types: ["container-infra", "container-infrastructure-management"], version: "v1" },
  Octavia: { types: ["load-balancer"], version: "v2" },
  Swift: { types: ["object-store"], version: "" },
};
export type Service = keyof typeof SERVICES;

/** Keys of the JSON in which a service itself says that something does not exist. */
const NOT_FOUND_KEYS: Record<string, string[]> = {
  Nova: ["itemNotFound"],
  Cinder: ["itemNotFound"],
  Neutron: ["NeutronError"],
  Heat: ["explanation"],
  Magnum: ["errors", "faultstring"],
  Octavia: ["faultstring"],
};

interface Token {
  id: string;
  project: { id: string };
  user: { id: string };
  catalog: { type: string; endpoints: { interface: string; region_id?: string; url: string }[] }[];
}

export interface CloudRequest {
  method?: string;
  body?: unknown;
  /** Such as `compute 2.57`. */
  microversion?: string;
  /**
   * For a change that fails on the way, and so may or may not have been carried out. With "harmless" it is sent
   * again. A function tells whether it was carried out, and it is sent again if not. Without either it is sent once.
   */
  repeat?: "harmless" | (() => Promise<boolean>);
}

/** A service understood the request and refused it. */
export class CloudError extends UserError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The service that was asked said, in its own words, that there is no such thing. A proxy's 404 is not this. */
class MissingError extends CloudError {}

export function unlessMissing(error: unknown): undefined {
  if (error instanceof MissingError) return undefined;
  throw error;
}

/** Every service wraps its message differently. */
function messageIn(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const direct = isTree(value) ? (value.message ?? value.detail ?? value.faultstring) : undefined;
  return typeof direct === "string" ? direct : Object.values(value).map(messageIn).find(Boolean);
}

function parsed(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** A login to one cloud. */
export class Session {
  private static readonly shared = new Map<string, Promise<Session>>();
  private token?: Promise<Token>;

  private constructor(
    readonly credentials: Credentials,
    readonly caCertificate: string | undefined,
    private readonly http: Http,
  ) {}

  static of(selector: CloudSelector): Promise<Session> {
    const session = Session.shared.get(canonical(selector)) ?? Session.open(selector);
    Session.shared.set(canonical(selector), session);
    return session;
  }

  private static async open(selector: CloudSelector): Promise<Session> {
    const credentials = await findCredentials(selector);
    const { caFile, certFile, keyFile, verify } = credentials;
    const read = async (file: string | undefined, what: string): Promise<string | undefined> =>
      file === undefined || file.startsWith("-----") ? file : readLocalFile(file, what);
    const caCertificate = await read(caFile, "the cloud's cacert");
    const tls = {
      cert: await read(certFile, "the cloud's cert"),
      key: await read(keyFile, "the cloud's key"),
      rejectUnauthorized: verify,
    };
    return new Session(credentials, caCertificate, new Http({ caCertificate, tls, idleSeconds: 120 }));
  }

  async projectId(): Promise<string> {
    return (await this.login()).project.id;
  }

  async userId(): Promise<string> {
    return (await this.login()).user.id;
  }

  async urlOf(service: Service): Promise<string | undefined> {
    const { types, version } = SERVICES[service];
    const { region, interface: wanted, endpoints: overrides } = this.credentials;
    const { catalog, project } = await this.login();
    const listed = catalog
      .flatMap(({ type, endpoints }) => (types.includes(type) ? endpoints : []))
      .find((each) => each.interface === wanted && (region === undefined || each.region_id === region));
    const override = types.map((type) => overrides?.[type]).find(Boolean);
    const url = (override?.replace(/[%$]\((project|tenant)_id\)s/, () => project.id) ?? listed?.url)?.replace(
      /\/+$/,
      "",
    );
    return url === undefined || version === "" || /\/v\d[\d.]*$/.test(url) ? url : `${url}/${version}`;
  }

  async call<Result>(
    service: Service,
    path: string,
    { method = "GET", body, microversion, repeat }: CloudRequest = {},
  ): Promise<Result> {
    const base = await this.urlOf(service);
    const { region } = this.credentials;
    if (base === undefined)
      throw new UserError(`The cloud has no ${service}${region ? ` in the region ${region}` : ""}.`);
    let isInDoubt = false;
    const attempt = async (): Promise<Result> => {
      if (isInDoubt && typeof repeat === "function" && (await repeat())) return undefined as Result;
      const headers = {
        "x-auth-token": (await this.login()).id,
        ...(microversion && { "openstack-api-version": microversion }),
      };
      return (await this.exchange(service, method, base + path, headers, body)).answer as Result;
    };
    const mayRepeat = (error: unknown): boolean => {
      if (error instanceof ThrottledError) return true;
      isInDoubt ||= isTransient(error);
      return isTransient(error) && (method === "GET" || repeat !== undefined);
    };
    const send = (): Promise<Result> => retrying(attempt, mayRepeat);
    return send().catch((error: unknown) => {
      if (!(error instanceof CloudError) || error.status !== 401) throw error;
      this.token = undefined;
      return send();
    });
  }

  /** Every page of a list that the answer holds under `key`. */
  async list<Item extends { id: string }>(service: Service, path: string, key: string): Promise<Item[]> {
    const all: Item[] = [];
    for (let marker = ""; ; marker = `${path.includes("?") ? "&" : "?"}marker=${all.at(-1)?.id ?? ""}`) {
      const page = await this.call<Record<string, unknown>>(service, path + marker);
      const items = page[key];
      const links = page[`${key}_links`];
      if (!Array.isArray(items)) throw new TransientError(`${path}: the answer is not ${service}'s list of ${key}.`);
      all.push(...(items as Item[]));
      const hasNext = Array.isArray(links) && links.some((link) => isTree(link) && link.rel === "next");
      if (!hasNext || items.length === 0) return all;
    }
  }

  private login(): Promise<Token> {
    const { authUrl, auth } = this.credentials;
    const request = async (): Promise<Token> => {
      const { answer, subject } = await this.exchange("Keystone", "POST", `${authUrl}/auth/tokens`, {}, { auth });
      const token = isTree(answer) ? (answer.token as Token | undefined) : undefined;
      if (token === undefined) throw new TransientError(`${authUrl}: the answer to a login holds no token.`);
      if (!Array.isArray(token.catalog))
        throw new UserError(`${authUrl}: Keystone's token lists no services. Check that the login names a project.`);
      return { ...token, id: subject };
    };
    this.token ??= retrying(request).catch((error: unknown) => {
      // A refusal is kept, so that a wrong password does not lock the account.
      if (isTransient(error)) this.token = undefined;
      throw error;
    });
    return this.token;
  }

  private async exchange(
    service: string,
    method: string,
    url: string,
    own: object,
    body: unknown,
  ): Promise<{ answer: unknown; subject: string }> {
    const headers = { ...own, accept: "application/json", "content-type": "application/json" };
    const response = await this.http.send({
      method,
      url,
      headers,
      body: body === undefined ? undefined : Buffer.from(JSON.stringify(body)),
    });
    const { statusCode: status = 0, statusMessage = "" } = response;
    const answer = parsed(await text(response));
    const foreign = `${url}: the answer (${status}) is not ${service}'s. Is a proxy in front of it failing?`;
    if (status < 300) {
      // Swift's list can be a 204, and a change can be accepted with no JSON. A proxy's page is a plain 200.
      const isAccepted = method !== "GET" && (status !== 200 || "x-openstack-request-id" in response.headers);
      const mayBeEmpty = isAccepted || service === "Swift";
      if (!mayBeEmpty && (answer === undefined || (method === "GET" && answer === null)))
        throw new TransientError(foreign);
      return { answer, subject: String(response.headers["x-subject-token"]) };
    }
    const words = messageIn(answer);
    const message = `${service} answered ${status}: ${words ?? `${statusMessage}, at ${new URL(url).origin}`}`;
    const keys = NOT_FOUND_KEYS[service];
    if (status === 404 && keys !== undefined) {
      const isOwn = isTree(answer) && keys.some((key) => key in answer);
      throw isOwn ? new MissingError(status, message) : new TransientError(foreign);
    }
    if (status === 429) throw new ThrottledError(message, response.headers["retry-after"]);
    throw [500, 502, 503, 504].includes(status) ? new TransientError(message) : new CloudError(status, message);
  }
}
