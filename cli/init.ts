import { existsSync } from "node:fs";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { UserError } from "../model/errors";
import { PROJECT_FILES } from "../model/kit/project-files";
import { inFile, readUserFile } from "./user-file";

const PACKAGE = dirname(require.resolve("kubestead/package.json"));

export async function init(target: string, { stack }: { stack: string }): Promise<void> {
  if (!/^[a-z\d]([a-z\d-]{0,30}[a-z\d])?$/.test(stack))
    throw new UserError(
      "--stack: use up to 32 lower-case letters, digits and inner hyphens. It names the cluster too.",
    );
  const [file, folder] = [`Pulumi.${stack}.yaml`, join(PACKAGE, "examples", target === "openstack" ? "nova" : target)];
  // `pulumi stack init` leaves a file with the stack's encryption settings, which must stay.
  const present = existsSync(file) ? await inFile(file, () => readUserFile(file)) : "";
  if (/^["']?config\b/m.test(present)) throw new UserError(`${file} has settings already. Choose another --stack.`);

  const [example = ""] = await readdir(folder);
  const schema = PACKAGE === process.cwd() ? "./stack.schema.json" : "./node_modules/kubestead/stack.schema.json";
  const text = (await readFile(join(folder, example), "utf8"))
    .replace(/^(#.*\n)*/, `# yaml-language-server: $schema=${schema}\n`)
    .replace(/(?<=^ {4}name: ).*/m, JSON.stringify(stack));
  const project = Object.keys(PROJECT_FILES).some((name) => existsSync(name)) ? {} : PROJECT_FILES;
  const files: Record<string, string> = { [file]: text + present.replace(/^(---|\{\})\s*$/gm, ""), ...project };
  for (const [name, content] of Object.entries(files)) await writeFile(name, content);
  console.log(
    `Wrote ${Object.keys(files).join(", ")}. Put in your own values, then run:\n  pulumi stack select --create ${stack}\n  npx kubestead doctor\n  pulumi up`,
  );
}
