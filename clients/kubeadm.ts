import { execFile } from "node:child_process";
import { chmod, copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { stringify } from "yaml";
import { lastLines, messageOf, UserError } from "../model/errors";
import { withScratchFolder } from "./scratch";

/** Runs a downloaded kubeadm on this machine, to ask which images it would use with this ClusterConfiguration. */
export function imagesOfKubeadm(binary: string, clusterConfiguration: object): Promise<string[]> {
  return withScratchFolder(async (folder) => {
    const [program, config] = [join(folder, "kubeadm"), join(folder, "config.yaml")];
    await copyFile(binary, program);
    await chmod(program, 0o755);
    // With an address of its own, kubeadm does not look for a default route.
    const node = {
      localAPIEndpoint: { advertiseAddress: "192.0.2.1" },
      nodeRegistration: { name: "any", criSocket: "unix:///none" },
    };
    const documents = [
      { kind: "InitConfiguration", ...node },
      { kind: "ClusterConfiguration", ...clusterConfiguration },
    ];
    await writeFile(
      config,
      documents.map((each) => stringify({ apiVersion: "kubeadm.k8s.io/v1beta4", ...each })).join("---\n"),
    );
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
