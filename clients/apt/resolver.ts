// Asks apt which packages a bundle must hold.
import type { OfferedPackage } from "../../model/bundle/apt-repository";
import type { System } from "../../model/bundle/request";
import { UserError } from "../../model/errors";
import { SECURITY_PINS } from "../../model/os/debian-patching";
import type { PrivateApt } from "./private-apt";

export interface ResolvedPackage extends OfferedPackage {
  version: string;
  architecture: string;
  digest: string;
  /** To try in this order. */
  urls: string[];
  /** The version that it updates on some machine. */
  replaces?: string;
}

export interface PackageQuery {
  /** Wanted with all that they depend on, for a system with nothing installed. */
  names: string[];
  /** Every update for these is wanted. */
  systems: System[];
  /** The digests of the mirror's files. An update among them stays on offer, for machines that join later. */
  onMirror: string[];
}

const fieldOf = (stanza: string, key: string): string => new RegExp(`^${key}: (.*)$`, "m").exec(stanza)?.[1] ?? "";
const stanzasIn = (text: string): string[] => text.split(/\n\n+/).filter((stanza) => stanza.trim() !== "");
const idOf = (stanza: string): string => `${fieldOf(stanza, "Package")}=${fieldOf(stanza, "Version")}`;
const nameOf = (id: string): string => id.slice(0, id.indexOf("="));

/** What a command would download: each URI, by `NAME=VERSION`. */
async function downloadsOf(apt: PrivateApt, ...args: string[]): Promise<Map<string, string>> {
  const listing = await apt.run("apt-get", "-qq", "--print-uris", ...args);
  const lines = [...listing.matchAll(/^'(.+)' ([^_]+)_(\S+)_\w+\.u?deb /gm)];
  return new Map(lines.map(([, uri = "", name, version = ""]) => [`${name}=${decodeURIComponent(version)}`, uri]));
}

/** All that the security suites have, as `NAME=VERSION`. */
async function securityFixes(apt: PrivateApt): Promise<Set<string>> {
  const listing = await apt.run("apt-get", "indextargets", "--format", "$(SUITE) $(FILENAME)", "Created-By: Packages");
  const fixes = new Set<string>();
  for (const [, file = ""] of listing.matchAll(/^\S*security\S* (.+)$/gm))
    for (const stanza of stanzasIn(await apt.run("/usr/lib/apt/apt-helper", "cat-file", file))) fixes.add(idOf(stanza));
  return fixes;
}

/** Both what a full upgrade and what a security upgrade would take, since an ordinary update may supersede a fix. */
async function updatesFor(apt: PrivateApt, { platform, packages }: System): Promise<string[]> {
  const stanzas = Object.entries(packages).map(
    ([name, version]) =>
      `Package: ${name}\nStatus: install ok installed\nArchitecture: ${platform.replace(/.*\//, "")}\nVersion: ${version}\n`,
  );
  const status = ["-o", `Dir::State::status=${await apt.write("status", stanzas.join("\n"))}`];
  const pins = ["-o", `Dir::Etc::Preferences=${await apt.write("pins", SECURITY_PINS)}`];
  // apt tells that a file has changed by its size and its time in seconds.
  const uncached = ["-o", "Dir::Cache::pkgcache="];
  const all = await downloadsOf(apt, ...status, ...uncached, "dist-upgrade");
  const fixes = await downloadsOf(apt, ...status, ...uncached, ...pins, "dist-upgrade");
  // Those stanzas have no dependencies, so apt takes the repository's for another build of the same version.
  return [...all.keys(), ...fixes.keys()].filter((id) => id !== `${nameOf(id)}=${packages[nameOf(id)]}`);
}

/** `unknown` are the installed packages that no repository has. */
export async function resolvePackages(
  apt: PrivateApt,
  query: PackageQuery,
): Promise<{ packages: ResolvedPackage[]; unknown: string[] }> {
  const wanted = new Set((await downloadsOf(apt, "install", ...query.names)).keys());
  const needed = new Set([...wanted].map(nameOf));
  const fixes = await securityFixes(apt);
  // Nothing says what the machines have, so any fix may be one that they lack.
  if (query.systems.length === 0) for (const id of fixes) if (needed.has(nameOf(id))) wanted.add(id);

  const replaced = new Map<string, string | undefined>();
  for (const system of query.systems) {
    for (const id of await updatesFor(apt, system)) {
      wanted.add(id);
      replaced.set(id, replaced.get(id) ?? system.packages[nameOf(id)]);
    }
  }
  const installed = new Set(query.systems.flatMap(({ packages }) => Object.keys(packages)));
  const shown = stanzasIn(await apt.run("apt-cache", "show", ...new Set([...[...wanted].map(nameOf), ...installed])));
  const digestIn = (stanza: string): string => `sha256:${fieldOf(stanza, "SHA256")}`;
  const onMirror = new Set(query.onMirror);
  for (const stanza of shown)
    if (installed.has(fieldOf(stanza, "Package")) && onMirror.has(digestIn(stanza))) wanted.add(idOf(stanza));

  const stanzas = new Map(shown.toReversed().map((stanza) => [idOf(stanza), stanza]));
  const packages = [...(await downloadsOf(apt, "download", ...wanted))].map(([id, uri]): ResolvedPackage => {
    const stanza = stanzas.get(id) ?? "";
    if (fieldOf(stanza, "SHA256") === "") throw new UserError(`The repository gives no SHA-256 for ${id}.`);
    const name = nameOf(id);
    const version = fieldOf(stanza, "Version");
    const architecture = fieldOf(stanza, "Architecture");
    return {
      name,
      version,
      architecture,
      fileName: `${name}_${version.replace(":", "-")}_${architecture}.deb`,
      digest: digestIn(stanza),
      urls: apt.urlsOf(uri),
      stanza: stanza.replace(/^Filename: .*\n?/m, "").trim(),
      isSecurityFix: fixes.has(id),
      replaces: replaced.get(id),
    };
  });
  const known = new Set([...stanzas.keys()].map(nameOf));
  return { packages, unknown: [...installed].filter((name) => !known.has(name)) };
}
