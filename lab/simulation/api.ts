// The Kubernetes API as a store of objects by path.
import type { ApiRequest } from "../../clients/kubernetes/api-server";
import type { Node } from "../../model/kubernetes-objects";
import { isTree, type Tree } from "../../model/objects";

export const NODES = "/api/v1/nodes";
const COLLECTION = /^\/(api\/v1|apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+)?\/[^/]+$/;

/** A body, or the status of a refusal. */
export type Answer = object | number;

function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isTree(patch)) return patch;
  const result = { ...(isTree(target) ? target : {}) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = mergePatch(result[key], value);
  }
  return result;
}

/** For terms of the forms `KEY` and `KEY=VALUE`. */
function isSelected({ metadata: { labels = {} } }: Node, selector: string): boolean {
  return selector.split(",").every((term) => {
    const [key = "", value] = term.split("=");
    return value === undefined ? key in labels : labels[key] === value;
  });
}

export class SimulatedApi {
  readonly objects = new Map<string, Tree>();
  private revision = 0;

  get nodes(): Node[] {
    return this.list<Node>(NODES);
  }

  node(name: string): Node | undefined {
    return this.objects.get(`${NODES}/${name}`) as Node | undefined;
  }

  list<Item>(collection: string): Item[] {
    return [...this.objects].filter(([path]) => path.startsWith(`${collection}/`)).map(([, item]) => item as Item);
  }

  write(path: string, patch: unknown): Tree {
    const patched = mergePatch(this.objects.get(path), patch);
    const stored = mergePatch(patched, { metadata: { resourceVersion: `${++this.revision}` } }) as Tree;
    this.objects.set(path, stored);
    return stored;
  }

  answer(request: ApiRequest, pathname: string): Answer {
    const { method, body, contentType } = request;
    if (method !== "POST" && COLLECTION.test(pathname)) return this.answerForAll(request, pathname);
    const { name, resourceVersion } = (body as Partial<Node> | undefined)?.metadata ?? {};
    const path = method === "POST" ? `${pathname}/${name}` : pathname;
    const found = this.objects.get(path) as Node | undefined;
    if (method === "POST") return found ? 409 : this.write(path, body);
    if (found === undefined) return contentType?.includes("apply") ? this.write(path, body) : 404;
    if (method === "GET") return found;
    if (method === "DELETE") return { deleted: this.objects.delete(path) };
    if (resourceVersion && resourceVersion !== found.metadata.resourceVersion) return 409;
    if (method === "PUT") this.objects.delete(path);
    return this.write(path, body);
  }

  private answerForAll({ method, path }: ApiRequest, collection: string): Answer {
    const selector = new URLSearchParams(path.split("?")[1]).get("labelSelector");
    const items = this.list<Node>(collection).filter((item) => selector === null || isSelected(item, selector));
    if (method === "DELETE") for (const { metadata } of items) this.objects.delete(`${collection}/${metadata.name}`);
    return { items };
  }
}
