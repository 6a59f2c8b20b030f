// Finds the cluster under some machines without its resources' outputs, which a VM comes too early to have.
import { ClusterLink, NoApiServerError } from "../../clients/kubernetes/cluster-link";
import { isOutOfReach } from "../../clients/ssh/errors";
import { bulleted, UserError } from "../../model/errors";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { isKubeadm } from "../../model/node-settings";
import { forAll } from "../concurrency";
import { nodeState } from "../distributions/kubeadm/node-state";
import { k3s } from "../distributions/packaged/k3s";
import { microk8s } from "../distributions/packaged/microk8s";
import { installationOn } from "../distributions/packaged/packaging";
import type { NodeUpkeep } from "./restart";

/** A machine that can be logged in to, or why it cannot. */
export type ProbeResult = { machine: KnownMachine } | { unreachable: string };

export interface ClusterUpkeep extends NodeUpkeep {
  /** The cluster's id, unless its hosts are marked with another. */
  owner: string;
  apiTimeoutSeconds?: number;
}

export interface FoundCluster {
  link: ClusterLink;
  answers: boolean;
}

/** No control plane has shown a cluster, but one may have it. */
export class ClusterUnknownError extends UserError {}

/** What a machine has of a cluster. With neither part, it certainly has none. */
interface Holding {
  cluster?: Pick<ClusterAccess, "id" | "distribution" | "authority">;
  /** It has only been installed, and gives way to a cluster that another machine has. */
  isBlank?: boolean;
  doubt?: string;
}

async function ask(machine: KnownMachine, { settings, owner }: ClusterUpkeep): Promise<Holding> {
  if (isKubeadm(settings)) {
    const { membership, hasKubelet } = await nodeState(machine);
    if (membership?.stage === "joined") return { cluster: { id: membership.cluster } };
    if (!hasKubelet || membership?.stage === "joining") return {};
    return {
      doubt: `${machine.name}: its cluster has not been adopted yet. Adopt it in one run, and edit VMs in the next.`,
    };
  }
  const { distribution } = settings.spec;
  const packaging = { k3s, microk8s }[distribution];
  const found = await installationOn(machine, packaging);
  if (found.version === undefined) return {};
  const cluster = { id: found.membership?.cluster ?? owner, distribution, authority: found.authority };
  return { cluster, isBlank: packaging.isBlank(found) };
}

async function holdingOf(probe: ProbeResult, upkeep: ClusterUpkeep): Promise<Holding> {
  if ("unreachable" in probe) return { doubt: probe.unreachable };
  try {
    return await ask(probe.machine, upkeep);
  } catch (error) {
    if (isOutOfReach(error)) return { doubt: error.message };
    throw error;
  }
}

/** False only if the machine itself says that it is none. */
export async function mayBeNode(probe: ProbeResult, upkeep: ClusterUpkeep): Promise<boolean> {
  const { cluster, doubt } = await holdingOf(probe, upkeep);
  return cluster !== undefined || doubt !== undefined;
}

async function hasApi(link: ClusterLink): Promise<boolean> {
  try {
    await link.server();
    return true;
  } catch (error) {
    if (error instanceof NoApiServerError) return false;
    throw error;
  }
}

/** Undefined only if every control plane says that it has no cluster. */
export async function findCluster(probes: ProbeResult[], upkeep: ClusterUpkeep): Promise<FoundCluster | undefined> {
  const holdings = await forAll(probes, (probe) => holdingOf(probe, upkeep));
  const holders = holdings.filter(({ cluster }) => cluster !== undefined);
  const cluster = (holders.find(({ isBlank }) => !isBlank) ?? holders[0])?.cluster;
  if (cluster === undefined) {
    const doubts = holdings.flatMap(({ doubt }) => doubt ?? []);
    if (doubts.length === 0) return undefined;
    throw new ClusterUnknownError(
      `These control planes may hold the cluster, and cannot be asked:\n${bulleted(doubts)}`,
    );
  }
  const machines = probes.flatMap((probe) => ("machine" in probe ? probe.machine : []));
  const link = ClusterLink.to({
    ...cluster,
    controlPlanes: Object.fromEntries(machines.map((machine) => [machine.name, machine])),
    apiTimeoutSeconds: upkeep.apiTimeoutSeconds,
  });
  return { link, answers: await hasApi(link) };
}
