// The real apt, in a folder of its own and with nothing installed, so that it checks signatures and picks the whole closure.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import { CODENAMES, platformName } from "../model/bundle/needs";
import type { Platform } from "../model/config/offline";
import type { Sources } from "../model/config/sources";
import { lastLines, UserError } from "../model/errors";
import { redact } from "../model/redact";
import { aptLine } from "../model/scripts/apt";

export interface ResolvedPackage {
  url: string;
  fileName: string;
  digest: string;
  size: number;
  /** Its entry for a Packages file, without the `Filename`. */
  stanza: string;
}

async function apt(program: string, args: string[], config?: string): Promise<string> {
  try {
    const env = { ...process.env, LC_ALL: "C", ...(config && { APT_CONFIG: config }) };
    return (await promisify(execFile)(program, args, { env, maxBuffer: 2 ** 28, timeout: 1800_000 })).stdout;
  } catch (error) {
    const { code, stdout = "", stderr = "" } = error as { code?: unknown; stdout?: string; stderr?: string };
    if (code === "ENOENT")
      throw new UserError(
        "Bundling packages needs apt. Run `kubestead bundle create` on Debian or Ubuntu, or in a container of one.",
      );
    throw new UserError(`apt failed:\n${redact(lastLines(stdout + stderr, 12))}`);
  }
}

/** This machine's own repositories, with the platform's release in place of its own. */
async function ownRepositories(platform: Platform): Promise<string[]> {
  const release = await readFile("/etc/os-release", "utf8").catch(() => "");
  const [id = "", codename = "?"] = ["ID", "VERSION_CODENAME"].map(
    (key) => new RegExp(`^${key}="?(\\w+)`, "m").exec(release)?.[1],
  );
  const targets = await apt("apt-get", [
    "indextargets",
    "--no-release-info",
    "--format",
    "$(REPO_URI) $(RELEASE) $(COMPONENT)",
    "Created-By: Packages",
  ]);
  const keyring = `/usr/share/keyrings/${id}-archive-keyring.gpg`;
  const wanted = new RegExp(
    `^(\\S+/${id}(?:-security|-ports)?/?) ${codename}(|-updates|-security) (main|universe)$`,
    "gm",
  );
  const lines = [...targets.matchAll(wanted)].map(
    ([, url, pocket, component]) => `deb [signed-by=${keyring}] ${url} ${CODENAMES[platform.os]}${pocket} ${component}`,
  );
  if (lines.length > 0 && platform.os.startsWith(`${id}-`) && existsSync(keyring)) return [...new Set(lines)];
  throw new UserError(
    `This machine's apt sources do not cover ${platformName(platform)}. Name its repository and key under that platform's \`apt\`.`,
  );
}

async function configure(folder: string, platform: Platform, sources: Sources): Promise<string> {
  const place = (name: string): string => join(folder, name);
  for (const name of ["lists/partial", "cache/archives/partial", "empty"])
    await mkdir(place(name), { recursive: true });
  const repositories = platform.apt ?? sources.apt;
  for (const [index, { key }] of repositories.entries()) await writeFile(place(`key-${index}.asc`), `${key ?? ""}\n`);
  const named = repositories.map((each, index) =>
    aptLine(each, place(`key-${index}.asc`)).replaceAll("{codename}", CODENAMES[platform.os]),
  );
  await writeFile(
    place("sources.list"),
    `${(named.length > 0 ? named : await ownRepositories(platform)).join("\n")}\n`,
  );
  await writeFile(place("status"), "");
  await writeFile(place("ca.pem"), [...rootCertificates, sources.caCertificate ?? ""].join("\n"));
  const settings = {
    ...{
      "Dir::Etc::SourceList": place("sources.list"),
      "Dir::State::Lists": place("lists"),
      "Dir::State::status": place("status"),
    },
    ...{
      "Dir::Etc::SourceParts": place("empty"),
      "Dir::Etc::Parts": place("empty"),
      "Dir::Etc::PreferencesParts": place("empty"),
    },
    ...{ "Dir::State::extended_states": place("extended"), "Dir::Cache": place("cache"), "Debug::NoLocking": "true" },
    ...{
      "APT::Architecture": platform.arch,
      "APT::Architectures::": platform.arch,
      "APT::Install-Recommends": "false",
      "APT::Sandbox::User": "root",
    },
    ...{ "Acquire::Languages": "none", "Acquire::Retries": "3", "APT::Update::Error-Mode": "any" },
    ...(sources.caCertificate && { "Acquire::https::CaInfo": place("ca.pem") }),
    ...(sources.proxy && { "Acquire::http::Proxy": sources.proxy.url, "Acquire::https::Proxy": sources.proxy.url }),
    ...Object.fromEntries(
      (sources.proxy?.noProxy ?? []).flatMap((host) =>
        ["http", "https"].map((scheme) => [`Acquire::${scheme}::Proxy::${host}`, "DIRECT"] as const),
      ),
    ),
  };
  await writeFile(
    place("apt.conf"),
    Object.entries(settings)
      .map(([name, value]) => `${name} "${value}";\n`)
      .join(""),
  );
  return place("apt.conf");
}

/** The packages and all that they depend on, for a system of that platform with nothing installed. */
export async function resolvePackages(
  folder: string,
  platform: Platform,
  names: string[],
  sources: Sources,
): Promise<ResolvedPackage[]> {
  const config = await configure(folder, platform, sources);
  await apt("apt-get", ["-q", "update"], config);
  const listing = await apt(
    "apt-get",
    ["-qq", "--print-uris", "-o", "APT::Cmd::Pattern-Only=true", "install", ...names],
    config,
  );
  const wanted = [...listing.matchAll(/^'(.+)' ([^_]+)_(\S+)_(\w+)\.deb /gm)].map(
    ([, url = "", name = "", version = "", arch = ""]) => ({ url, name, version: decodeURIComponent(version), arch }),
  );
  const stanzas = (
    await apt("apt-cache", ["show", ...wanted.map(({ name, version }) => `${name}=${version}`)], config)
  ).split(/\n\n+/);

  return wanted.map(({ url, name, version, arch }) => {
    const stanza = stanzas.find((each) => each.split("\n").includes(`Package: ${name}`)) ?? "";
    const field = (key: string): string => new RegExp(`^${key}: (.*)$`, "m").exec(stanza)?.[1] ?? "";
    if (field("SHA256") === "") throw new UserError(`The repository gives no SHA-256 for ${name}.`);
    const fileName = `${name}_${version.replace(":", "-")}_${arch}.deb`;
    return {
      url,
      fileName,
      digest: `sha256:${field("SHA256")}`,
      size: Number(field("Size")),
      stanza: stanza.replace(/^Filename: .*\n/m, "").trim(),
    };
  });
}
