import { execFile, execFileSync } from "node:child_process";
import { promisify } from "node:util";
import { lastLines, UserError } from "../model/errors";

const LIMITS = { maxBuffer: 2 ** 29, timeout: 300_000 };

function explained(args: string[], error: unknown): UserError {
  const { code, stderr = "" } = error as { code?: unknown; stderr?: string };
  if (code === "ENOENT")
    return new UserError("pulumi is not on your PATH. Install it: https://www.pulumi.com/docs/install/");
  return new UserError(`pulumi ${args.join(" ")} failed: ${lastLines(stderr, 3).replace(/^error: /, "")}`);
}

/** Runs the `pulumi` command in the current project, and returns what it printed. */
export async function runPulumi(args: string[], stack?: string): Promise<string> {
  const all = [...args, "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  try {
    return (await promisify(execFile)("pulumi", all, LIMITS)).stdout;
  } catch (error) {
    throw explained(args, error);
  }
}

/** A stack's state, with its secrets left encrypted. */
export function exportedState(stack: string): object {
  const args = ["stack", "export", "--non-interactive", `--stack=${stack}`];
  try {
    const text = execFileSync("pulumi", args, { ...LIMITS, encoding: "utf8", stdio: "pipe" });
    return (JSON.parse(text) as { deployment?: object }).deployment ?? {};
  } catch (error) {
    throw explained(args, error);
  }
}
