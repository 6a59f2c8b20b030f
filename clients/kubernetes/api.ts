import { messageOf, UserError } from "../../model/errors";
import type { KubernetesObject } from "../../model/kubernetes-objects";
import type { ApiRequest, ApiResponse } from "./api-server";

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

function explanation(body: string): string {
  try {
    const { message, details } = JSON.parse(body) as { message: string; details?: { causes?: { message: string }[] } };
    return [
      message,
      ...(details?.causes ?? []).map((cause) => cause.message).filter((cause) => !message.includes(cause)),
    ].join(" ");
  } catch (error) {
    return body.trim() || messageOf(error);
  }
}

function pathOf({ apiVersion, kind, metadata: { name, namespace } }: KubernetesObject): string {
  const scope = namespace === undefined ? "" : `/namespaces/${namespace}`;
  return `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}${scope}/${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s/${name}`;
}

/** The Kubernetes API's verbs, over any way of sending a request. */
export class KubernetesApi {
  constructor(readonly send: (request: ApiRequest) => Promise<ApiResponse>) {}

  async call<Result>(request: ApiRequest): Promise<Result> {
    const { status, body } = await this.send(request);
    if (status >= 300) throw new ApiError(status, explanation(body));
    return JSON.parse(body) as Result;
  }

  find<Result>(path: string): Promise<Result | undefined> {
    return this.call<Result>({ method: "GET", path }).catch(tolerate(404));
  }

  async list<Item>(path: string, selectors: { labelSelector?: string; fieldSelector?: string } = {}): Promise<Item[]> {
    const query = new URLSearchParams(selectors).toString();
    return (await this.call<{ items: Item[] }>({ method: "GET", path: `${path}?${query}` })).items;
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
}

export const nodePath = (name: string): string => `/api/v1/nodes/${name}`;

/** An API server answers 429 while it fills a cache. For an eviction, that is a disruption budget's answer. */
export const isPassing = ({ path }: ApiRequest, { status }: ApiResponse): boolean =>
  status >= 500 || (status === 429 && !path.endsWith("/eviction"));
