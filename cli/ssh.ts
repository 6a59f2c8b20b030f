import { Host } from "../clients/ssh/host";
import { reach } from "../operations/machines/first-contact";
import { type ClusterChoice, loadDeployment, machineNamed } from "./deployed";

export async function ssh(name: string, command: string[], options: ClusterChoice): Promise<void> {
  const { machines, others } = await loadDeployment(options);
  const machine = machineNamed(name, [...machines, ...others]);
  process.exitCode = await Host.of("trust" in machine ? machine : await reach(machine)).attach(command);
}
