import { parseDocument } from "yaml";
import { UserError } from "./errors";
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

export type KubeconfigUser = { exec?: ExecPlugin } & Texts<
  "token" | "tokenFile" | "client-certificate" | "client-certificate-data" | "client-key" | "client-key-data"
>;
export type KubeconfigCluster = { server: string; "insecure-skip-tls-verify"?: boolean } & Texts<
  "certificate-authority" | "certificate-authority-data" | "tls-server-name" | "proxy-url"
>;

interface Kubeconfig {
  "current-context"?: string;
  contexts?: { name: string; context?: { cluster: string; user: string } }[];
  clusters?: { name: string; cluster?: KubeconfigCluster }[];
  users?: { name: string; user?: KubeconfigUser }[];
}

export function currentContext(text: string, chosen?: string): { cluster: KubeconfigCluster; user: KubeconfigUser } {
  const config = (dataOf(parseDocument(text), "The kubeconfig") ?? {}) as Kubeconfig;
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
    ...{ apiVersion: "v1", kind: "Config", clusters: [{ name, cluster }], users: [{ name: userName, user }] },
    ...{ contexts: [{ name, context: { cluster: name, user: userName } }], "current-context": name },
  });
}

export const withServer = (kubeconfig: string, url: string): string => kubeconfig.replace(/(?<=^ *server: ).*/m, url);

/** The same credentials, for the API at another host and the same port. */
export function withHost(text: string, host: string): { kubeconfig: string; url: string } {
  const { cluster, user } = currentContext(text);
  const url = `https://${host}:${new URL(cluster.server).port}`;
  return { kubeconfig: kubeconfigFor("default", { ...cluster, server: url }, "admin", user), url };
}
