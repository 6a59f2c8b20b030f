import { hostAndPort } from "../addresses";
import type { Service } from "../config/offline";
import type { Sources } from "../config/sources";
import { mapValues } from "../objects";
import { digestOf } from "../oci/manifest";
import { parseRegistryUrl, registryFolder } from "../oci/reference";
import { osFamilyOf } from "../os/systems";
import { RELEASE_FOLDERS } from "./needs";

export const MIRROR_USERS = { pull: "node", push: "admin" };

export interface MirrorCredentials {
  caCertificate: string;
  certificate: string;
  key: string;
  /** Nodes get only this one, so that none can change an image. */
  pullPassword: string;
  pushPassword: string;
}

/** Tells one site's mirror from another's, even where all names are the same. */
export const siteOf = ({ caCertificate }: Pick<MirrorCredentials, "caCertificate">): string => digestOf(caCertificate);

export interface MirrorSpec {
  address: string;
  port: number;
  services: Service[];
}

export interface SiteRegistry {
  url: string;
  caCertificate?: string;
}

export const mirrorUrl = ({ address, port }: MirrorSpec, login = ""): string =>
  `https://${login && `${login}@`}${hostAndPort(address, port)}`;

const joinCertificates = (...certificates: (string | undefined)[]): string | undefined =>
  certificates.filter(Boolean).join("\n") || undefined;

function throughRegistry(url: string, upstreams: string[]): Sources["registries"] {
  const { origin, prefix, username, password = "" } = parseRegistryUrl(url);
  const login = username === undefined ? "" : `${encodeURIComponent(username)}:${encodeURIComponent(password)}@`;
  const base = [origin.replace("://", `://${login}`), prefix].filter(Boolean).join("/");
  // docker.io always, so that an image pushed later under a short name is found.
  return Object.fromEntries([...upstreams, "docker.io"].map((host) => [host, `${base}/${registryFolder(host)}`]));
}

/** The nodes' sources: the mirror for what it serves, and the stack's own for the rest. */
export function offlineSources(
  own: Sources,
  upstreams: string[],
  mirror: (MirrorSpec & Pick<MirrorCredentials, "caCertificate" | "pullPassword">) | undefined,
  site: SiteRegistry | undefined,
  platforms: string[] = [],
): Sources {
  const { node, pulumi, plugins, helm, ...ofNodes } = own;
  const sources = {
    ...ofNodes,
    caCertificate: joinCertificates(own.caCertificate, site?.caCertificate, mirror?.caCertificate.trim()),
  };
  if (site !== undefined) sources.registries = throughRegistry(site.url, upstreams);
  if (mirror === undefined) return sources;

  const { address, services } = mirror;
  const files = `${mirrorUrl(mirror)}/files`;
  if (services.includes("registry"))
    sources.registries = throughRegistry(mirrorUrl(mirror, `${MIRROR_USERS.pull}:${mirror.pullPassword}`), upstreams);
  if (services.includes("files"))
    Object.assign(
      sources,
      mapValues(RELEASE_FOLDERS, (folder) => `${files}/${folder}`),
    );
  // Its packages were verified on the way into the bundle and again on the way out, and TLS covers the rest.
  if (services.includes("apt"))
    sources.apt = [{ url: `${files}/apt/{codename}`, suite: "./", components: [], trusted: true }];
  if (services.includes("apt"))
    sources.rpm = platforms.some((platform) => osFamilyOf(platform) === "rhel")
      ? [{ url: `${files}/rpm/{platform}`, trusted: true }]
      : undefined;
  if (services.includes("ntp")) sources.ntp = [address];
  if (services.includes("dns")) sources.dns = [address];
  // A proxy in the stack file is for making the bundle, unless something is left that it must carry.
  const selfContained =
    services.includes("files") && services.includes("apt") && (site !== undefined || services.includes("registry"));
  sources.proxy =
    selfContained || own.proxy === undefined ? undefined : { ...own.proxy, noProxy: [...own.proxy.noProxy, address] };
  return sources;
}
