// Tells a node's removal from the cluster's end, which comes only when every one of its control planes is retired.
import { HostKeyError, isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import type { DisruptionRules, DrainPolicy } from "../../model/config/kubernetes";
import { bulleted, UserError } from "../../model/errors";
import { HOST_PATHS } from "../../model/host-paths";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { type Script, sh } from "../../model/scripts/shell";
import { forAll } from "../concurrency";
import { howToForget, isForgotten } from "./forgotten";

/** The way into a cluster, and the rules for taking a node out of it. */
export interface ClusterHandle extends ClusterAccess {
  drain: DrainPolicy;
  maxUnavailable: DisruptionRules["maxUnavailable"];
}

/** By the cluster's id. A deleted resource has only its stored inputs, which may name control planes that are long gone. */
const newest = new Map<string, ClusterHandle>();
const declared = new Set<string>();
/** By the cluster's id and the host's name. */
const retired = new Set<string>();

/** Notes the way into a cluster that a resource has which is kept up to date. */
export function remember(cluster: ClusterHandle): void {
  if (!declared.has(cluster.id)) newest.set(cluster.id, cluster);
}

/** Notes a cluster that the running program has. */
export function declare(cluster: ClusterHandle): void {
  newest.set(cluster.id, cluster);
  declared.add(cluster.id);
}

export const latest = (stored: ClusterHandle): ClusterHandle => newest.get(stored.id) ?? stored;

/** A stored machine can have a key from before a rebuild. Nothing is sent to such a host either way. */
export async function runIfReachable(machine: KnownMachine, doing: string, script: Script): Promise<string | Error> {
  if (isForgotten(machine.name)) return new Error(`${machine.name}: it was forgotten.`);
  try {
    return await Host.of(machine).run(doing, script);
  } catch (error) {
    if (isOutOfReach(error) || error instanceof HostKeyError) return error;
    throw error;
  }
}

export async function markInService(machine: KnownMachine): Promise<void> {
  await Host.of(machine).run("marking it as in service", sh`install -D -m 644 /dev/null ${HOST_PATHS.inService}`);
}

/** Recorded on the control planes too, for a destroy that is killed and run again. */
export async function retire({ id, controlPlanes }: ClusterAccess): Promise<void> {
  if (declared.has(id)) return;
  const serving = Object.values(controlPlanes).filter(({ name }) => !retired.has(`${id} ${name}`));
  await forAll(serving, async (machine) => {
    retired.add(`${id} ${machine.name}`);
    await runIfReachable(machine, "marking it as retired", sh`rm -f ${HOST_PATHS.inService}`);
  });
}

export async function isInService({ id, controlPlanes }: ClusterAccess): Promise<boolean> {
  if (declared.has(id)) return true;
  const others = Object.values(controlPlanes).filter(({ name }) => !retired.has(`${id} ${name}`) && !isForgotten(name));
  const script = sh`[ ! -e ${HOST_PATHS.inService} ] || echo yes`;
  const answers = await forAll(others, (machine) => runIfReachable(machine, "reading the cluster's state", script));
  const silences = answers.filter((answer) => answer instanceof Error);
  if (others.length > 0 && silences.length === others.length)
    throw new UserError(
      "No control plane can say whether the cluster is still in use, so no node is reset:\n" +
        `${bulleted(silences, ({ message }) => message)}\n${howToForget("NAME")}`,
    );
  return answers.some((answer) => typeof answer === "string" && answer !== "");
}
