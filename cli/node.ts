// Maintenance of one node, under the same rules as every change.
import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { report } from "../clients/progress";
import { Host } from "../clients/ssh/host";
import { UserError } from "../model/errors";
import { HIGHLY_AVAILABLE } from "../model/plan/plan";
import { planFor } from "../model/plan/upkeep";
import { BOOT_ID } from "../model/scripts/guest";
import { identify, type IdentifiedNode } from "../operations/cluster/identify";
import { Disruptor } from "../operations/disruption/disruptor";
import { reboot as rebootMachine } from "../operations/patching/reboot";
import { type ClusterChoice, loadDeployment, machineNamed } from "./deployed";

interface Maintenance {
  node: IdentifiedNode;
  disruptor: Disruptor;
  seconds: number;
  /** Its reboot is a loss of the API that the stack file has not agreed to. */
  stopsApi: boolean;
}

async function maintenanceOf(name: string, options: ClusterChoice): Promise<Maintenance> {
  const { cluster, machines, rules } = await loadDeployment(options);
  const link = ClusterLink.to(cluster);
  const { identified, controlPlanes } = await identify(link.api, [machineNamed(name, machines)]);
  const [node] = identified as [IdentifiedNode];
  return {
    node,
    disruptor: new Disruptor(link, rules, planFor([node], "pods")),
    seconds: rules.timeoutSeconds,
    stopsApi: node.controlPlane && controlPlanes < HIGHLY_AVAILABLE && !rules.allowApiDowntime,
  };
}

export async function drain(name: string, options: ClusterChoice): Promise<void> {
  const { node, disruptor } = await maintenanceOf(name, options);
  await disruptor.hold(node);
  report(name, `is drained, and counts as out until \`kubestead node resume ${name}\``);
}

export async function resume(name: string, options: ClusterChoice): Promise<void> {
  const { node, disruptor } = await maintenanceOf(name, options);
  await disruptor.resume(node);
  report(name, "is back in service");
}

export async function reboot(name: string, options: ClusterChoice): Promise<void> {
  const { node, disruptor, seconds, stopsApi } = await maintenanceOf(name, options);
  if (stopsApi)
    throw new UserError(
      `With fewer than three control planes, a reboot of ${name} stops the API. Set allowApiDowntime to allow it.`,
    );
  await disruptor.run({
    node,
    loss: "pods",
    async work() {
      await rebootMachine(node.machine, seconds);
      return { bootID: (await Host.of(node.machine).run("reading its boot id", BOOT_ID)).trim() };
    },
  });
  report(name, "has rebooted, and is Ready");
}
