import type { ClusterSpec } from "../../model/cluster-spec";
import type { HostSettings } from "../../model/host-settings";
import { isSameSystem, type KnownMachine } from "../../model/machine";
import { settingsOfNode } from "../../model/node-tuning";
import { mapValues } from "../../model/objects";
import { forAll } from "../../operations/concurrency";
import { pullAhead } from "../../operations/distributions/kubeadm/images";
import { nodeState, nodeStateIfReachable } from "../../operations/distributions/kubeadm/node-state";
import { claim, prepare, reserve } from "../../operations/distributions/kubeadm/prepare";
import { type Provider, withoutTrust } from "../provider";
import { inheritedBy } from "./inherited";

export interface PreparationsInputs {
  owner: string;
  controlPlane: boolean;
  adopts?: boolean;
  /** Those of this role. They are unknown at preview while a host is being checked. */
  machines: Record<string, KnownMachine>;
  clusterId: string;
  /** Neither is compared: the cluster's `Rollout` brings new settings to the nodes. */
  settings: HostSettings;
  spec: ClusterSpec;
}

/** A host that is a running node already is never touched here, since that could restart its containerd. */
async function prepareOrClaim(inputs: PreparationsInputs, machine: KnownMachine, mayBeDown = false): Promise<void> {
  const { controlPlane, clusterId, settings, adopts } = inputs;
  const state = mayBeDown ? await nodeStateIfReachable(machine) : await nodeState(machine);
  if (state instanceof Error) return;
  const { membership, hasKubelet } = state;
  if (adopts) {
    if (membership !== undefined) return;
    if (hasKubelet) await claim(machine, clusterId);
    else await reserve(machine, clusterId);
  } else if (membership?.stage !== "joined" || !hasKubelet) {
    await prepare(machine, clusterId, settingsOfNode(settings, { name: machine.name, controlPlane }));
    // While the first control plane comes up.
    void pullAhead(machine, inputs.spec, controlPlane);
  }
}

/** Installs what the new hosts of one role need to become nodes of a kubeadm cluster. */
export const preparations: Provider<PreparationsInputs> = {
  compared: ({ machines }: Partial<PreparationsInputs>) => machines && mapValues(machines, withoutTrust),
  id: ({ controlPlane }) => (controlPlane ? "control-planes" : "workers"),

  async create(inputs) {
    const inherited = inheritedBy(inputs.owner);
    await forAll(Object.values(inputs.machines), (machine) =>
      prepareOrClaim(inputs, machine, inherited.has(machine.name)),
    );
    return {};
  },

  async update(before, after) {
    const known = new Map(Object.entries(before.machines));
    // New credentials alone need only be stored.
    const due = Object.values(after.machines).filter((machine) => {
      const old = known.get(machine.name);
      return old === undefined || !isSameSystem(old, machine);
    });
    await forAll(due, (machine) => prepareOrClaim(after, machine));
    return {};
  },
};
