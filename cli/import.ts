import { readYaml } from "../model/config/stack-file";
import { bulleted, ConfigError, formatProblem, UserError } from "../model/errors";
import { fromInstallConfig, looksLikeInstallConfig, refuseCurlyPullSecret } from "../model/import/install-config";
import { type Draft, stackText } from "../model/import/stack-text";
import { planLayout } from "../model/layout/layout";
import { isTree } from "../model/objects";
import { inFile, readUserFile } from "./user-file";

function draftFrom(text: string): Draft {
  if (!looksLikeInstallConfig(text)) throw new UserError("it is not an install-config.");
  refuseCurlyPullSecret(text);
  const { root } = readYaml(text);
  return fromInstallConfig(isTree(root) ? root : {});
}

export async function importCommand(file: string): Promise<void> {
  const draft = await inFile(file, async () => draftFrom(await readUserFile(file)));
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
