// A kubeadm control plane that goes down by plan first gives up the virtual IP and etcd's leadership.
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { warn } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { messageOf } from "../../model/errors";
import { findMember } from "../../model/etcd";
import { keyedLines } from "../../model/host-facts";
import type { KnownMachine } from "../../model/machine";
import { handOverScript, RESET_OWN_CLIENTS_SCRIPT, STAND_BY_SCRIPT } from "../../model/scripts/handover";
import type { Script } from "../../model/scripts/shell";
import { forAll } from "../concurrency";
import { datastoreOf } from "../datastore";
import type { TargetNode } from "./disruption";

function machineOf({ access }: ClusterLink, { controlPlane, machine }: TargetNode): KnownMachine | undefined {
  const isKubeadm = access.distribution === undefined && access.kubeconfig === undefined;
  if (!controlPlane || !isKubeadm) return undefined;
  return "trust" in machine ? (machine as KnownMachine) : access.controlPlanes[machine.name];
}

/** Without it the change costs a few seconds of the API, which is no reason to stop a repair. */
async function attempt(machine: KnownMachine, doing: string, script: Script): Promise<string> {
  try {
    return await Host.of(machine).run(doing, script, { seconds: 1300 });
  } catch (error) {
    if (!isOutOfReach(error)) warn(machine.name, messageOf(error));
    return "";
  }
}

export async function handOver(link: ClusterLink, node: TargetNode): Promise<void> {
  const machine = machineOf(link, node);
  if (machine === undefined) return;
  const members = await datastoreOf(link).members();
  const own = findMember(members, machine);
  const peers = members.filter((each) => each !== own && each.healthy && !each.isLearner).map(({ id }) => id);
  if (peers.length === 0 || own?.healthy === false) return;
  const output = await attempt(machine, "handing over to its peers", handOverScript(peers));
  if (keyedLines(output)("moved").length === 0) return;
  const others = Object.values(link.access.controlPlanes).filter(({ name }) => name !== machine.name);
  await forAll(others, (other) => attempt(other, "reconnecting to the virtual IP", RESET_OWN_CLIENTS_SCRIPT));
}

/** `rebuilt` is its machine, if that has a new host key. */
export async function standByAgain(link: ClusterLink, node: TargetNode, rebuilt?: KnownMachine): Promise<void> {
  const machine = machineOf(link, node);
  if (machine !== undefined) await attempt(rebuilt ?? machine, "standing by for the virtual IP", STAND_BY_SCRIPT);
}
