import * as pulumi from "@pulumi/pulumi";
import type { KnownMachine, Trust } from "../../model/machine";
import { mapValues } from "../../model/objects";
import { type Listing, listMachines } from "../listing";
import { type MachineArgs, machineInput } from "../machine";
import { type DeepInput, Managed } from "../managed";
import type { OfflineSupply } from "../offline/air-gap";
import { claimName } from "../unique-names";
import { type NodeDescription, noteListed } from "./nodes";
import type { PatchingSettings, SourceSettings } from "../../model/config/settings";

export interface HostedClusterArgs {
  /** The cluster's name. The resource's name by default. */
  clusterName?: string;
  nodes: NodeDescription[];
  /** Machines that are no nodes, by name, such as a bastion. They are patched after the nodes, and `kubestead status` shows them. */
  otherMachines?: Record<string, MachineArgs>;
  /** As `sources` in a stack file. */
  sources?: SourceSettings;
  /** As `patching` in a stack file. */
  patching?: PatchingSettings;
  /** Encrypts `sources` and the settings that are passed through in the state. */
  secretSettings?: boolean;
}

export const knownMachine = (
  { nodeName, machine }: Pick<NodeDescription, "nodeName" | "machine">,
  trust: pulumi.Output<Record<string, Trust>>,
): DeepInput<KnownMachine> => ({
  ...machineInput(nodeName, machine),
  trust: trust.apply((all) => all[nodeName] as Trust),
});

export const ownerOf = (clusterName: string): string => `${pulumi.getProject()}/${pulumi.getStack()}/${clusterName}`;

/** The id of a cluster. No other in the program may have it, or each would take the other's hosts for its own. */
export function claimOwner(clusterName: string, component: string): string {
  claimName("cluster", clusterName, component);
  return ownerOf(clusterName);
}

/** Declares the first contact with a cluster's hosts. */
export function surveyHosts(
  name: string,
  { clusterName = name, nodes }: HostedClusterArgs,
  distribution: string | undefined,
  parent: pulumi.Resource,
  offline?: OfflineSupply,
): {
  owner: string;
  survey: pulumi.Resource;
  trust: pulumi.Output<Record<string, Trust>>;
  id: pulumi.Output<string>;
  machines: Record<string, DeepInput<KnownMachine>>;
  listing: Listing;
} {
  noteListed(nodes);
  const byName = Object.fromEntries(nodes.map((node) => [node.nodeName, node]));
  const hosts = mapValues(byName, (node, key) => machineInput(key, node.machine));
  const inputs = {
    owner: claimOwner(clusterName, name),
    hosts,
    distribution,
    platforms: offline?.platforms,
  };
  const survey = new Managed("HostSurvey", name, inputs, { parent, dependsOn: offline?.checked }, ["trust"]);
  const trust = survey.output("trust");
  return {
    owner: inputs.owner,
    survey,
    trust,
    id: survey.id,
    machines: mapValues(byName, (node) => knownMachine(node, trust)),
    listing: listMachines(
      nodes.map(({ nodeName, role, machine }) => ({ name: nodeName, role, machine })),
      trust,
    ),
  };
}
