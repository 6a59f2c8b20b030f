import { ClusterLink } from "../clients/kubernetes/cluster-link";
import type { ClusterAccess } from "../model/machine";
import type { PatchOutcome } from "../model/patching/updates";
import { Patching, type PatchRequest } from "../operations/patching/patch";
import type { Provider } from "./provider";

export interface PatchingInputs extends PatchRequest {
  cluster: ClusterAccess;
}

type Added = { outcomes: Record<string, PatchOutcome> };

const patch = async (inputs: PatchingInputs): Promise<Added> => ({
  outcomes: await new Patching(ClusterLink.to(inputs.cluster), inputs).run(),
});

/** Patches every node once for each revision. It has no `delete`. */
export const patching: Provider<PatchingInputs, Added> = {
  notes: (before, { patching: { revision } }) =>
    before.patching.revision === revision ? [] : ["Each node that has updates will be drained, and may be rebooted."],
  compared: (inputs) => inputs.patching,
  id: () => "patching",
  create: patch,
  update: async ({ patching: { revision }, outcomes }, after) =>
    revision === after.patching.revision ? { outcomes } : patch(after),
};
