import { isOutOfReach, HostKeyError } from "../clients/ssh/errors";
import type { FirewallPolicy } from "../model/firewall";
import { type ClusterAccess, isSameSystem, type KnownMachine } from "../model/machine";
import { mapValues } from "../model/objects";
import {
  closeFirewall,
  type FirewallNode,
  type Firewalls,
  noteFirewalls,
  openFirewalls,
  type Outcome,
  firewallsLackingRules,
} from "../operations/cluster/firewalls";
import { isForgotten } from "../operations/cluster/forgotten";
import { forAll } from "../operations/concurrency";
import { membershipOf } from "../operations/machines/survey";
import { type Provider, withoutTrust } from "./provider";

export interface FirewallInputs {
  /** These three are unknown at preview while a host is being checked. */
  cluster: Pick<ClusterAccess, "id" | "controlPlanes">;
  machines: Record<string, KnownMachine>;
  etcdHosts?: Record<string, KnownMachine>;
  policy: FirewallPolicy;
}

export interface FirewallRecord extends Outcome {
  /** Out of the stack file, but not yet drained when this was stored. */
  leaving: FirewallNode[];
}

const nodesOf = ({ cluster, machines, etcdHosts = {} }: FirewallInputs): FirewallNode[] => [
  ...Object.values(machines).map((machine) => ({
    machine,
    controlPlane: Object.hasOwn(cluster.controlPlanes, machine.name),
  })),
  ...Object.values(etcdHosts).map((machine) => ({ machine, controlPlane: false, isEtcd: true as const })),
];

const firewallsOf = (state: FirewallInputs & FirewallRecord): Firewalls => ({
  policy: state.policy,
  nodes: [...nodesOf(state), ...state.leaving],
  guarded: state.guarded,
});

async function stillMarked(nodes: FirewallNode[], clusterId: string): Promise<FirewallNode[]> {
  const found = await forAll(nodes, async (node) => {
    try {
      return !isForgotten(node.machine.name) && (await membershipOf(node.machine))?.cluster === clusterId ? [node] : [];
    } catch (error) {
      if (isOutOfReach(error) || error instanceof HostKeyError) return [];
      throw error;
    }
  });
  return found.flat();
}

async function open(
  inputs: FirewallInputs,
  known: Omit<FirewallRecord, "behind">,
  seen: KnownMachine[],
): Promise<FirewallRecord> {
  const firewalls = firewallsOf({ ...inputs, ...known, behind: [] });
  const byName = new Map(seen.map((machine) => [machine.name, machine]));
  const unseen = firewalls.nodes.filter(({ machine }) => {
    const earlier = byName.get(machine.name);
    return earlier === undefined || !isSameSystem(earlier, machine);
  });
  const outcome = await openFirewalls(firewalls, unseen);
  noteFirewalls(inputs.cluster.id, { ...firewalls, guarded: outcome.guarded });
  return { ...outcome, leaving: known.leaving };
}

/** Opens the ports of a cluster in each host's firewalld or ufw, before any node needs them. */
export const firewall: Provider<FirewallInputs, FirewallRecord> = {
  compared: ({ machines, etcdHosts, policy }: Partial<FirewallInputs>) => ({
    policy,
    nodes: mapValues({ ...machines, ...etcdHosts }, withoutTrust),
  }),
  stays: (state) => noteFirewalls(state.cluster.id, firewallsOf(state)),
  isDue: ({ behind }) => behind.length > 0,
  id: () => "firewall",
  create: (inputs) => open(inputs, { guarded: [], leaving: [] }, []),

  async update(before, after) {
    const staying = new Set(nodesOf(after).map(({ machine }) => machine.name));
    // A host that left in an earlier run is often off by now. It is worth its timeout only if a firewall has rules for it.
    const known = before.guarded.length > 0 ? firewallsOf(before).nodes : nodesOf(before);
    const dropped = known.filter(({ machine }) => !staying.has(machine.name));
    const leaving = await stillMarked(dropped, after.cluster.id);
    const seen = before.drift === undefined ? firewallsOf(before).nodes.map(({ machine }) => machine) : [];
    return open(after, { guarded: before.guarded, leaving }, seen);
  },

  async read(state) {
    const shut = await firewallsLackingRules(firewallsOf({ ...state, leaving: [] }));
    return { drift: shut.length === 0 ? undefined : `the firewall of ${shut.join(", ")} lacks a port of the cluster` };
  },

  async delete(state) {
    const guarded = nodesOf(state).filter(({ machine }) => state.guarded.includes(machine.name) && !machine.disposable);
    await forAll(guarded, closeFirewall);
  },
};
