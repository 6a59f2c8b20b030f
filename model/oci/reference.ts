import { unescape } from "node:querystring";
import { show, UserError } from "../errors";

export interface ImageName {
  /** Empty for an image from a registry's own storage, which records no host. */
  registry: string;
  repository: string;
  tag?: string;
  digest?: string;
}

const PART = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
export const REPOSITORY = new RegExp(`^${PART}(?:/${PART})*$`);
export const TAG = /^\w[\w.-]{0,127}$/;
export const DIGEST = /^sha256:[\da-f]{64}$/;

/** By Docker's rules, in which `nginx` is `docker.io/library/nginx:latest`. */
export function tryParseImageName(text: string): ImageName | undefined {
  const [named = "", digest, extra] = text.split("@");
  const [, path = "", tag] = (text.length <= 512 && /^(.*?)(?::([^:/]+))?$/.exec(named)) || [];
  const [first = "", ...rest] = path.split("/");
  const hasHost = rest.length > 0 && (/[.:]/.test(first) || first === "localhost");
  const registry = hasHost ? first.toLowerCase().replace(/^(index|registry-1)\.docker\.io$/, "docker.io") : "docker.io";
  const short = hasHost ? rest.join("/") : path;
  const repository = registry === "docker.io" && !short.includes("/") ? `library/${short}` : short;
  const valid = /^[a-z\d][a-z\d.-]*(:\d+)?$/.test(registry) && REPOSITORY.test(repository) && TAG.test(tag ?? "a");
  if (!valid || extra !== undefined || (digest !== undefined && !DIGEST.test(digest))) return undefined;
  return { registry, repository, tag: tag ?? (digest === undefined ? "latest" : undefined), digest };
}

export function parseImageName(text: string): ImageName {
  const name = tryParseImageName(text);
  if (name === undefined) throw new UserError(`${show(text)} is not an image name`);
  return name;
}

export const formatImageName = ({ registry, repository, tag, digest }: ImageName): string =>
  `${registry && `${registry}/`}${repository}${tag === undefined ? "" : `:${tag}`}${digest === undefined ? "" : `@${digest}`}`;

/** A host name has no underscore, so a port written with one clashes with nothing. */
export const registryFolder = (registry: string): string => registry.replace(":", "_");

/** Under its upstream host, so that two registries' images of one name stay apart. */
export const seededRepository = (prefix: string, { registry, repository }: ImageName): string =>
  [prefix, registryFolder(registry), repository].filter(Boolean).join("/");

export interface RegistryAddress {
  origin: string;
  prefix: string;
  username?: string;
  password?: string;
}

/** HTTPS, unless the URL says otherwise. */
export function parseRegistryUrl(text: string): RegistryAddress {
  const full = /^[a-z]+:\/\//i.test(text) ? text : `https://${text}`;
  if (!/^https?:/i.test(full) || !URL.canParse(full))
    throw new UserError("The registry must be given as https://HOST[:PORT][/PREFIX], or with http://.");
  const { origin, pathname, username, password } = new URL(full);
  const prefix = pathname.replace(/^\/v2(?=\/|$)/, "").replace(/^\/+|\/+$/g, "");
  if (prefix !== "" && !REPOSITORY.test(prefix))
    throw new UserError(`${show(prefix)} is not a valid path in a registry: use lower case.`);
  return {
    origin,
    prefix,
    ...(username !== "" && { username: unescape(username), password: unescape(password) }),
  };
}

/** One name a line. `http://` before a name says that its registry has no TLS. */
export function parseImageList(text: string): { name: ImageName; origin: string }[] {
  return text.split(/\r\n|\r|\n/).flatMap((raw, index) => {
    const [, scheme = "https", line = ""] = /^(?:(https?):\/\/)?(.*)$/s.exec(raw.replace(/#.*/, "").trim()) ?? [];
    if (line === "") return [];
    const name = tryParseImageName(line);
    if (name === undefined) throw new UserError(`line ${index + 1}: ${show(line)} is not an image name`);
    return [{ name, origin: upstreamOrigin(name.registry, scheme) }];
  });
}

export const upstreamOrigin = (registry: string, scheme = "https"): string =>
  `${scheme}://${registry === "docker.io" ? "registry-1.docker.io" : registry}`;
