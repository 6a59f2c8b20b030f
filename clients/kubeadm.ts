import { execFile } from "node:child_process";
import { chmod, copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { lastLines, messageOf, UserError } from "../model/errors";
import { withScratchFolder } from "./scratch";

/** Runs a downloaded kubeadm on this machine, to ask which images it would use with this configuration. */
export function imagesOfKubeadm(binary: string, configuration: string): Promise<string[]> {
  return withScratchFolder(async (folder) => {
    const program = join(folder, "kubeadm");
    const config = join(folder, "config.yaml");
    await copyFile(binary, program);
    await chmod(program, 0o755);
    await writeFile(config, configuration);
    try {
      const { stdout } = await promisify(execFile)(program, ["config", "images", "list", "--config", config], {
        timeout: 60_000,
      });
      return stdout.trim().split("\n");
    } catch (error) {
      throw new UserError(`kubeadm could not list its images:\n${lastLines(messageOf(error), 6)}`);
    }
  });
}
