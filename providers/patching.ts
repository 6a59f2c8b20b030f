import { ClusterLink } from "../clients/kubernetes/cluster-link";
import type { ClusterAccess } from "../model/machine";
import type { PatchOutcome } from "../model/patching/updates";
import { NO_PLAN, type Plan } from "../model/plan/plan";
import type { Roster } from "../model/plan/roster";
import { planPatching } from "../model/plan/upkeep";
import { withRollOrder } from "../model/plan/waves";
import { recoverNodes } from "../operations/cluster/recovery";
import { Disruptor } from "../operations/disruption/disruptor";
import { Patching, type PatchRequest } from "../operations/patching/patch";
import type { Provider } from "./provider";

export interface PatchingInputs extends PatchRequest {
  cluster: ClusterAccess;
  roster: Roster;
  /** Those of `others`, which are not always known at preview. */
  otherNames?: string[];
}

type Added = { outcomes: Record<string, PatchOutcome> };

async function patch(inputs: PatchingInputs, plan: Plan): Promise<Added> {
  const link = ClusterLink.to(inputs.cluster);
  return { outcomes: await new Patching(link, new Disruptor(link, inputs.rules, plan), inputs).run() };
}

/** Patches every node once for each revision. It has no `delete`. */
export const patching: Provider<PatchingInputs, Added> = {
  plan: (state, { patching, roster, rules, otherNames = [] }) =>
    state?.patching.revision === patching.revision
      ? NO_PLAN
      : withRollOrder(planPatching(roster, patching, rules.allowApiDowntime, otherNames), rules.roll),
  compared: ({ patching, serial }) => ({ patching, serial }),
  id: () => "patching",
  create: (inputs, _id, plan) => patch(inputs, plan),

  async update(before, after, _id, plan) {
    if (before.patching.revision !== after.patching.revision) return patch(after, plan);
    if (before.serial !== after.serial) await recoverNodes(after.cluster, after.machines);
    return { outcomes: before.outcomes };
  },
};
