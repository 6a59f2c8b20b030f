// What runs on the nodes of a cluster that others built. `import` writes it down, and adoption holds the stack file to it.
import { X509Certificate } from "node:crypto";
import { parse as parseToml } from "smol-toml";
import { parseDocument } from "yaml";
import { canonicalAddress } from "../addresses";
import { UserError } from "../errors";
import type { EtcdMember } from "../etcd";
import { keyedLines } from "../host-facts";
import { HOST_PATHS } from "../host-paths";
import type { Node } from "../kubernetes-objects";
import { isTree, merge, type Tree } from "../objects";
import { dataOf } from "../yaml-data";

export type Flags = Record<string, string>;

export interface KeptFile {
  mode: string;
  base64: string;
}

export interface EtcdService {
  version: string;
  /** From its environment and its command line. */
  flags: Flags;
  /** The file with the key of its CA, if this host has it. */
  caKeyFile?: string;
}

export interface NodeSurvey {
  /** Absent while it is stopped. */
  kubelet?: { version: string; isOnPath: boolean; flags: Flags; config?: Tree };
  containerd?: { version: string; flags: Flags; text: string; config: Tree; defaults: Tree; isPackaged: boolean };
  runc?: { version: string; isPackaged: boolean };
  kubeadmVersion?: string;
  /** Where its kubelet reaches the API. */
  server: string;
  hasTheirProxy: boolean;
  /** With any link resolved. */
  pkiFolder: string;
  hasCaKey: boolean;
  apiServerNames: string[];
  /** kubeadm's static pods, by name. */
  manifests: Record<string, Tree>;
  patches: Record<string, string>;
  etcdService?: EtcdService;
  /** What a node like this one needs beside its programs, by path. */
  files: Record<string, KeptFile>;
}

export interface ClusterSurvey {
  /** kubeadm's ClusterConfiguration. */
  record: Tree;
  kubeProxy?: { config: Tree; server: string };
  hasKubeadmDns: boolean;
  /** The pod network that keeps its own data in the cluster's etcd. */
  networkOnEtcd?: string;
  daemonSets: string[];
  nodes: Node[];
  members: EtcdMember[];
}

/** A later one of these adds to an earlier one, where any other replaces it. */
const LIST_FLAGS = ["feature-gates", "node-labels", "register-with-taints", "tls-cipher-suites", "cluster-dns"];

export function flagsIn(words: string[]): Flags {
  const flags = new Map<string, string>();
  for (const [index, word] of words.entries()) {
    const [, name, given] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) continue;
    const next = words[index + 1];
    const value = given ?? (next === undefined || next.startsWith("-") ? "true" : next);
    flags.set(name, flags.has(name) && LIST_FLAGS.includes(name) ? `${flags.get(name)},${value}` : value);
  }
  return Object.fromEntries(flags);
}

export function treeIn(text: string, what: string): Tree {
  // Go's parser lets the last of two keys win, and Kubespray's templates count on that.
  const data = dataOf(parseDocument(text, { uniqueKeys: false, version: "1.1" }), what);
  return isTree(data) ? data : {};
}

export function tomlIn(text: string): Tree {
  try {
    return JSON.parse(JSON.stringify(parseToml(text))) as Tree;
  } catch {
    throw new UserError(`${HOST_PATHS.containerdConfig} is not valid TOML.`);
  }
}

export const serverIn = (kubeconfig: string): string => /^\s*server: *"?([^"\s]+)/m.exec(kubeconfig)?.[1] ?? "";

const decoded = (base64 = ""): string => Buffer.from(base64, "base64").toString();
const wordsIn = (base64?: string): string[] => decoded(base64).split("\0").filter(Boolean);
const releaseIn = (text = ""): string => /\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?/.exec(text)?.[0] ?? "";

/** Lines of `NAME BASE64`. */
export const textsIn = (lines: string[]): Record<string, string> =>
  Object.fromEntries(lines.map((line) => line.split(" ")).map(([name = "", base64]) => [name, decoded(base64)]));

export const manifestsIn = (lines: string[]): Record<string, Tree> =>
  Object.fromEntries(
    Object.entries(textsIn(lines)).map(([name, text]) => [name, treeIn(text, `The manifest of ${name}`)]),
  );

function etcdFlags(environment: string[], command: string[]): Flags {
  const variables = environment.flatMap((line) => {
    const [, name, value] = /^ETCD_(\w+)=(.*)$/s.exec(line) ?? [];
    return name === undefined ? [] : [`--${name.toLowerCase().replaceAll("_", "-")}=${value}`];
  });
  return flagsIn([...variables, ...command]);
}

/** Reads what `SURVEY_SCRIPT` prints. */
export function parseSurvey(output: string): NodeSurvey {
  const all = keyedLines(output);
  const one = (key: string): string | undefined => all(key)[0];
  const has = (key: string): boolean => one(key) !== undefined;
  const kubeletFiles = all("kubelet-config").map((base64) => treeIn(decoded(base64), "The kubelet's configuration"));
  const text = decoded(one("containerd-config"));
  const files = all("file").map((line) => line.split(" "));
  return {
    kubelet: has("kubelet-command")
      ? {
          version: releaseIn(one("kubelet-version")),
          isOnPath: has("kubelet-on-path"),
          flags: flagsIn(wordsIn(one("kubelet-command"))),
          config: kubeletFiles.length === 0 ? undefined : kubeletFiles.reduce((whole, part) => merge(whole, part)),
        }
      : undefined,
    containerd: has("containerd-command")
      ? {
          version: releaseIn(one("containerd-version")),
          flags: flagsIn(wordsIn(one("containerd-command"))),
          text,
          config: tomlIn(text),
          defaults: tomlIn(decoded(one("containerd-defaults"))),
          isPackaged: has("containerd-packaged"),
        }
      : undefined,
    runc: has("runc-version")
      ? { version: releaseIn(one("runc-version")), isPackaged: has("runc-packaged") }
      : undefined,
    kubeadmVersion: releaseIn(one("kubeadm-version")) || undefined,
    server: serverIn(`server: ${one("server") ?? ""}`),
    hasTheirProxy: has("their-proxy"),
    pkiFolder: one("pki") ?? "",
    hasCaKey: has("ca-key"),
    apiServerNames: has("api-certificate") ? namesIn(decoded(one("api-certificate"))) : [],
    manifests: manifestsIn(all("manifest")),
    patches: textsIn(all("patch")),
    etcdService: has("etcd-version")
      ? {
          version: releaseIn(one("etcd-version")),
          flags: etcdFlags(wordsIn(one("etcd-environment")), wordsIn(one("etcd-command"))),
          caKeyFile: one("etcd-ca-key"),
        }
      : undefined,
    files: Object.fromEntries(files.map(([path = "", mode = "", base64 = ""]) => [path, { mode, base64 }])),
  };
}

function namesIn(certificate: string): string[] {
  const names = new X509Certificate(certificate).subjectAltName?.split(", ") ?? [];
  return names.map((name) => name.replace(/^(DNS|IP Address):/, "")).map(canonicalAddress);
}
