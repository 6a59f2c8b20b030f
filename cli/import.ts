import { dirname } from "node:path";
import { readYaml } from "../model/config/stack-file";
import { bulleted, ConfigError, formatProblem, UserError } from "../model/errors";
import type { ClusterKind } from "../model/import/ansible/cluster";
import { fromInventory, type ImportOptions } from "../model/import/ansible/draft";
import { readInventory } from "../model/import/ansible/formats";
import { fromInstallConfig, looksLikeInstallConfig, refuseCurlyPullSecret } from "../model/import/install-config";
import { type Draft, stackText } from "../model/import/stack-text";
import { planLayout } from "../model/layout/layout";
import { type Role, ROLES } from "../model/machine";
import { isTree } from "../model/objects";
import { inFile, readUserFile } from "./user-file";
import { readVariableFiles } from "./variable-files";

async function draftFrom(file: string, options: ImportOptions): Promise<Draft> {
  const text = await readUserFile(file);
  if (looksLikeInstallConfig(text)) {
    refuseCurlyPullSecret(text);
    const { root } = readYaml(text);
    return fromInstallConfig(isTree(root) ? root : {});
  }
  const inventory = readInventory(text);
  const variables = await readVariableFiles(dirname(file), inventory);
  const draft = fromInventory(inventory.resolve(variables), options);
  for (const path of variables.encrypted) draft.comments.push([[], `DECIDE: ${path} is encrypted, and was not read.`]);
  return draft;
}

function rolesFrom(assignments: string[]): Record<string, Role> {
  const entries = assignments.map((assignment) => {
    const [group = "", written] = assignment.split("=").map((part) => part.trim());
    const role = ROLES.find((each) => each === written?.toLowerCase());
    if (role === undefined)
      throw new UserError(`--role ${assignment}: write GROUP=ROLE, with one of ${ROLES.join(", ")}.`);
    return [group, role] as const;
  });
  return Object.fromEntries(entries);
}

export async function importCommand(file: string, flags: { role?: string[]; as?: ClusterKind }): Promise<void> {
  const options = { roles: rolesFrom(flags.role ?? []), kind: flags.as };
  const draft = await inFile(file, () => draftFrom(file, options));
  try {
    planLayout(draft.settings);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new UserError(`${file} does not make a valid stack file:\n${bulleted(error.problems, formatProblem)}`);
  }
  process.stdout.write(stackText(draft));
  const open = draft.comments.filter(([, text]) => text.startsWith("DECIDE")).length;
  if (open > 0)
    console.error(
      `${open === 1 ? "1 comment starts" : `${open} comments start`} with DECIDE. Read them before \`pulumi up\`.`,
    );
}
