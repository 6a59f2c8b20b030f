import { createPrivateKey, type KeyObject } from "node:crypto";
import { basename } from "node:path";
import { localPath, readLocalFile } from "../clients/local-files";
import { installedCharts } from "../model/bundle/charts";
import { distributionOfRelease } from "../model/bundle/k3s";
import { parseRequest, type SiteRequest, whyNotFor } from "../model/bundle/request";
import { UserError } from "../model/errors";
import { allowedSigner } from "../model/kit/ssh-signature";
import { insideCommands } from "../model/kit/up-script";
import type { Layout } from "../model/layout/layout";
import { needsOf } from "../model/layout/offline";
import { pluginsOf } from "../model/layout/plugins";
import { redact } from "../model/redact";
import { whyNoPath } from "../model/releases/path";
import type { Architecture } from "../model/releases/tools";
import { isSize, toBytes } from "../model/sizes";
import { kubernetesIn } from "../model/versions";
import { type BundleSpec, createBundle } from "../operations/bundle/create";
import { OWN_ARCHITECTURE } from "../operations/bundle/fetch-files";
import { Kit } from "../operations/bundle/kit";
import { notOffline } from "./bundle";
import { loadLayout, stackNameOf } from "./stack-file";
import { inFile, readLargeUserFile } from "./user-file";

const MAX_REQUEST_MIB = 64;

interface CreateOptions extends Partial<Record<"output" | "sign" | "split" | "base" | "from" | "request", string>> {
  full?: boolean;
  kit?: boolean;
  arch?: Architecture;
  include?: string[];
}

const say = (text: string): void => console.error(redact(text));

async function signingKeyIn(file: string): Promise<KeyObject> {
  const text = await readLocalFile(file, "--sign");
  try {
    return createPrivateKey(text);
  } catch {
    throw new UserError(
      `${file} is not an unencrypted PEM private key. Make one with \`openssl genpkey -algorithm ed25519\`.`,
    );
  }
}

/** Rounded down for decimal units, so that a part fits the medium. */
function partBytesOf(size: string): number {
  if (!isSize(size)) throw new UserError("--split needs a size with a unit, such as 4G or 700Mi.");
  return /i/i.test(size) ? toBytes(size) : Math.max(toBytes(size) - 2 ** 20, 2 ** 19);
}

function startOfPath(from: string, to: string): string {
  if (!/^v?1\.\d+(\.\d+(\+k3s\d+)?)?$/.test(from))
    throw new UserError("--from needs a version of Kubernetes, such as 1.34.3.");
  const obstacle = whyNoPath(distributionOfRelease(to), from, to);
  if (obstacle !== undefined) throw new UserError(`--from: ${obstacle}`);
  return from;
}

function requestIn(file: string, stackFile: string, { config }: Layout): Promise<SiteRequest> {
  return inFile(file, async () => {
    const request = parseRequest(await readLargeUserFile(file, MAX_REQUEST_MIB));
    const platforms = Object.keys(needsOf(config)?.packages ?? {});
    const wanted = { stack: stackNameOf(stackFile), cluster: config.name, platforms };
    const misfit = whyNotFor(request, { ...wanted, platforms: platforms.length > 0 ? platforms : undefined });
    if (misfit !== undefined) throw new UserError(`${misfit}.`);
    return request;
  });
}

async function specFor(stackFile: string, layout: Layout, options: CreateOptions): Promise<BundleSpec> {
  const { output, sign, split, base, from, request, full } = options;
  const { offline, kubernetes, k3s, sources } = layout.config;
  const needs = needsOf(layout.config);
  if (offline === undefined || needs === undefined) throw notOffline(stackFile);
  const isEncrypted = (value: unknown): boolean => JSON.stringify(value ?? "").includes("secret.invalid");
  if (isEncrypted([{ ...sources, proxy: undefined }, offline.platforms, k3s?.releases, k3s?.installer])) {
    throw new UserError(
      `${stackFile}: a URL under \`sources\` is encrypted, and only Pulumi can read it. Use a copy of the file with that URL in plain text.`,
    );
  }
  return {
    file: output ?? offline.bundle,
    needs,
    kubernetes,
    k3s,
    offline,
    charts: installedCharts(layout.config),
    base,
    request: request === undefined ? undefined : await requestIn(request, stackFile, layout),
    isFull: full,
    from: from === undefined ? undefined : startOfPath(from, needs.version),
    // An encrypted proxy gives way to the one in the environment.
    sources: { ...sources, proxy: isEncrypted(sources.proxy) ? undefined : sources.proxy },
    checksums: Object.fromEntries(
      layout.backend === "libvirt" ? layout.nodes.map(({ image }) => [image.source, image.checksum]) : [],
    ),
    signingKey: sign === undefined ? undefined : await signingKeyIn(sign),
    partBytes: split === undefined ? undefined : partBytesOf(split),
  };
}

function gatherKit(stackFile: string, layout: Layout, spec: BundleSpec, options: CreateOptions): Promise<Kit> {
  const { offline, sources, signingKey, partBytes } = spec;
  const stack = stackNameOf(stackFile);
  if (stack === undefined) throw new UserError("--kit: the stack file's name must be Pulumi.STACK.yaml.");
  if (localPath(spec.file) !== localPath(offline.bundle))
    throw new UserError("--kit: the stack file goes along, so name the bundle in its offline.bundle, and not with -o.");
  const kit = {
    stackFile,
    stack,
    config: layout.config,
    include: options.include ?? [],
    bundle: offline.bundle,
    kubernetes: kubernetesIn(spec.needs.version),
    sources,
    architecture: options.arch ?? OWN_ARCHITECTURE,
    plugins: pluginsOf(layout),
    hasCharts: spec.charts.length + offline.charts.length > 0,
    signingKeyFile: options.sign,
    signingKey,
    partBytes,
  };
  return Kit.gather(kit, say);
}

function instructions(parts: string[], key: KeyObject | undefined): string {
  const names = parts.map((part) => basename(part));
  const commands = insideCommands(names, key?.asymmetricKeyType).map((command) => `  ${command}`);
  const trust =
    key?.asymmetricKeyType === "ed25519"
      ? [
          "The file `signers` must reach the site by another way than the kit. It has this line:",
          `  ${allowedSigner(key)}`,
        ]
      : [];
  return ["Inside, run:", ...commands, ...trust].join("\n");
}

export async function create(stackFile: string, options: CreateOptions): Promise<void> {
  if (!options.kit && (options.arch ?? options.include) !== undefined)
    throw new UserError("--arch and --include are for a kit. Add --kit.");
  const layout = await loadLayout(stackFile);
  const spec = await specFor(stackFile, layout, options);
  const kit = options.kit ? await gatherKit(stackFile, layout, spec, options) : undefined;
  const written = await createBundle(spec, say);
  if (kit === undefined) return console.log(written.join("\n"));
  say("writing the kit");
  const parts = await kit.write();
  console.log(parts.join("\n"));
  console.error(instructions(parts, spec.signingKey));
}
