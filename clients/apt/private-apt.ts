// The real apt, in a folder of its own, so that it checks signatures and knows nothing of this machine's packages.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import { platformName } from "../../model/bundle/needs";
import {
  mirrorListOf,
  parseMirrorList,
  sourceLinesFor,
  type Target,
  urlsOf,
} from "../../model/bundle/own-repositories";
import type { Platform } from "../../model/config/offline";
import type { Sources } from "../../model/config/sources";
import { lastLines, UserError } from "../../model/errors";
import { aptLine } from "../../model/os/apt";
import { codenameOf } from "../../model/os/systems";
import { redact } from "../../model/redact";
import { collect } from "../bytes";
import { Http } from "../http";
import { readLocalFile } from "../local-files";

async function runApt(program: string, args: string[], folder?: string): Promise<string> {
  try {
    const env = { ...process.env, LC_ALL: "C", ...(folder && { APT_CONFIG: join(folder, "apt.conf") }) };
    const options = { env, cwd: folder, maxBuffer: 2 ** 28, timeout: 1800_000 };
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (error) {
    const { code, stdout = "", stderr = "" } = error as { code?: unknown; stdout?: string; stderr?: string };
    if (code === "ENOENT")
      throw new UserError(
        "Bundling packages needs apt. Run `kubestead bundle create` on Debian or Ubuntu, or in a container of one.",
      );
    throw new UserError(`apt failed:\n${redact(lastLines(stdout + stderr, 12))}`);
  }
}

async function mirrorsOf(uri: string, sources: Sources): Promise<string[]> {
  const list = mirrorListOf(uri);
  if (list === undefined) return [uri];
  if (list.startsWith("/")) return parseMirrorList(await readLocalFile(list, "apt's list of mirrors"));
  return parseMirrorList((await collect(await new Http(sources).download(list), "a list of mirrors")).toString());
}

async function ownRepositories(platform: Platform, sources: Sources): Promise<{ lines: string[]; targets: Target[] }> {
  const release = await readFile("/etc/os-release", "utf8").catch(() => "");
  const field = (key: string): string => new RegExp(`^${key}="?(\\w+)`, "m").exec(release)?.[1] ?? "?";
  const own = { id: field("ID"), codename: field("VERSION_CODENAME"), arch: process.arch.replace("x64", "amd64") };
  const format = ["--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"];
  const listing = await runApt("apt-get", ["indextargets", "--no-release-info", ...format, "Created-By: Packages"]);
  const targets: Target[] = [];
  for (const line of new Set(listing.split("\n").filter(Boolean))) {
    const [uri = "", suite = "", component = ""] = line.split(" ");
    const mirrors = targets.find((each) => each.uri === uri)?.mirrors ?? (await mirrorsOf(uri, sources));
    targets.push({ uri, suite, component, mirrors });
  }
  const keyring = `/usr/share/keyrings/${own.id}-archive-keyring.gpg`;
  const lines = sourceLinesFor(platform, own, targets, keyring);
  if (lines.length > 0 && existsSync(keyring)) return { lines, targets };
  throw new UserError(
    `This machine's apt sources do not cover ${platformName(platform)}. Name its repository and key under that platform's \`apt\`.`,
  );
}

function configuration(folder: string, platform: Platform, { caCertificate, proxy }: Sources): string {
  const place = (name: string): string => join(folder, name);
  const direct = (proxy?.noProxy ?? []).flatMap((host) =>
    ["http", "https"].map((scheme) => [`Acquire::${scheme}::Proxy::${host}`, "DIRECT"] as const),
  );
  const settings = {
    "Dir::Etc::SourceList": place("sources.list"),
    "Dir::Etc::SourceParts": place("empty"),
    "Dir::Etc::Parts": place("empty"),
    "Dir::Etc::Preferences": place("nothing"),
    "Dir::Etc::PreferencesParts": place("empty"),
    "Dir::State::Lists": place("lists"),
    "Dir::State::status": place("nothing"),
    "Dir::State::extended_states": place("extended"),
    "Dir::Cache": place("cache"),
    "Debug::NoLocking": "true",
    "APT::Architecture": platform.arch,
    "APT::Architectures::": platform.arch,
    "APT::Install-Recommends": "false",
    "APT::Cmd::Pattern-Only": "true",
    // Ubuntu holds an update back from some machines for a while, and this one is none of the site's.
    "APT::Get::Always-Include-Phased-Updates": "true",
    "APT::Sandbox::User": "root",
    "APT::Update::Error-Mode": "any",
    "Acquire::Languages": "none",
    "Acquire::Retries": "3",
    ...(caCertificate && { "Acquire::https::CaInfo": place("ca.pem") }),
    ...(proxy && { "Acquire::http::Proxy": proxy.url, "Acquire::https::Proxy": proxy.url }),
    ...Object.fromEntries(direct),
  };
  return Object.entries(settings)
    .map(([name, value]) => `${name} "${value}";\n`)
    .join("");
}

export class PrivateApt {
  private constructor(
    private readonly folder: string,
    private readonly targets: Target[],
  ) {}

  /** Fetches the platform's package lists into an empty folder. */
  static async open(folder: string, platform: Platform, sources: Sources): Promise<PrivateApt> {
    const repositories = platform.apt ?? sources.apt;
    const own = repositories.length === 0 ? await ownRepositories(platform, sources) : undefined;
    const apt = new PrivateApt(folder, own?.targets ?? []);
    for (const name of ["lists/partial", "cache/archives/partial", "empty"])
      await mkdir(join(folder, name), { recursive: true });
    const lines = own?.lines ?? [];
    for (const [index, repository] of repositories.entries()) {
      const keyFile = await apt.write(`key-${index}.asc`, `${repository.key ?? ""}\n`);
      lines.push(aptLine(repository, keyFile).replaceAll("{codename}", codenameOf(platform.os)));
    }
    await apt.write("sources.list", `${lines.join("\n")}\n`);
    await apt.write("nothing", "");
    await apt.write("ca.pem", [...rootCertificates, sources.caCertificate ?? ""].join("\n"));
    await apt.write("apt.conf", configuration(folder, platform, sources));
    await apt.run("apt-get", "-q", "update");
    return apt;
  }

  run(program: string, ...args: string[]): Promise<string> {
    return runApt(program, args, this.folder);
  }

  /** Returns its path. */
  async write(name: string, text: string): Promise<string> {
    await writeFile(join(this.folder, name), text);
    return join(this.folder, name);
  }

  urlsOf(uri: string): string[] {
    return urlsOf(uri, this.targets);
  }
}
