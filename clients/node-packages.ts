// Finds the npm packages that some others need, wherever npm, pnpm or a link has put them.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { UserError } from "../model/errors";

export interface PackageFile {
  name?: string;
  version: string;
  files?: string[];
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
  pulumi?: { version?: string };
}

export const packageFileIn = (folder: string): PackageFile =>
  JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as PackageFile;

/** Its real folder, as Node would find it from another. */
export function findPackage(name: string, from: string): string | undefined {
  const candidate = join(from, "node_modules", name);
  if (existsSync(join(candidate, "package.json"))) return realpathSync(candidate);
  return dirname(from) === from ? undefined : findPackage(name, dirname(from));
}

function dependenciesOf(folder: string): [string, string][] {
  const { name: own, dependencies, optionalDependencies = {}, ...peers } = packageFileIn(folder);
  const requiredPeers = Object.keys(peers.peerDependencies ?? {}).filter(
    (name) => !peers.peerDependenciesMeta?.[name]?.optional,
  );
  return [...Object.keys({ ...dependencies, ...optionalDependencies }), ...requiredPeers].flatMap((name) => {
    const found = findPackage(name, folder);
    if (found !== undefined) return [[name, found] as [string, string]];
    if (name in optionalDependencies || requiredPeers.includes(name)) return [];
    throw new UserError(`The package ${name}, which ${own} needs, is not installed. Run \`npm install\`.`);
  });
}

/** Lays the packages out anew, with all that they depend on. It takes folders by name, and gives them by their new paths. */
export function packageTree(roots: Record<string, string>): Map<string, string> {
  const tree = new Map(Object.entries(roots).map(([name, folder]) => [`node_modules/${name}`, folder]));
  function visibleFrom(path: string, name: string): string | undefined {
    const found = tree.get(join(path, "node_modules", name));
    return found ?? (path === "." ? undefined : visibleFrom(dirname(path), name));
  }
  // A Map is iterated in the order of insertion, and so through what is added meanwhile.
  for (const [path, folder] of tree) {
    for (const [name, wanted] of dependenciesOf(folder)) {
      const visible = visibleFrom(path, name);
      if (visible !== wanted) tree.set(join(visible === undefined ? "." : path, "node_modules", name), wanted);
    }
  }
  return tree;
}
