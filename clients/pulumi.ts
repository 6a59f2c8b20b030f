import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { lastLines, UserError } from "../model/errors";

/** Runs the `pulumi` command in the current project, and returns what it printed. */
export async function runPulumi(args: string[], stack?: string): Promise<string> {
  const all = [...args, "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  try {
    return (await promisify(execFile)("pulumi", all, { maxBuffer: 2 ** 29, timeout: 300_000 })).stdout;
  } catch (error) {
    const { code, stderr = "" } = error as { code?: unknown; stderr?: string };
    if (code === "ENOENT")
      throw new UserError("pulumi is not on your PATH. Install it: https://www.pulumi.com/docs/install/");
    throw new UserError(`pulumi ${args.join(" ")} failed: ${lastLines(stderr, 3).replace(/^error: /, "")}`);
  }
}
