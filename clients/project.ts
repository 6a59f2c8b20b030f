// What a kit takes of the project and of its npm packages. It takes only what is named, so that no key goes along by chance.
import { existsSync } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { basename, dirname, join, normalize } from "node:path";
import { filesAt, type Packed } from "./archive/pack-files";
import { localPath } from "./local-files";
import { findPackage, packageFileIn, packageTree } from "./node-packages";
import type { ClusterConfig } from "../model/config/cluster";
import { readYaml, textOf } from "../model/config/yaml-file";
import { UserError } from "../model/errors";
import { filesNamedBy, isInProject, PROJECT_FILES } from "../model/kit/project-files";
import { valueAt } from "../model/objects";

const KUBESTEAD = dirname(require.resolve("kubestead/package.json"));
const NEVER_PACKED = ["node_modules", ".git", ".kubestead"];

/** In a clone of kubestead, the project is the package. Inside, it is installed as it is for everyone else. */
const isClone = async (): Promise<boolean> => (await realpath(".")) === KUBESTEAD;

export interface ProjectSpec {
  stackFile: string;
  config: ClusterConfig;
  /** More files and folders. */
  include: string[];
  /** The path of the signing key, which must stay outside. */
  signingKeyFile?: string;
}

async function programFiles(): Promise<{ paths: string[]; stackFolder: string }> {
  const project = ["Pulumi.yaml", "Pulumi.yml"].find((name) => existsSync(name));
  if (project === undefined)
    throw new UserError("--kit: there is no Pulumi.yaml here. Run this in the project's folder.");
  const { root } = readYaml(textOf(await readFile(project)));
  const main = valueAt(root, ["main"]) as string | undefined;
  const stackFolder = (valueAt(root, ["stackConfigDir"]) ?? ".") as string;
  if (await isClone()) return { paths: [project], stackFolder };
  const usual = ["package.json", "package-lock.json", "tsconfig.json", ...(main ? [] : ["index.ts", "index.js"])];
  return { paths: [project, ...(main ? [main] : []), ...usual.filter((name) => existsSync(name))], stackFolder };
}

export async function projectFiles(spec: ProjectSpec): Promise<Map<string, Packed>> {
  const { stackFile, config, include, signingKeyFile } = spec;
  const { paths, stackFolder } = await programFiles();
  const { required, optional } = filesNamedBy(config);
  const files = new Map<string, Packed>([[join(stackFolder, basename(stackFile)), { file: stackFile }]]);
  if (await isClone()) {
    files.set("program.js", { text: PROJECT_FILES["program.js"] });
    files.set("package.json", { text: '{ "private": true }\n' });
  }
  for (const path of [...paths, ...required, ...optional, ...include]) {
    if (!isInProject(path))
      throw new UserError(`--kit: ${path} is outside the project. Move it in, so that it can go along.`);
    if (!existsSync(path)) throw new UserError(`--kit: there is no ${path}.`);
    for (const [name, file] of await filesAt(path, normalize(path), NEVER_PACKED)) files.set(name, file);
  }
  const key = signingKeyFile && (await realpath(localPath(signingKeyFile)));
  for (const [name, content] of files)
    if ("file" in content && (await realpath(content.file)) === key)
      throw new UserError(`--kit: the signing key would go along, as ${name}. Keep it somewhere else.`);
  return files;
}

/** The folders of kubestead, Pulumi's SDK, the providers' SDKs and the project's own dependencies, by name. */
export async function rootPackages(plugins: string[]): Promise<Record<string, string>> {
  const project = (await isClone()) || !existsSync("package.json") ? undefined : packageFileIn(".");
  const compilers = ["typescript", "ts-node"].filter((name) => project?.devDependencies?.[name]);
  const own = [...Object.keys(project?.dependencies ?? {}), ...compilers];
  const names = [...["pulumi", ...plugins].map((name) => `@pulumi/${name}`), ...own];
  const roots: Record<string, string> = { kubestead: KUBESTEAD };
  for (const name of names.filter((each) => each !== "kubestead")) {
    const folder = findPackage(name, process.cwd()) ?? findPackage(name, KUBESTEAD);
    if (folder === undefined) throw new UserError(`--kit: this stack needs ${name}. Run: npm install ${name}`);
    roots[name] = folder;
  }
  return roots;
}

/** A clone has much that the package does not. */
function publishedParts(): string[] {
  const listed = (packageFileIn(KUBESTEAD).files ?? []).map((pattern) => pattern.replace(/\/.*/, ""));
  return [...listed, "package.json", "README.md", "LICENSE"].filter((name) => existsSync(join(KUBESTEAD, name)));
}

export async function packageFiles(roots: Record<string, string>): Promise<Map<string, Packed>> {
  const files = new Map<string, Packed>([["node_modules/.bin/kubestead", { link: "../kubestead/entry/cli.js" }]]);
  for (const [path, folder] of packageTree(roots))
    for (const part of folder === KUBESTEAD ? publishedParts() : ["."])
      for (const [name, file] of await filesAt(join(folder, part), join(path, part), NEVER_PACKED))
        files.set(name, file);
  return files;
}
