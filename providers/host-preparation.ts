import { reportUnchecked } from "../clients/progress";
import type { HostSettings } from "../model/host-settings";
import { isSameSystem, type KnownMachine } from "../model/machine";
import { settingsOfNode } from "../model/node-tuning";
import { shutOut } from "../operations/cluster/firewalls";
import { isForgotten } from "../operations/cluster/forgotten";
import { removeNode } from "../operations/cluster/removal";
import { type ClusterHandle, isInService, latest } from "../operations/cluster/service";
import {
  hasLeftovers,
  nodeState,
  nodeStateIfKnown,
  nodeStateIfReachable,
} from "../operations/distributions/kubeadm/node-state";
import { claim, prepare, release, reserve, unprepare } from "../operations/distributions/kubeadm/prepare";
import { type Provider, withoutTrust } from "./provider";

export interface HostPreparationInputs {
  machine: KnownMachine;
  controlPlane: boolean;
  adopts?: boolean;
  /** Neither is compared: the cluster's `Rollout` brings new settings to the nodes. */
  cluster: ClusterHandle;
  settings: HostSettings;
}

/** A host that is a running node already is never touched here, since that could restart its containerd. */
async function prepareOrClaim({
  machine,
  controlPlane,
  cluster,
  settings,
  adopts,
}: HostPreparationInputs): Promise<object> {
  const { membership, hasKubelet } = await nodeState(machine);
  if (adopts) {
    if (membership === undefined) await (hasKubelet ? claim : reserve)(machine, cluster.id);
  } else if (membership?.stage !== "joined" || !hasKubelet)
    await prepare(machine, cluster.id, settingsOfNode(settings, { name: machine.name, controlPlane }));
  return {};
}

async function giveBack({ machine, controlPlane, cluster }: HostPreparationInputs): Promise<void> {
  if (isForgotten(machine.name)) return;
  if (machine.disposable && !(await isInService(latest(cluster)))) return;
  // Its member has said so if it cannot be reached.
  const state = await nodeStateIfReachable(machine);
  if (state instanceof Error || state.membership?.cluster !== cluster.id) return;
  // A join that was killed has left no Member to do this. A node that was only claimed is not ours to remove.
  const isOnlyClaimed = state.isAdopted && !state.isCopy && state.membership.stage === "joined";
  if (hasLeftovers(state) && !isOnlyClaimed) await removeNode(cluster, { name: machine.name, controlPlane, machine });
  const isLeftRunning = hasLeftovers(state) && (await nodeState(machine)).hasKubelet;
  if (isLeftRunning || (state.isAdopted && !state.isCopy)) await release(machine);
  else if (!machine.disposable) await unprepare(machine);
}

/** Installs what a new host needs to become a node of a kubeadm cluster, and takes that back once it has left. */
export const hostPreparation: Provider<HostPreparationInputs> = {
  compared: ({ machine, controlPlane }) => ({ machine: withoutTrust(machine), controlPlane }),
  id: ({ machine }) => machine.name,
  create: prepareOrClaim,
  // New credentials alone need only be stored.
  update: async (before, after) => (isSameSystem(before.machine, after.machine) ? {} : prepareOrClaim(after)),

  async read({ machine }) {
    const state = await nodeStateIfKnown(machine);
    if (state instanceof Error) reportUnchecked(machine.name, state.message);
    return state instanceof Error || state.membership !== undefined ? {} : "gone";
  },

  async delete(state) {
    await giveBack(state);
    await shutOut(state.cluster.id, state.machine);
  },
};
