import { runPulumi } from "../clients/pulumi";
import { type Deployment, readDeployment } from "../model/deployment";

/** Commands reach a cluster with the logins and host keys in its stack's state. */
export const loadDeployment = async (stack?: string): Promise<Deployment> =>
  readDeployment(await runPulumi(["stack", "export", "--show-secrets"], stack));

export async function stackFileOf(stack?: string): Promise<string> {
  const name = stack ?? (await runPulumi(["stack", "--show-name"])).trim();
  return `Pulumi.${name.replace(/.*\//, "")}.yaml`;
}
