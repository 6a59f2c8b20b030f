import { writeFile } from "node:fs/promises";
import { Bundle } from "../clients/archive/bundle";
import { readLocalFile } from "../clients/local-files";
import { baseInventory, type Change, changesSince, inventoryOf } from "../model/bundle/inventory";
import { isDeltaOnMirror } from "../model/bundle/manifest";
import { cycloneDx } from "../model/bundle/sbom";
import { bulleted, UserError } from "../model/errors";
import { needsOf } from "../model/layout/offline";
import { hexOf } from "../model/oci/manifest";
import { formatSize } from "../model/sizes";
import { missingFromBundle } from "../operations/bundle/check";
import { describeSite } from "../operations/bundle/request";
import { airGapOf, type ClusterChoice, loadDeployment } from "./deployed";
import { loadLayout } from "./stack-file";
import { table } from "./table";

export const notOffline = (file: string): UserError =>
  new UserError(
    `${file} has no \`offline\`. Add one that names the bundle, the hosts' platforms and the mirror; see docs/air-gap.md.`,
  );

export async function request({ output, ...choice }: ClusterChoice & { output?: string }): Promise<void> {
  const deployment = await loadDeployment(choice);
  const found = await describeSite(deployment, airGapOf(deployment), console.error);
  const file = output ?? `${deployment.name}.request.json`;
  // Each item of the mirror's contents on a line of its own.
  const text = JSON.stringify(found, null, 1).replace(/\{\n +"kind"[^{}]+\}/g, (item) => item.replace(/\n +/g, " "));
  await writeFile(file, `${text}\n`);
  console.log(file);
}

const rowOf = ({ kind, name, platform = "", from = "-", to = "-", isSecurityFix }: Change): string[] => [
  kind,
  name,
  platform,
  from,
  to,
  isSecurityFix ? "security" : "",
];

export async function diff(first: string, second: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const { manifest } = await Bundle.peek(second ?? first);
  const before = second === undefined ? baseInventory(manifest) : inventoryOf((await Bundle.peek(first)).manifest);
  if (before === undefined) throw new UserError(`${first} is no delta. Name the older bundle before it.`);
  const changes = changesSince(before, manifest);
  if (json) console.log(JSON.stringify(changes, null, 2));
  else if (changes.length === 0) console.log("Nothing changes.");
  else console.log(table([["KIND", "NAME", "FOR", "FROM", "TO", "FIXES"], ...changes.map(rowOf)]).join("\n"));
}

export async function sbom(file: string): Promise<void> {
  const { id, manifest } = await Bundle.peek(file);
  console.log(JSON.stringify(cycloneDx(id, manifest), null, 2));
}

export async function list(file: string, { json }: { json?: boolean }): Promise<void> {
  const { id, manifest, isSigned, ownBlobs } = await Bundle.peek(file);
  if (json) return console.log(JSON.stringify({ id, signed: isSigned, ...manifest }, null, 2));
  const { created, base, kubernetes, images, charts, packages, files, blobs } = manifest;
  const size = formatSize(ownBlobs.reduce((sum, digest) => sum + (blobs[digest] ?? 0), 0));
  const where = isDeltaOnMirror(manifest) ? ` as the mirror of ${manifest.request?.stack} has it` : "";
  const delta = base === undefined ? "" : `, a delta on ${hexOf(base).slice(0, 12)}${where}`;
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ["", title, ...lines.sort().map((line) => `  ${line}`)];
  const lines = [
    `Bundle ${hexOf(id).slice(0, 12)}: Kubernetes ${kubernetes.version}, ${size}, ${isSigned ? "signed" : "not signed"}, made ${created}${delta}`,
    ...section("For an upgrade to go through", kubernetes.stops ?? []),
    ...section(
      "Images",
      images.map(({ name, architectures }) => `${name} (${architectures.join(", ") || "an attachment"})`),
    ),
    ...section(
      "Charts",
      charts.map(({ name, version }) => `${name} ${version}`),
    ),
    ...section(
      "Packages, with all that they depend on",
      Object.entries(packages).map(([platform, names]) => `${platform}: ${names.join(", ")}`),
    ),
    ...section(
      "Files",
      Object.keys(files).filter((path) => !/^(apt|rpm)\/|\.sha256(sum)?$/.test(path)),
    ),
  ];
  console.log(lines.join("\n"));
}

const SIGNATURES = {
  good: "its signature is good",
  unchecked: "its signature was not checked: give --key",
  none: "it is not signed",
};

/** A bundle with a bad signature does not open. */
function signatureOf({ isSigned }: Bundle, publicKey: string | undefined): keyof typeof SIGNATURES {
  if (publicKey !== undefined) return "good";
  return isSigned ? "unchecked" : "none";
}

export async function verify(
  file: string,
  { key, base, stack, json }: { key?: string; base?: string[]; stack?: string; json?: boolean },
): Promise<void> {
  const config = stack === undefined ? undefined : (await loadLayout(stack)).config;
  const needs = config && needsOf(config);
  if (stack !== undefined && needs === undefined) throw notOffline(stack);
  const publicKey = key === undefined ? config?.offline?.publicKey : await readLocalFile(key, "--key");
  const bundle = await Bundle.open({ bundle: file, bases: base ?? config?.offline?.bases, publicKey });

  const problems = [
    ...(await bundle.damage()),
    ...(needs ? await missingFromBundle(bundle.manifest, needs) : []).map((what) => `it lacks ${what}`),
  ];
  const blobs = bundle.readableBlobs.length;
  const signature = signatureOf(bundle, publicKey);
  if (json) console.log(JSON.stringify({ blobs, signature, problems }, null, 2));
  if (problems.length > 0) throw new UserError(`${file} cannot be used:\n${bulleted(problems)}`);
  if (!json) console.log(`${file} is whole (${blobs} blobs), and ${SIGNATURES[signature]}.`);
}
