import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { UserError } from "../model/errors";
import { PROJECT_FILES } from "../model/kit/project-files";
import { GITIGNORE, packageFile, peersNeededBy } from "../model/new-project";
import { inFile, readUserFile } from "./user-file";

const PACKAGE = dirname(require.resolve("kubestead/package.json"));
const WORKFLOWS = [
  ".github/actions/setup/action.yml",
  ".github/workflows/apply.yml",
  ".github/workflows/drift.yml",
  ".github/workflows/preview.yml",
];

interface Options {
  stack: string;
  workflows?: boolean;
  package?: string;
}

const readOwn = (...path: string[]): Promise<string> => readFile(join(PACKAGE, ...path), "utf8");

async function stackFileFor(target: string, stack: string, file: string): Promise<string> {
  // `pulumi stack init` leaves a file with the stack's encryption settings, which must stay.
  const present = existsSync(file) ? await inFile(file, () => readUserFile(file)) : "";
  if (/^["']?config\b/m.test(present)) throw new UserError(`${file} has settings already. Choose another --stack.`);
  const folder = join("examples", target === "openstack" ? "nova" : target);
  const [example = ""] = await readdir(join(PACKAGE, folder));
  const schema = PACKAGE === process.cwd() ? "./stack.schema.json" : "./node_modules/kubestead/stack.schema.json";
  const text = (await readOwn(folder, example))
    .replace(/^(#.*\n)*/, `# yaml-language-server: $schema=${schema}\n`)
    .replace(/(?<=^ {4}name: ).*/m, JSON.stringify(stack));
  return text + present.replace(/^(---|\{\})\s*$/gm, "");
}

function isInstalled(name: string): boolean {
  return existsSync(join("node_modules", name)) || (name === "kubestead" && PACKAGE === process.cwd());
}

/** Only the stack file is ever written over, and only while it has no settings. */
export async function init(target: string, options: Options): Promise<void> {
  const { stack, workflows = false, package: source = `file:${PACKAGE}` } = options;
  if (!/^[a-z\d]([a-z\d-]{0,30}[a-z\d])?$/.test(stack))
    throw new UserError(
      "--stack: use up to 32 lower-case letters, digits and inner hyphens. It names the cluster too.",
    );
  const file = `Pulumi.${stack}.yaml`;
  const stackFile = await stackFileFor(target, stack, file);
  const own = JSON.parse(await readOwn("package.json")) as { peerDependencies: Record<string, string> };
  const peers = peersNeededBy(stackFile, workflows);

  const others: Record<string, string> = {
    ...(Object.keys(PROJECT_FILES).some((name) => existsSync(name)) ? {} : PROJECT_FILES),
    "package.json": packageFile(source, peers, own.peerDependencies),
    ".gitignore": GITIGNORE,
  };
  for (const name of workflows ? WORKFLOWS : []) others[name] = await readOwn(name);
  const files = {
    [file]: stackFile,
    ...Object.fromEntries(Object.entries(others).filter(([name]) => !existsSync(name))),
  };
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(name), { recursive: true });
    await writeFile(name, content);
  }

  const missing = "package.json" in files ? [] : peers.filter((name) => !isInstalled(name));
  const needsInstall = missing.length > 0 || !isInstalled("kubestead");
  const steps = [
    ...(needsInstall ? [["npm install", ...missing].join(" ")] : []),
    `pulumi stack select --create ${stack}`,
    "npx kubestead doctor",
    "pulumi up",
  ];
  console.log(`Wrote ${Object.keys(files).join(", ")}. Put in your own values, then run:\n  ${steps.join("\n  ")}`);
}
