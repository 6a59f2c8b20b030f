import { UserError } from "../../model/errors";
import { type Leaver, leaversAfter, type LedgerHost, successorOf } from "../../model/ledger";
import type { KnownMachine } from "../../model/machine";
import { mapValues } from "../../model/objects";
import { nodesIn, type Roster } from "../../model/plan/roster";
import { giveBack, notYetGone } from "../../operations/cluster/departure";
import { type ClusterHandle, latest, retire } from "../../operations/cluster/service";
import { forAll } from "../../operations/concurrency";
import { type Provider, withoutTrust } from "../provider";
import { noteLedger, withoutDeclared } from "../renames";

export interface LedgerInputs {
  owner: string;
  roster: Roster;
  /** These two are unknown at preview while a host is being checked. */
  cluster: ClusterHandle;
  machines: Record<string, KnownMachine>;
}

export interface LedgerRecord {
  edits: number;
  leaving: Leaver[];
}

type State = LedgerInputs & LedgerRecord;

/** By owner. An output would be unknown to the preview of `Departures`, so they are handed over inside the process. */
const handedOver = new Map<string, LedgerRecord>();

/** Empty if `--target` has left the ledger out. Leavers with a higher `edit` than `edits` are dropped by this very run. */
export const ledgerOf = (owner: string): LedgerRecord => handedOver.get(owner) ?? { edits: 0, leaving: [] };

const hostsOf = ({ cluster, machines }: Pick<LedgerInputs, "cluster" | "machines">): LedgerHost[] =>
  Object.values(machines).map((machine) => ({
    machine,
    controlPlane: Object.hasOwn(cluster.controlPlanes, machine.name),
  }));

function handOver(state: State, earlier: Leaver[], { owner, roster }: LedgerInputs): Leaver[] {
  const staying = new Set(nodesIn(roster).map(({ node }) => node));
  const leaving = leaversAfter(earlier, hostsOf(state), staying, state.edits + 1);
  handedOver.set(owner, { edits: state.edits, leaving });
  return leaving;
}

/** Stores each host before it is touched, and keeps it until it has left. Deleting it gives all of them back. */
export const ledger: Provider<LedgerInputs, LedgerRecord> = {
  declared: noteLedger,
  stays: (state, inputs) => void handOver(state, state.leaving, inputs),
  compared: ({ roster, machines }: Partial<LedgerInputs>) => ({
    roster,
    machines: mapValues(machines ?? {}, withoutTrust),
  }),
  id: () => "ledger",
  create: () => Promise.resolve({ edits: 0, leaving: [] }),

  async update(before, after) {
    const listed = Object.values(after.machines);
    const isTakenBack = ({ machine }: Leaver): boolean => after.machines[machine.name]?.address === machine.address;
    const earlier = await notYetGone(
      after.cluster,
      before.leaving.filter((leaver) => !isTakenBack(leaver)),
    );
    for (const leaver of earlier) {
      const successor = successorOf(leaver, listed);
      if (successor === undefined) continue;
      throw new UserError(
        `${leaver.machine.name} at ${leaver.machine.address} has not left yet, so ${successor.name} at ${successor.address} cannot take its place. Take the new one out of the stack file, let \`pulumi up\` finish, and then add it.`,
      );
    }
    return { edits: before.edits + 1, leaving: handOver(before, earlier, after) };
  },

  async delete(state) {
    const listed = withoutDeclared(state.cluster.id, hostsOf(state));
    if (listed.length === 0) return;
    await retire(latest(state.cluster));
    await retire(state.cluster);
    await forAll([...listed, ...state.leaving], (host) => giveBack(state.cluster, host));
  },
};
