// A node's leaving, alone or with its whole cluster, whatever the distribution.
import { setTimeout as sleep } from "node:timers/promises";
import { nodePath } from "../../clients/kubernetes/api";
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, waitFor, warn } from "../../clients/progress";
import { isOutOfReach, UnreachableError } from "../../clients/ssh/errors";
import { UserError } from "../../model/errors";
import { isReady, type Node } from "../../model/kubernetes-objects";
import { removalStep } from "../../model/plan/members";
import type { KnownNode } from "../disruption/disruption";
import { Disruptor } from "../disruption/disruptor";
import { distributionOf } from "../distributions";
import { ban } from "./ban";
import { howToForget, isForgotten } from "./forgotten";
import { type ClusterHandle, isInService, latest } from "./service";

/** A little over the time that Kubernetes takes to notice a dead node. */
const NOTICE_SECONDS = 70;
const REBOOT_SECONDS = 60;
/** Long enough for an unreachable host to be given up on, and so to leave first. */
const TURN_SECONDS = 180;

/** Why the host cannot be asked, if that lasts for `seconds`. */
async function whyUnreachable(link: ClusterLink, { machine }: KnownNode, seconds: number): Promise<string | undefined> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      await distributionOf(link.access).inspect(link, machine);
      return undefined;
    } catch (error) {
      if (!isOutOfReach(error)) throw error;
      if (!(error instanceof UnreachableError) || Date.now() >= deadline) return error.message;
    }
    await sleep(5000);
  }
}

/** False for a host that is down. One that is only rebooting, or only cut off from us, must not pass for that. */
async function isAlive(link: ClusterLink, node: KnownNode): Promise<boolean> {
  const { name } = node.machine;
  if (isForgotten(name)) return false;
  const unreachable = await whyUnreachable(link, node, REBOOT_SECONDS);
  if (unreachable === undefined) return true;
  await waitFor(name, "Kubernetes to agree that it is down", NOTICE_SECONDS, async () =>
    isReady(await link.api.find<Node>(nodePath(node.name)))
      ? `it is Ready, so it must be reset, but ${unreachable} ${howToForget(name)}`
      : undefined,
  );
  return false;
}

async function leaveLivingCluster(cluster: ClusterHandle, node: KnownNode): Promise<void> {
  const { machine, controlPlane } = node;
  const link = ClusterLink.to(cluster);
  if (controlPlane) link.avoid(machine.name);
  const isReachable = await isAlive(link, node);
  const mayReturn = !isReachable && !machine.disposable;

  const work = async (): Promise<void> => {
    if (mayReturn) await ban(link.api, machine.name, node.name);
    await distributionOf(cluster).depart(link, node, isReachable);
  };
  const plan = { steps: [removalStep({ node: machine.name, controlPlane })] };
  const rules = { drain: cluster.drain, maxUnavailable: cluster.maxUnavailable, timeoutSeconds: TURN_SECONDS };
  await new Disruptor(link, rules, plan).run({ node, loss: "membership", work });
  if (mayReturn)
    warn(
      machine.name,
      "was not reset, since it could not be reached. It still has the cluster's credentials: wipe it.",
    );
  report(machine.name, "has left the cluster");
}

/** No drain: nothing is left to take the pods. */
async function leaveEndingCluster(cluster: ClusterHandle, node: KnownNode): Promise<void> {
  const { name, disposable } = node.machine;
  if (disposable) return;
  if (isForgotten(name)) return warn(name, "was forgotten, and has not been reset.");
  const link = ClusterLink.to(cluster);
  const unreachable = await whyUnreachable(link, node, 0);
  if (unreachable !== undefined)
    throw new UserError(`${unreachable} It cannot be reset. Switch it on and run again. ${howToForget(name)}`);
  await distributionOf(cluster).dismantle(link, node);
}

/** Takes a node out of its cluster, and leaves its host able to join one again. */
export async function removeNode(stored: ClusterHandle, node: KnownNode): Promise<void> {
  const cluster = { ...latest(stored), authority: stored.authority };
  if (await isInService(cluster)) await leaveLivingCluster(cluster, node);
  else await leaveEndingCluster(cluster, node);
}
