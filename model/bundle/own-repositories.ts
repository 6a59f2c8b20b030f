// The repositories of the machine that makes a bundle, as they would be for another release or architecture.
import type { Platform } from "../config/offline";
import { UserError } from "../errors";
import { codenameOf } from "../os/systems";
import { platformName } from "./needs";

export interface OwnSystem {
  id: string;
  codename: string;
  arch: string;
}

/** One line of `apt-get indextargets`. */
export interface Target {
  uri: string;
  suite: string;
  component: string;
  /** Where its files are: the URI, or what the list that it names has. */
  mirrors: string[];
}

/** The path or URL of the list of mirrors that a URI names, as in apt-transport-mirror(1). */
export function mirrorListOf(uri: string): string | undefined {
  const [, scheme, rest = ""] = /^mirror(?:\+(\w+))?:(.*?)\/?$/.exec(uri) ?? [];
  if (rest === "") return undefined;
  return scheme === "file" || scheme === "copy" ? rest.replace(/^\/+/, "/") : `${scheme ?? "http"}:${rest}`;
}

/** Those that have packages, in the order in which apt tries them. */
export function parseMirrorList(text: string): string[] {
  const mirrors = text.split(/\r?\n/).flatMap((line) => {
    const [url = "", ...tags] = line.trim().split(/\s+/);
    const types = tags.filter((tag) => tag.startsWith("type:"));
    if (!/^https?:/.test(url) || (types.length > 0 && !types.includes("type:deb"))) return [];
    return [{ url, priority: Number(/\bpriority:(\d+)/.exec(line)?.[1] ?? Number.MAX_SAFE_INTEGER) }];
  });
  return mirrors.sort((a, b) => a.priority - b.priority).map(({ url }) => url.replace(/\/*$/, "/"));
}

const UBUNTU_ARCHIVES = { amd64: "http://archive.ubuntu.com/ubuntu/", arm64: "http://ports.ubuntu.com/ubuntu-ports/" };

/** Ubuntu keeps amd64 in one archive, and the other architectures in another. */
function ubuntuArchiveFor(platform: Platform, { mirrors }: Target): string {
  if (mirrors.some((url) => /(^|\.)ubuntu\.com$/.test(new URL(url).hostname))) return UBUNTU_ARCHIVES[platform.arch];
  throw new UserError(
    `This machine's Ubuntu mirror is for another architecture than ${platformName(platform)}. Give that platform its own \`apt\` entry, such as ${UBUNTU_ARCHIVES[platform.arch]}.`,
  );
}

export function sourceLinesFor(platform: Platform, own: OwnSystem, targets: Target[], keyring: string): string[] {
  if (!platform.os.startsWith(`${own.id}-`)) return [];
  const isOfDistribution = (url: string): boolean => new RegExp(`/${own.id}(-security|-ports)?/?$`).test(url);
  const lines = targets.flatMap((target) => {
    const pocket = ["", "-updates", "-security"].find((each) => target.suite === own.codename + each);
    if (pocket === undefined || !target.mirrors.some(isOfDistribution)) return [];
    const uri = own.id === "ubuntu" && own.arch !== platform.arch ? ubuntuArchiveFor(platform, target) : target.uri;
    return `deb [signed-by=${keyring}] ${uri} ${codenameOf(platform.os)}${pocket} ${target.component}`;
  });
  return [...new Set(lines)];
}

/** Where a file can be downloaded that apt names below one of the targets. */
export function urlsOf(uri: string, targets: Target[]): string[] {
  const target = targets.find((each) => mirrorListOf(each.uri) !== undefined && uri.startsWith(each.uri));
  return target?.mirrors.map((mirror) => mirror + uri.slice(target.uri.length).replace(/^\//, "")) ?? [uri];
}
