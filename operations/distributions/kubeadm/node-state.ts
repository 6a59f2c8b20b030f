import { step } from "../../../clients/progress";
import { HostKeyError, isOutOfReach } from "../../../clients/ssh/errors";
import { Host } from "../../../clients/ssh/host";
import { keyedLines } from "../../../model/host-facts";
import type { KnownMachine } from "../../../model/machine";
import { type Membership, parseMembership } from "../../../model/membership";
import { NODE_STATE_SCRIPT, resetScript } from "../../../model/scripts/kubeadm";

export interface NodeState {
  membership: Membership | undefined;
  hasKubelet: boolean;
  hasApiServer: boolean;
  /** It is of a cluster that others built. */
  isAdopted?: boolean;
  /** kubestead has added it to such a cluster. */
  isCopy?: boolean;
  /** Of its kubelet. */
  version?: string;
  /** A service that a node needs. */
  stopped?: string;
  /** The digest of the settings that it was last prepared with. */
  preparedWith?: string;
}

export async function nodeState(machine: KnownMachine): Promise<NodeState> {
  const found = keyedLines(await Host.of(machine).run("reading its state", NODE_STATE_SCRIPT, { seconds: 1300 }));
  return {
    membership: parseMembership(found("membership")[0] ?? ""),
    hasKubelet: found("kubelet").length > 0,
    hasApiServer: found("api-server").length > 0,
    isAdopted: found("adopted").length > 0,
    isCopy: found("adopted")[0]?.endsWith("copy"),
    version: found("version")[0],
    stopped: found("stopped")[0],
    preparedWith: found("prepared-with")[0],
  };
}

/** The state, or the error that says why the host cannot be asked. */
export const nodeStateIfReachable = (machine: KnownMachine): Promise<NodeState | Error> =>
  nodeState(machine).catch((error: unknown) => {
    if (isOutOfReach(error)) return error;
    throw error;
  });

/** As well, a changed host key is no error: the host may have been reinstalled since it was stored. */
export const nodeStateIfKnown = (machine: KnownMachine): Promise<NodeState | Error> =>
  nodeStateIfReachable(machine).catch((error: unknown) => {
    if (error instanceof HostKeyError) return error;
    throw error;
  });

export const hasLeftovers = ({ membership, hasKubelet }: NodeState): boolean =>
  hasKubelet || (membership?.stage ?? "prepared") !== "prepared";

export async function resetNode(machine: KnownMachine, clusterId: string): Promise<void> {
  const script = resetScript({ node: machine.name, cluster: clusterId });
  await step(machine.name, "resetting", () => Host.of(machine).run("kubeadm reset", script, { seconds: 1800 }));
}
