import { UserError } from "../../model/errors";
import type { KubernetesObject } from "../../model/kubernetes-objects";
import { TransientError } from "../http";
import type { ApiRequest, ApiResponse } from "./api-server";

const PAGE_SIZE = 500;
/** One can hold a megabyte, and a page must arrive within a request's deadline. */
const SECRETS_PAGE_SIZE = 25;
const LIST_ATTEMPTS = 3;

interface Selectors {
  labelSelector?: string;
  fieldSelector?: string;
}

interface Page<Item> {
  metadata?: { continue?: string };
  items?: Item[] | null;
}

/** The API server understood the request and refused it. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `catch`: turns refusals with these statuses into undefined. */
export const tolerate =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  };

/** The API server's own words, if the body is its. */
function explanation(body: string): string | undefined {
  try {
    const { message, details } = JSON.parse(body) as { message?: string; details?: { causes?: { message: string }[] } };
    const causes = (details?.causes ?? []).map((cause) => cause.message);
    return message ? [message, ...causes.filter((cause) => !message.includes(cause))].join(" ") : undefined;
  } catch {
    return /^\s*(<|$)/.test(body) ? undefined : body.trim();
  }
}

/** Whether an answer that would count as "done" or "absent" is not an API server's, as a proxy's page is not. */
function isForeign({ status, body }: ApiResponse): boolean {
  if (status < 300) return !/^\s*\{/.test(body);
  return status === 404 && !/"kind":\s*"Status"/.test(body);
}

function pathOf({ apiVersion, kind, metadata: { name, namespace } }: KubernetesObject): string {
  const scope = namespace === undefined ? "" : `/namespaces/${namespace}`;
  return `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}${scope}/${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s/${name}`;
}

/** The Kubernetes API's verbs, over any way of sending a request. */
export class KubernetesApi {
  constructor(
    readonly send: (request: ApiRequest) => Promise<ApiResponse>,
    /** For messages. */
    private readonly origin = "",
  ) {}

  async call<Result>(request: ApiRequest): Promise<Result> {
    const response = await this.send(request);
    const { status, body } = response;
    if (isForeign(response) && !(status === 404 && (await this.lacksGroupOf(request.path))))
      throw new TransientError(this.foreignAnswer(request.path, status));
    if (status >= 300) throw new ApiError(status, explanation(body) ?? this.foreignAnswer(request.path, status));
    return JSON.parse(body) as Result;
  }

  find<Result>(path: string): Promise<Result | undefined> {
    return this.call<Result>({ method: "GET", path }).catch(tolerate(404));
  }

  /** Reads a page at a time, and starts again if the API has dropped the revision that the pages were of. */
  async list<Item>(path: string, selectors: Selectors = {}): Promise<Item[]> {
    for (let attempt = 1; attempt < LIST_ATTEMPTS; attempt++) {
      const items = await this.readPages<Item>(path, selectors).catch(tolerate(410));
      if (items !== undefined) return items;
    }
    return this.readPages(path, selectors);
  }

  patch<Result>(path: string, body: unknown): Promise<Result> {
    return this.call({ method: "PATCH", path, body, contentType: "application/merge-patch+json" });
  }

  /** Creates or updates, by server-side apply. */
  async apply(body: KubernetesObject): Promise<void> {
    const path = `${pathOf(body)}?fieldManager=kubestead&force=true`;
    await this.call({ method: "PATCH", path, body, contentType: "application/apply-patch+yaml" });
  }

  async delete(target: string | KubernetesObject, options?: object): Promise<void> {
    const path = typeof target === "string" ? target : pathOf(target);
    await this.call({ method: "DELETE", path, body: options }).catch(tolerate(404));
  }

  private foreignAnswer(path: string, status: number): string {
    return `${this.origin}${path}: the answer (${status}) is not the Kubernetes API's. Is a proxy in front of it failing?`;
  }

  private async readPages<Item>(path: string, selectors: Selectors): Promise<Item[]> {
    const limit = path.endsWith("/secrets") ? SECRETS_PAGE_SIZE : PAGE_SIZE;
    const query = new URLSearchParams({ ...selectors, limit: `${limit}` });
    let items: Item[] = [];
    for (;;) {
      const page = await this.call<Page<Item>>({ method: "GET", path: `${path}?${query.toString()}` });
      if (page.items === undefined) throw new TransientError(this.foreignAnswer(path, 200));
      items = items.concat(page.items ?? []);
      if (!page.metadata?.continue) return items;
      query.set("continue", page.metadata.continue);
    }
  }

  /** For a group that is not installed, an API server's own 404 is a plain page too. Its list of groups tells. */
  private async lacksGroupOf(path: string): Promise<boolean> {
    const wanted = /^\/apis\/([^/]+\/[^/?]+)/.exec(path)?.[1];
    if (wanted === undefined) return false;
    type Groups = { groups?: { versions: { groupVersion: string }[] }[] };
    const { groups } = await this.call<Groups>({ method: "GET", path: "/apis" });
    if (groups === undefined) return false;
    return !groups.some(({ versions }) => versions.some(({ groupVersion }) => groupVersion === wanted));
  }
}

export const nodePath = (name: string): string => `/api/v1/nodes/${name}`;

/** Whether to ask again. */
export function isRetryable({ path }: ApiRequest, response: ApiResponse): boolean {
  const { status } = response;
  // An API server answers 429 while it fills a cache. For an eviction, that is a disruption budget's answer.
  if (status === 429) return !path.endsWith("/eviction");
  if (status === 404 && path.startsWith("/apis/")) return false;
  // The API server is well, and a kubelet is not.
  if (path.includes("/proxy/") && /error trying to reach service|error dialing backend/.test(response.body))
    return false;
  return status >= 500 || isForeign(response);
}
