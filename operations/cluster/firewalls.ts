// Keeps the hosts' own firewalls open for a cluster's nodes, as those come and go.
import { Mutex } from "async-mutex";
import { warn } from "../../clients/progress";
import { type FirewallPeer, type FirewallPolicy, type Opening, openingsOf } from "../../model/firewall";
import { keyedLines } from "../../model/host-facts";
import type { KnownMachine } from "../../model/machine";
import { CLOSE_UNLESS_NODE, firewallCheckScript, firewallScript } from "../../model/scripts/firewall";
import { forAll } from "../concurrency";
import { runIfReachable } from "./service";

export interface FirewallNode {
  machine: KnownMachine;
  controlPlane: boolean;
  isEtcd?: true;
}

export interface Firewalls {
  policy: FirewallPolicy;
  /** With those that have left the stack file, until they have left the cluster. */
  nodes: FirewallNode[];
  /** The names of those whose firewall is on. */
  guarded: string[];
}

export interface Outcome {
  guarded: string[];
  /** Those of them that could not be reached. */
  behind: string[];
}

const peerOf = ({ machine, controlPlane, isEtcd }: FirewallNode): FirewallPeer => ({
  ...machine,
  controlPlane,
  isEtcd,
});

const openingsAt = (node: FirewallNode, { nodes, policy }: Firewalls): Opening[] =>
  openingsOf(peerOf(node), nodes.map(peerOf), policy);

/** The list of openings grows with the cluster, so a host without a firewall is not sent one. */
async function hasFirewall({ machine }: FirewallNode): Promise<boolean> {
  const answer = await runIfReachable(machine, "looking for its firewall", firewallCheckScript([]));
  return typeof answer === "string" && keyedLines(answer)("firewall").length > 0;
}

/** `unseen` are asked whether they have a firewall. One that is down must not block its own replacement. */
export async function openFirewalls(firewalls: Firewalls, unseen: FirewallNode[]): Promise<Outcome> {
  const outcome: Outcome = { guarded: [], behind: [] };
  await forAll(firewalls.nodes, async (node) => {
    const { name } = node.machine;
    if (!firewalls.guarded.includes(name) && !(unseen.includes(node) && (await hasFirewall(node)))) return;
    const script = firewallScript("node", openingsAt(node, firewalls));
    const answer = await runIfReachable(node.machine, "setting its firewall", script);
    if (answer instanceof Error) {
      warn(name, `its firewall keeps its old rules until a later run: ${answer.message}`);
      outcome.behind.push(name);
    }
    if (answer instanceof Error || keyedLines(answer)("firewall").length > 0) outcome.guarded.push(name);
  });
  return { guarded: outcome.guarded.sort(), behind: outcome.behind.sort() };
}

/** The names of the hosts whose firewall lacks an opening. */
export async function firewallsLackingRules(firewalls: Firewalls): Promise<string[]> {
  const names = await forAll(firewalls.nodes, async (node) => {
    if (!(await hasFirewall(node))) return [];
    const script = firewallCheckScript(openingsAt(node, firewalls));
    const answer = await runIfReachable(node.machine, "reading its firewall", script);
    return typeof answer === "string" && keyedLines(answer)("lacks").length > 0 ? [node.machine.name] : [];
  });
  return names.flat();
}

export async function closeFirewall({ machine }: FirewallNode): Promise<void> {
  const answer = await runIfReachable(machine, "closing its ports", CLOSE_UNLESS_NODE);
  if (answer instanceof Error && !machine.disposable)
    warn(machine.name, `its firewall keeps the cluster's ports open.`);
}

/** By the cluster's id. A node leaves long after the firewalls were set, by a resource that has no list of the others. */
const current = new Map<string, Firewalls>();
const oneAtATime = new Mutex();

export const noteFirewalls = (clusterId: string, firewalls: Firewalls): void => void current.set(clusterId, firewalls);

/** For a host that has left its cluster: its own ports close, and so do the others' to it. */
export function closePortsTo(clusterId: string, { name, address }: KnownMachine): Promise<void> {
  return oneAtATime.runExclusive(async () => {
    const firewalls = current.get(clusterId);
    const gone = firewalls?.nodes.find(({ machine }) => machine.name === name && machine.address === address);
    if (firewalls === undefined || gone === undefined) return;
    firewalls.nodes = firewalls.nodes.filter((node) => node !== gone);
    await openFirewalls(firewalls, []);
    if (firewalls.guarded.includes(name)) await closeFirewall(gone);
  });
}
