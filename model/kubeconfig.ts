import { parseDocument } from "yaml";
import { hostAndPort } from "./addresses";
import { show, UserError } from "./errors";
import { isTree } from "./objects";
import { toYaml } from "./render/yaml";
import { dataOf } from "./yaml-data";

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
}

type Texts<Key extends string> = Partial<Record<Key, string>>;

const USER_TEXTS = [
  "token",
  "tokenFile",
  "client-certificate",
  "client-certificate-data",
  "client-key",
  "client-key-data",
  "as",
  "as-uid",
] as const;

export interface KubeconfigUser extends Texts<(typeof USER_TEXTS)[number]> {
  exec?: ExecPlugin;
  "as-groups"?: string[];
  "auth-provider"?: { name?: string; config?: { "id-token"?: string } };
}

const USER_KEYS: string[] = [...USER_TEXTS, "exec", "as-groups", "auth-provider", "extensions"];

/** What would otherwise be left out of a request, which then went out as someone else. */
export function refuseUnsupportedLogin(user: KubeconfigUser): void {
  const isSet = (value: unknown): boolean => value !== null && value !== "" && JSON.stringify(value) !== "{}";
  const unknown = Object.entries(user).filter(([key, value]) => !USER_KEYS.includes(key) && isSet(value));
  if (unknown.length > 0)
    throw new UserError(
      `The kubeconfig's user has ${unknown.map(([key]) => show(key)).join(" and ")}, which is not supported.`,
    );
  const provider = user["auth-provider"];
  if (provider && (provider.name !== "oidc" || !provider.config?.["id-token"]))
    throw new UserError(
      `The kubeconfig's auth-provider ${show(provider.name)} is not supported, but for "oidc" with an id-token. Use a credential plugin (exec).`,
    );
}

/** The headers with which a request is made as another user. */
export function impersonation(user: KubeconfigUser): Record<string, string | string[]> {
  const headers = {
    "impersonate-user": user.as,
    "impersonate-uid": user["as-uid"],
    "impersonate-group": user["as-groups"],
  };
  return Object.fromEntries(Object.entries(headers).filter(([, value]) => value?.length)) as Record<string, string>;
}

export type KubeconfigCluster = { server: string; "insecure-skip-tls-verify"?: boolean } & Texts<
  "certificate-authority" | "certificate-authority-data" | "tls-server-name" | "proxy-url"
>;

interface Kubeconfig {
  "current-context"?: string;
  contexts?: { name: string; context?: { cluster: string; user: string } }[];
  clusters?: { name: string; cluster?: KubeconfigCluster }[];
  users?: { name: string; user?: KubeconfigUser }[];
}

const parseKubeconfig = (text: string): Kubeconfig => dataOf(parseDocument(text), "The kubeconfig") ?? {};

export const currentContextName = (text: string): string | undefined => parseKubeconfig(text)["current-context"];

export function currentContext(text: string, chosen?: string): { cluster: KubeconfigCluster; user: KubeconfigUser } {
  const config = parseKubeconfig(text);
  const named = <Item extends { name: string }>(
    list: Item[] | undefined,
    name: string | undefined,
  ): Item | undefined => (Array.isArray(list) ? list.find((each) => isTree(each) && each.name === name) : undefined);
  const name = chosen ?? config["current-context"];
  const context = named(config.contexts, name)?.context;
  const cluster = named(config.clusters, context?.cluster)?.cluster;
  if (!cluster || !URL.canParse(`${cluster.server}`))
    throw new UserError(`The kubeconfig has no ${name ? `context "${name}" with a server` : "current context"}.`);
  return { cluster, user: named(config.users, context?.user)?.user ?? {} };
}

/** A kubeconfig with one context. */
export function kubeconfigFor(
  name: string,
  cluster: KubeconfigCluster,
  userName: string,
  user: KubeconfigUser,
): string {
  return toYaml({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name: userName, user }],
    contexts: [{ name, context: { cluster: name, user: userName } }],
    "current-context": name,
  });
}

export const withServer = (kubeconfig: string, url: string): string => kubeconfig.replace(/(?<=^ *server: ).*/m, url);

/** The same credentials, for the API at another host and the same port. */
export function withHost(text: string, host: string): { kubeconfig: string; url: string } {
  const { cluster, user } = currentContext(text);
  const url = `https://${hostAndPort(host, new URL(cluster.server).port)}`;
  return { kubeconfig: kubeconfigFor("default", { ...cluster, server: url }, "admin", user), url };
}
