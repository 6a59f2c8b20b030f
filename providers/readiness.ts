import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { isSameSystem, type KnownMachine } from "../model/machine";
import { mapValues, ownValue } from "../model/objects";
import { awaitPodNetwork, awaitReadiness, type Expectation } from "../operations/cluster/readiness";
import { recoverNodes } from "../operations/cluster/recovery";
import { type ClusterHandle, remember, retire } from "../operations/cluster/service";
import { type Provider, withoutTrust } from "./provider";

/** Both are unknown at preview while a host is being checked. */
export interface CompletionInputs {
  cluster: ClusterHandle;
  machines: Record<string, KnownMachine>;
  /** Absent in a state from before there were ledgers, where this resource's deletion is what ends the cluster. */
  hasLedger?: boolean;
}

export interface ReadinessInputs extends CompletionInputs {
  expected: Expectation;
  /** The `Intent`'s serial of the last edit of the pod network. */
  podNetworkEdit?: number;
}

function compared({ cluster, machines, hasLedger }: Partial<CompletionInputs>): object {
  const { drain, maxUnavailable, isAdopted, resetOnDestroy } = cluster ?? {};
  return {
    machines: mapValues(machines ?? {}, withoutTrust),
    drain,
    maxUnavailable,
    isAdopted,
    resetOnDestroy,
    hasLedger,
  };
}

/** It is deleted before the members, and hands them today's control planes and drain settings. */
async function handOver({ cluster, hasLedger }: CompletionInputs): Promise<void> {
  remember(cluster);
  if (!hasLedger) await retire(cluster);
}

async function confirm(
  { cluster, machines, expected }: ReadinessInputs,
  before: Record<string, KnownMachine> = {},
): Promise<object> {
  const isOlder = (machine: KnownMachine): boolean => {
    const known = ownValue(before, machine.name);
    return known !== undefined && isSameSystem(known, machine);
  };
  const all = Object.values(machines);
  const added = all.filter((machine) => !isOlder(machine));
  const older = all.filter(isOlder).map(({ name }) => name);
  await awaitReadiness(ClusterLink.to(cluster), added, older, expected);
  return {};
}

/** Ends `up` once the nodes of a kubeadm cluster work. It is made anew after a `destroy --target`, which may have been cut off. */
export const readiness: Provider<ReadinessInputs> = {
  compared: (inputs) => ({ ...compared(inputs), podNetworkEdit: inputs.podNetworkEdit }),
  id: () => "ready",
  create: (inputs) => recoverNodes(inputs.cluster, inputs.machines).then(() => confirm(inputs)),
  async update(before, after) {
    if (before.podNetworkEdit !== after.podNetworkEdit)
      await awaitPodNetwork(ClusterLink.to(after.cluster), Object.values(after.machines), after.expected);
    return confirm(after, before.machines);
  },
  delete: handOver,
};

/** The same for k3s and MicroK8s, whose members have waited for their nodes already. */
export const inService: Provider<CompletionInputs> = {
  compared,
  id: () => "in-service",
  create: (inputs) => recoverNodes(inputs.cluster, inputs.machines).then(() => ({})),
  update: () => Promise.resolve({}),
  delete: handOver,
};
