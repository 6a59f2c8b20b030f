// The real dnf, in a folder of its own, makes the repository that a bundle holds for one platform.
import { execFile } from "node:child_process";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import { platformName } from "../../model/bundle/needs";
import type { System } from "../../model/bundle/request";
import { type SecurityFix, updateinfoXml } from "../../model/bundle/updateinfo";
import type { Platform } from "../../model/config/offline";
import type { Sources } from "../../model/config/sources";
import { lastLines, UserError } from "../../model/errors";
import { majorOf } from "../../model/os/systems";
import { redact } from "../../model/redact";
import { proxyVariables } from "../../model/render/host-files";
import { RESOLVER_PROGRAM } from "./program";

const ARCHITECTURES = { amd64: "x86_64", arm64: "aarch64" };
const OWN_KEYS = "/etc/pki/rpm-gpg";
const NOT_INSTALLED =
  "Bundling RPM packages needs dnf 4 and createrepo_c. On Debian and Ubuntu, install python3-dnf, rpm and createrepo-c.";

interface Query {
  release: string;
  arch: string;
  /** This machine's own, if there are none. */
  repositories: { url: string; keys: string[]; trusted: boolean }[];
  /** dnf's own settings. */
  options: Record<string, string>;
  names: string[];
  systems: System["packages"][];
  /** The digests of the mirror's files. An update among them stays on offer, for machines that join later. */
  onMirror: string[];
}

export interface RpmPackage {
  name: string;
  version: string;
  architecture: string;
  file: string;
  isSecurityFix: boolean;
  replaces?: string;
  fix?: SecurityFix;
}

interface Answer {
  packages: RpmPackage[];
  /** The installed packages that no repository has. */
  unknown: string[];
}

async function runIn(folder: string, [program = "", ...args]: string[], variables = {}): Promise<void> {
  try {
    const env = { ...process.env, ...variables, LC_ALL: "C.UTF-8" };
    await promisify(execFile)(program, args, { env, cwd: folder, maxBuffer: 2 ** 28, timeout: 7200_000 });
  } catch (error) {
    const { code, stderr = "" } = error as { code?: unknown; stderr?: string };
    if (code === "ENOENT" || stderr.includes("ModuleNotFoundError")) throw new UserError(NOT_INSTALLED);
    throw new UserError(`${program.endsWith("python3") ? "dnf" : program} failed:\n${redact(lastLines(stderr, 12))}`);
  }
}

async function isOwnSystem({ os }: Platform): Promise<boolean> {
  const release = await readFile("/etc/os-release", "utf8").catch(() => "");
  const field = (key: string): string => new RegExp(`^${key}="?(\\w+)`, "m").exec(release)?.[1] ?? "";
  return os === `${field("ID")}-${field("VERSION_ID")}`;
}

async function repositoriesFor(folder: string, platform: Platform, sources: Sources): Promise<Query["repositories"]> {
  const given = platform.rpm ?? sources.rpm ?? [];
  if (given.length === 0 && !(await isOwnSystem(platform)))
    throw new UserError(
      `This machine's repositories do not cover ${platformName(platform)}. Name its repositories and their key under that platform's \`rpm\`.`,
    );
  const ownKeys = (await readdir(OWN_KEYS).catch(() => [])).filter((name) => name.startsWith("RPM-GPG-KEY-"));
  return Promise.all(
    given.map(async ({ url, key, trusted = false }, index) => {
      const keyFile = join(folder, `key-${index}.asc`);
      await writeFile(keyFile, `${key ?? ""}\n`);
      const files = key === undefined ? ownKeys.map((name) => join(OWN_KEYS, name)) : [keyFile];
      return { url, trusted, keys: files.map((file) => `file://${file}`) };
    }),
  );
}

/** `repository` is a folder below `folder`. The `lists` and each package's `file` are paths in there. */
export async function buildRpmRepository(
  folder: string,
  platform: Platform,
  sources: Sources,
  wanted: { names: string[]; systems: System[]; onMirror: string[] },
): Promise<Answer & { repository: string; lists: string[] }> {
  const authorities = join(folder, "ca.pem");
  await writeFile(authorities, [...rootCertificates, sources.caCertificate ?? ""].join("\n"));
  const query: Query = {
    release: String(majorOf(platform.os)),
    arch: ARCHITECTURES[platform.arch],
    repositories: await repositoriesFor(folder, platform, sources),
    options: sources.caCertificate === undefined ? {} : { sslcacert: authorities },
    names: wanted.names,
    systems: wanted.systems.map(({ packages }) => packages),
    onMirror: wanted.onMirror,
  };
  await writeFile(join(folder, "query.json"), JSON.stringify(query), { mode: 0o600 });
  // Only the system's own Python has dnf's library.
  await runIn(folder, ["/usr/bin/python3", "-c", RESOLVER_PROGRAM], proxyVariables({ sources, internal: [] }));
  const answer = JSON.parse(await readFile(join(folder, "answer.json"), "utf8")) as Answer;

  const repository = join(folder, "repository");
  await mkdir(repository);
  for (const each of answer.packages) {
    const name = `${each.name}-${each.version}.${each.architecture}.rpm`.replace(/[^\w.+~-]/g, "_");
    await rename(each.file, join(repository, name));
    each.file = name;
  }
  await writeFile(join(folder, "updateinfo.xml"), updateinfoXml(answer.packages.flatMap(({ fix }) => fix ?? [])));
  await runIn(folder, ["createrepo_c", "--quiet", "--no-database", repository]);
  await runIn(folder, ["modifyrepo_c", "updateinfo.xml", join(repository, "repodata")]);
  const lists = (await readdir(join(repository, "repodata"))).map((name) => `repodata/${name}`);
  return { ...answer, repository, lists };
}
