import { runPulumi } from "../clients/pulumi";
import { didYouMean } from "../model/config/tidy";
import { chooseDeployment, type DeployedAirGap, type Deployment, readDeployments } from "../model/deployment";
import { show, UserError } from "../model/errors";

/** The options that say which cluster a command is for. */
export interface ClusterChoice {
  stack?: string;
  cluster?: string;
}

/** Commands reach a cluster with the logins and host keys in its stack's state. */
export const exportState = (stack?: string): Promise<string> => runPulumi(["stack", "export", "--show-secrets"], stack);

export const loadDeployments = async (stack?: string): Promise<Deployment[]> =>
  readDeployments(await exportState(stack));

export const loadDeployment = async ({ stack, cluster }: ClusterChoice): Promise<Deployment> =>
  chooseDeployment(await loadDeployments(stack), cluster);

export function machineNamed<Machine extends { name: string }>(name: string, machines: Machine[]): Machine {
  const machine = machines.find((each) => each.name === name);
  if (machine !== undefined) return machine;
  const names = machines.map((each) => each.name);
  throw new UserError(`The stack has no node ${show(name)}${didYouMean(name, names) || "."}`);
}

export function airGapOf({ name, airGap }: Deployment): DeployedAirGap {
  if (airGap === undefined)
    throw new UserError(`The cluster ${name} was not built from a bundle: it has no \`offline\`.`);
  return airGap;
}

export async function stackFileOf(stack?: string): Promise<string> {
  const name = stack ?? (await runPulumi(["stack", "--show-name"])).trim();
  return `Pulumi.${name.replace(/.*\//, "")}.yaml`;
}
