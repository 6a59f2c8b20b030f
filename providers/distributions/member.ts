import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { reportUnchecked } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { isSameSystem } from "../../model/machine";
import type { PackagedSettings } from "../../model/node-settings";
import { mark } from "../../operations/cluster/mark";
import { removeNode } from "../../operations/cluster/removal";
import { distributionOf } from "../../operations/distributions";
import { comparedMember, enterMember, type MemberInputs, planMember, refusedNodeChanges } from "../member";
import type { Provider } from "../provider";

/** Joins or adopts a node of k3s or MicroK8s. Deleting it drains and removes the node. */
export const distributionMember: Provider<MemberInputs & PackagedSettings, { nodeName: string }> = {
  refusals: refusedNodeChanges,
  plan: planMember,
  compared: comparedMember,
  id: ({ machine }) => machine.name,
  create: async (inputs) => ({ nodeName: await enterMember(inputs, false) }),

  async update(before, after) {
    const isReplaced = !isSameSystem(before.machine, after.machine);
    if (isReplaced || before.listing !== after.listing) return { nodeName: await enterMember(after, isReplaced) };
    await mark(ClusterLink.to(after.cluster).api, before.nodeName, after.marks);
    return { nodeName: before.nodeName };
  },

  async read({ cluster, machine }) {
    try {
      const { isMember } = await distributionOf(cluster).inspect(ClusterLink.to(cluster), machine);
      return isMember ? {} : "gone";
    } catch (error) {
      if (!isOutOfReach(error)) throw error;
      reportUnchecked(machine.name, error.message);
      return {};
    }
  },

  delete: ({ cluster, machine, controlPlane, nodeName }) =>
    removeNode(cluster, { name: nodeName, controlPlane, machine }),
};
