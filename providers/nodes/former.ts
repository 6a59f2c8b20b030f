// The resources that each node had before there were ledgers. They are never made again, and only ever deleted.
import { UserError } from "../../model/errors";
import type { LedgerHost } from "../../model/ledger";
import { giveBack } from "../../operations/cluster/departure";
import { removeNode } from "../../operations/cluster/removal";
import { type ClusterHandle, isInService, latest } from "../../operations/cluster/service";
import type { Provider } from "../provider";
import { hasLedger, withoutDeclared } from "../renames";

export interface FormerState extends LedgerHost {
  cluster: ClusterHandle;
  nodeName?: string;
}

const never = (): never => {
  throw new Error("A resource for one node cannot be made any more.");
};

/** Deleting it does nothing. */
export const formerMarker: Provider<FormerState> = { compared: never, id: never, create: never, update: never };

/** It acts only for a node that has left the program in the same run, or whose cluster ends. */
function former(act: (state: FormerState) => Promise<void>): Provider<FormerState> {
  return {
    ...formerMarker,
    async delete(state) {
      const { cluster, machine } = state;
      if (withoutDeclared(cluster.id, [state]).length === 0) return;
      if (!hasLedger(cluster.id) && (await isInService(latest(cluster))))
        throw new UserError(
          `${machine.name}: --target can no longer name one node, and it was left as it is. Run \`pulumi up\` without --target. To remove a node, take it out of the stack file.`,
        );
      await act(state);
    },
  };
}

export const formerMember = former(({ cluster, machine, controlPlane, nodeName = machine.name }) =>
  removeNode(cluster, { name: nodeName, controlPlane, machine }),
);

export const formerPreparation = former((state) => giveBack(state.cluster, state));
