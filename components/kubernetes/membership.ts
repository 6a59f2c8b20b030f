// What the nodes of kubeadm, k3s and MicroK8s clusters have in common. Each resource here stands for all of them, since
// Pulumi's own backends write the whole state at every step.
import type * as pulumi from "@pulumi/pulumi";
import type { DisruptionRules } from "../../model/config/kubernetes";
import { isControlPlane, type KnownMachine } from "../../model/machine";
import { marksFor } from "../../model/node-marks";
import { type Roster, rosterOf } from "../../model/plan/roster";
import type { ClusterHandle } from "../../operations/cluster/service";
import { machineInput } from "../machine";
import { type DeepInput, Managed, Packed } from "../managed";
import type { Intent } from "./intent";
import type { NodeDescription } from "./nodes";

export type Machines = Record<string, DeepInput<KnownMachine>>;

export const rosterOfNodes = (nodes: NodeDescription[]): Roster =>
  rosterOf(nodes.map(({ nodeName, role }) => ({ node: nodeName, controlPlane: isControlPlane(role) })));

export function machinesOfRole(controlPlane: boolean, nodes: NodeDescription[], machines: Machines): Machines {
  const names = nodes.filter(({ role }) => isControlPlane(role) === controlPlane).map(({ nodeName }) => nodeName);
  return Object.fromEntries(names.map((name) => [name, machines[name] as DeepInput<KnownMachine>]));
}

export interface Membership {
  owner: string;
  nodes: NodeDescription[];
  cluster: DeepInput<ClusterHandle>;
  machines: Machines;
}

/** Whatever touches a node's host must depend on it. */
export function declareLedger(
  name: string,
  { owner, nodes, cluster, machines }: Membership,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const inputs = { owner, roster: rosterOfNodes(nodes), packed: new Packed({ cluster, machines }) };
  // The hosts that are leaving are stored with their logins.
  const secret = { ...options, additionalSecretOutputs: ["leaving"] };
  return new Managed<"Ledger", "cluster" | "machines">("Ledger", name, inputs, secret);
}

export function declareMembers(
  name: string,
  { owner, nodes, cluster, machines }: Membership,
  {
    intent,
    settings,
    rules,
  }: { intent: Intent; settings: Partial<Record<"spec" | "hostSettings", unknown>>; rules: DisruptionRules },
  options: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const listed = nodes.map(({ nodeName, role, machine, marks }) => {
    const { address, secondAddress } = machineInput(nodeName, machine);
    const entry = { address, secondAddress, controlPlane: isControlPlane(role), marks: marksFor(role, marks) };
    return [nodeName, entry] as const;
  });
  const inputs = {
    owner,
    nodes: Object.fromEntries(listed),
    serials: intent.ofNodes,
    packed: new Packed({ cluster, machines, rules, ...settings }) as Packed<never>,
  };
  return new Managed<"Members", "cluster" | "machines" | "rules" | "spec">("Members", name, inputs, options);
}

export function declareDepartures(
  name: string,
  { owner, nodes, cluster }: Membership,
  options: pulumi.CustomResourceOptions,
): void {
  const inputs = { owner, roster: rosterOfNodes(nodes), packed: new Packed({ cluster }) };
  new Managed<"Departures", "cluster">("Departures", name, inputs, options);
}
