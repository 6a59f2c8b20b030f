import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { isOutOfReach } from "../../clients/ssh/errors";
import type { KnownMachine } from "../../model/machine";
import { shutOut } from "../../operations/cluster/firewalls";
import { isForgotten } from "../../operations/cluster/forgotten";
import { identify } from "../../operations/cluster/identify";
import { removeNode } from "../../operations/cluster/removal";
import { type ClusterHandle, isInService, latest } from "../../operations/cluster/service";
import { membershipOf } from "../../operations/machines/survey";
import { type Provider, withoutTrust } from "../provider";

export interface HostClaimInputs {
  machine: KnownMachine;
  controlPlane: boolean;
  cluster: ClusterHandle;
}

/** A host that is down has been dealt with by its member, if it had one. */
async function hasOurInstallation({ machine, cluster }: HostClaimInputs): Promise<boolean> {
  if (isForgotten(machine.name)) return false;
  try {
    return (await membershipOf(machine))?.cluster === cluster.id;
  } catch (error) {
    if (isOutOfReach(error)) return false;
    throw error;
  }
}

async function removeInstallation({ machine, controlPlane, cluster: stored }: HostClaimInputs): Promise<void> {
  const cluster = { ...latest(stored), authority: stored.authority };
  const found = (await isInService(cluster))
    ? await identify(ClusterLink.to(cluster).api, [machine], { skipsStrangers: true })
    : undefined;
  await removeNode(cluster, { name: found?.identified[0]?.name ?? machine.name, controlPlane, machine });
}

/** Stored before a host joins k3s or MicroK8s. A join that is killed leaves no member, so this removes that node. */
export const hostClaim: Provider<HostClaimInputs> = {
  compared: ({ machine }) => withoutTrust(machine),
  id: ({ machine }) => machine.name,
  create: () => Promise.resolve({}),
  update: () => Promise.resolve({}),

  async delete(state) {
    if (await hasOurInstallation(state)) await removeInstallation(state);
    await shutOut(state.cluster.id, state.machine);
  },
};
