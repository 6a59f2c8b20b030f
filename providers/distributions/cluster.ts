import { NO_PLAN } from "../../model/plan/plan";
import { UNFINISHED } from "../../model/stored-state";
import { type ClusterHandle, declare } from "../../operations/cluster/service";
import { establish, type Founding } from "../../operations/distributions/packaged/founding";
import { comparedAccess, lastControlPlanes } from "../cluster-init";
import { type FounderInputs, noteFailedRoll, offerOrigin, withOrigin } from "../origin";
import type { Provider } from "../provider";

export interface DistributionInputs extends Founding, FounderInputs {
  cluster: ClusterHandle;
}

/** Founds or adopts a k3s or MicroK8s cluster. */
export const distributionCluster: Provider<DistributionInputs, { authority: string; kubeconfig: string }> = {
  examine: withOrigin,

  declared(inputs, before) {
    declare(inputs.cluster);
    offerOrigin(inputs, before === undefined);
  },

  refusals(before, after) {
    if (before.spec.distribution !== after.spec.distribution)
      return [`A ${before.spec.distribution} cluster cannot become another kind.`];
    return lastControlPlanes(before.cluster, after.cluster);
  },

  plan(state, inputs) {
    if (state?.drift === UNFINISHED) noteFailedRoll(inputs.spec.name);
    return NO_PLAN;
  },

  compared: ({ cluster }) => comparedAccess(cluster),
  id: ({ spec }) => spec.name,
  create: establish,
  update: ({ authority, kubeconfig }) => Promise.resolve({ authority, kubeconfig }),
};
