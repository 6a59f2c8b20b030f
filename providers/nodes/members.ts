import type { DisruptionRules } from "../../model/config/kubernetes";
import type { KnownMachine } from "../../model/machine";
import {
  type MemberAction,
  memberActions,
  type Listed,
  type MemberList,
  planMembers,
  refusedNodeChanges,
} from "../../model/members";
import type { NodeSettings } from "../../model/node-settings";
import { mapValues } from "../../model/objects";
import { managedCluster } from "../../operations/cluster/entry";
import { findDrift, type Member, settledAmong, reconcileMembers } from "../../operations/cluster/members";
import { removeNode } from "../../operations/cluster/removal";
import { type ClusterHandle, latest, retire } from "../../operations/cluster/service";
import { forAll } from "../../operations/concurrency";
import { type Provider, withoutTrust } from "../provider";
import { withoutDeclared } from "../renames";
import { inheritedBy } from "./inherited";

/** Neither the cluster nor its settings are compared. They and the machines are unknown at preview while a host is being checked. */
export type MembersInputs = Omit<MemberList, "drifted"> &
  NodeSettings & {
    owner: string;
    machines: Record<string, KnownMachine>;
    cluster: ClusterHandle;
    rules: DisruptionRules;
  };

const membersOf = ({ nodes, machines }: MembersInputs): Member[] =>
  Object.values(machines).map((machine) => {
    const { controlPlane, marks } = nodes[machine.name] as Listed;
    return { machine, controlPlane, marks };
  });

/** Joins or adopts the listed hosts, and sets their labels and taints. Deleting it ends the cluster. */
export const members: Provider<MembersInputs, Pick<MemberList, "drifted">> = {
  refusals: refusedNodeChanges,
  plan: (state, inputs) => planMembers(state, inputs, inheritedBy(inputs.owner)),
  compared: ({ nodes, serials, machines }: Partial<MembersInputs>) => ({
    nodes,
    serials,
    machines: mapValues(machines ?? {}, withoutTrust),
  }),
  id: () => "members",

  async create(inputs) {
    const cluster = managedCluster(inputs.cluster, inputs, inputs.rules);
    const all = membersOf(inputs);
    const inherited = inheritedBy(inputs.owner);
    const settled = await settledAmong(
      cluster,
      all.filter(({ machine }) => inherited.has(machine.name)),
    );
    const actionFor = ({ machine }: Member): MemberAction => (settled.has(machine.name) ? "mark" : "join");
    await reconcileMembers(
      cluster,
      all.map((member) => ({ ...member, action: actionFor(member) })),
    );
    return {};
  },

  async update(before, after) {
    const actions = memberActions(before, after);
    const due = membersOf(after).flatMap((member) => {
      const action = actions.get(member.machine.name);
      return action === undefined ? [] : { ...member, action };
    });
    await reconcileMembers(managedCluster(after.cluster, after, after.rules), due);
    return {};
  },

  async read(state) {
    const drifted = await findDrift(state.cluster, membersOf(state), state.drifted ?? {});
    const sentences = Object.entries(drifted).map(([name, reason]) => `${name}: ${reason}`);
    return sentences.length === 0 ? { drifted: undefined, drift: undefined } : { drifted, drift: sentences.join("; ") };
  },

  async delete(state) {
    const ending = withoutDeclared(state.cluster.id, membersOf(state));
    if (ending.length === 0) return;
    await retire(latest(state.cluster));
    await forAll(ending, (member) => removeNode(state.cluster, { ...member, name: member.machine.name }));
  },
};
