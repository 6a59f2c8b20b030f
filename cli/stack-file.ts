import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { CONFIG_KEY } from "../model/config/cluster";
import { LIMITS } from "../model/config/limits";
import { readStackFile, type StackFile } from "../model/config/stack-file";
import { bulleted, ConfigError, formatProblem, messageOf, type Problem, UserError } from "../model/errors";
import { type Layout, planLayout } from "../model/layout/layout";

const FILE_ERRORS: Record<string, string> = {
  ENOENT: "there is no such file.",
  EISDIR: "it is a folder, not a stack file.",
  EACCES: "you may not read it.",
};

async function open(file: string): Promise<StackFile> {
  try {
    // One byte past the limit is enough to refuse it.
    return readStackFile(await buffer(createReadStream(file, { end: LIMITS.fileBytes })));
  } catch (error) {
    throw new UserError(`${file}: ${FILE_ERRORS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error)}`);
  }
}

/** Plans a stack file. Warnings go to stderr, and every message has its line and config path. */
export async function loadLayout(file: string): Promise<Layout> {
  const stack = await open(file);
  const describe = ({ path, message }: Problem): string =>
    `${file}:${stack.lineOf(path)}: ${formatProblem({ path: [CONFIG_KEY, ...path], message })}`;
  try {
    const layout = planLayout(stack.cluster);
    for (const warning of layout.warnings) console.error(`warning: ${describe(warning)}`);
    return layout;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new UserError(`${file} is not valid:\n${bulleted(error.problems, describe)}`);
  }
}
