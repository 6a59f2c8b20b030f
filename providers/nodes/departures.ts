import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { departureKey, type Leaver } from "../../model/ledger";
import { removalStep } from "../../model/plan/members";
import { nodesIn, type Roster } from "../../model/plan/roster";
import { recordDeparted } from "../../operations/cluster/departed";
import { depart } from "../../operations/cluster/departure";
import type { ClusterHandle } from "../../operations/cluster/service";
import { forAll } from "../../operations/concurrency";
import type { Provider } from "../provider";
import { ledgerOf } from "./ledger";

export interface DeparturesInputs {
  owner: string;
  /** Once it is stored, all of these have been members. */
  roster: Roster;
  cluster: ClusterHandle;
}

export interface Departed {
  /** By `departureKey`. The ledger drops them only at its next edit. */
  done: string[];
}

type State = DeparturesInputs & Departed;

const pending = (state: State | undefined, { owner }: DeparturesInputs): Leaver[] =>
  ledgerOf(owner).leaving.filter((leaver) => !state?.done.includes(departureKey(leaver)));

const membersIn = (state: State | undefined): Set<string> =>
  new Set(state ? nodesIn(state.roster).map(({ node }) => node) : []);

async function removeLeavers(state: State | undefined, inputs: DeparturesInputs): Promise<Departed> {
  const members = membersIn(state);
  const listed = ledgerOf(inputs.owner).leaving.map(departureKey);
  const done = state?.done.filter((key) => listed.includes(key)) ?? [];
  const leavers = pending(state, inputs);
  try {
    await forAll(leavers, async (leaver) => {
      await depart(inputs.cluster, leaver, members.has(leaver.machine.name));
      done.push(departureKey(leaver));
    });
    if (leavers.length > 0) await recordDeparted(ClusterLink.to(inputs.cluster).api, done);
  } catch (error) {
    throw Object.assign(error as Error, { learned: { done } });
  }
  return { done };
}

/** Drains and removes the nodes that the ledger has as leaving. It comes last, so that their successors work by then. */
export const departures: Provider<DeparturesInputs, Departed> = {
  plan(state, inputs) {
    const members = membersIn(state);
    // `Rollout` announces those that this edit drops.
    const overdue = pending(state, inputs).filter(({ edit }) => edit <= ledgerOf(inputs.owner).edits);
    const steps = overdue.map(({ machine: { name }, controlPlane }) => ({
      ...removalStep({ node: name, controlPlane }),
      certain: members.has(name),
    }));
    return { steps };
  },
  compared: ({ roster }) => roster,
  isDue: (state, inputs) => pending(state, inputs).length > 0,
  remembersFailure: true,
  id: () => "departures",
  create: (inputs) => removeLeavers(undefined, inputs),
  update: removeLeavers,
};
