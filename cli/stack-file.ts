import { basename, dirname } from "node:path";
import { runPulumi } from "../clients/pulumi";
import { CONFIG_KEY } from "../model/config/cluster";
import { whyTooLargeForPulumi } from "../model/config/limits";
import { readStackFile, type StackFile } from "../model/config/stack-file";
import { bulleted, ConfigError, formatProblem, messageOf, type Problem, UserError } from "../model/errors";
import { type Layout, planLayout } from "../model/layout/layout";
import { supportWarnings } from "../model/releases/support";
import { inFile, readUserBytes } from "./user-file";

export const stackNameOf = (file: string): string | undefined => /^Pulumi\.(.+)\.ya?ml$/.exec(basename(file))?.[1];

/** The settings as the program would get them: decrypted, and merged with those of the stack's environments. */
export const settingsFromPulumi = async (file: string, stack = stackNameOf(file)): Promise<unknown> =>
  JSON.parse(await runPulumi(["config", "get", CONFIG_KEY, `--cwd=${dirname(file)}`], stack));

async function withEnvironment(file: string, written: StackFile, stack?: string): Promise<StackFile> {
  if (!written.hasEnvironment) return written;
  try {
    const name = stack ?? stackNameOf(file);
    if (name === undefined) throw new UserError("the file's name is not Pulumi.STACK.yaml.");
    return { ...written, cluster: await settingsFromPulumi(file, name) };
  } catch (error) {
    const cause = messageOf(error);
    if (/configuration key .* not found/.test(cause))
      throw new UserError(`it has no "${CONFIG_KEY}" under "config", and neither has its environment.`);
    if (written.cluster === undefined)
      throw new UserError(
        `its settings are in a Pulumi ESC environment, so the file alone cannot be checked: ${cause}`,
      );
    console.error(`warning: ${file}: settings from its Pulumi ESC environment are left out: ${cause}`);
    return written;
  }
}

/** Plans a stack file. Warnings go to stderr, and every message has its line and config path. */
export async function loadLayout(file: string, stackName?: string): Promise<Layout> {
  const stack = await inFile(file, async () =>
    withEnvironment(file, readStackFile(await readUserBytes(file)), stackName),
  );
  if (stack.losses.length > 0) throw new UserError(`${file} is not valid:\n${bulleted(stack.losses)}`);
  const describe = ({ path, message }: Problem): string =>
    `${file}:${stack.lineOf(path)}: ${formatProblem({ path: [CONFIG_KEY, ...path], message })}`;
  for (const warning of stack.warnings) console.error(`warning: ${describe(warning)}`);
  try {
    const layout = planLayout(stack.cluster);
    const message = whyTooLargeForPulumi(stack.cluster);
    for (const warning of [
      ...layout.warnings,
      ...supportWarnings(layout.config, new Date()),
      ...(message ? [{ path: [], message }] : []),
    ])
      console.error(`warning: ${describe(warning)}`);
    return layout;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new UserError(`${file} is not valid:\n${bulleted(error.problems, describe)}`);
  }
}
