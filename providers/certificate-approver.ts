import { reportUnchecked } from "../clients/progress";
import { Host } from "../clients/ssh/host";
import { messageOf } from "../model/errors";
import type { ClusterAccess, KnownMachine } from "../model/machine";
import { mapValues } from "../model/objects";
import { APPROVER_STATE, approverScript, REMOVE_APPROVER } from "../model/scripts/approver";
import type { Script } from "../model/scripts/shell";
import { runIfReachable } from "../operations/cluster/service";
import { forAll } from "../operations/concurrency";
import { type Provider, withoutTrust } from "./provider";

/** Both are unknown at preview while a host is being checked. */
export interface ApproverInputs {
  cluster: ClusterAccess;
  machines: Record<string, KnownMachine>;
}

/** One that is down must not block its own replacement. */
async function onControlPlanes({ cluster }: ApproverInputs, doing: string, script: Script): Promise<object> {
  await forAll(Object.values(cluster.controlPlanes), (machine) => runIfReachable(machine, doing, script));
  return {};
}

const install = (inputs: ApproverInputs): Promise<object> =>
  onControlPlanes(
    inputs,
    "listing the nodes whose certificates it approves",
    approverScript(Object.values(inputs.machines)),
  );

/** A timer on each control plane. */
export const certificateApprover: Provider<ApproverInputs> = {
  compared: ({ cluster, machines }: Partial<ApproverInputs>) => ({
    on: Object.keys(cluster?.controlPlanes ?? {}),
    nodes: mapValues(machines ?? {}, withoutTrust),
  }),
  id: () => "approver",
  create: install,
  update: (_before, after) => install(after),

  async read({ cluster }) {
    const states = await forAll(Object.values(cluster.controlPlanes), (machine) =>
      Host.of(machine)
        .run("reading its timer", APPROVER_STATE)
        .catch((error: unknown) => reportUnchecked(machine.name, messageOf(error))),
    );
    return { drift: states.some((state) => state && state.trim() !== "active") ? "a timer is stopped" : undefined };
  },

  delete: async (state) => void (await onControlPlanes(state, "ending its approvals", REMOVE_APPROVER)),
};
