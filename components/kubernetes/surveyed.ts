import * as pulumi from "@pulumi/pulumi";
import type { PatchingSettings } from "../../model/config/patching";
import type { SourceSettings } from "../../model/config/sources";
import type { KnownMachine, Trust } from "../../model/machine";
import { mapValues } from "../../model/objects";
import { type Listing, listMachines } from "../listing";
import { machineInput } from "../machine";
import { type DeepInput, Managed } from "../managed";
import type { ClusterNode } from "./nodes";

export interface HostedClusterArgs {
  /** The cluster's name. The resource's name by default. */
  clusterName?: string;
  nodes: ClusterNode[];
  /** As `sources` in a stack file. */
  sources?: SourceSettings;
  /** As `patching` in a stack file. */
  patching?: PatchingSettings;
  /** Encrypts `sources` and the settings that are passed through in the state. */
  secretSettings?: boolean;
}

export const knownMachine = (
  { nodeName, machine }: ClusterNode,
  trust: pulumi.Output<Record<string, Trust>>,
): DeepInput<KnownMachine> => ({
  ...machineInput(nodeName, machine),
  trust: trust.apply((all) => all[nodeName] as Trust),
});

export const ownerOf = (clusterName: string): string => `${pulumi.getProject()}/${pulumi.getStack()}/${clusterName}`;

/** Declares the first contact with a cluster's hosts. */
export function surveyHosts(
  name: string,
  { clusterName = name, nodes }: HostedClusterArgs,
  distribution: string | undefined,
  parent: pulumi.Resource,
): { id: pulumi.Output<string>; machines: Record<string, DeepInput<KnownMachine>>; listing: Listing } {
  const byName = Object.fromEntries(nodes.map((node) => [node.nodeName, node]));
  const hosts = mapValues(byName, (node, key) => machineInput(key, node.machine));
  const survey = new Managed("HostSurvey", name, { owner: ownerOf(clusterName), hosts, distribution }, { parent }, [
    "trust",
  ]);
  const trust = survey.output("trust");
  return {
    id: survey.id,
    machines: mapValues(byName, (node) => knownMachine(node, trust)),
    listing: listMachines(
      nodes.map(({ nodeName, role, machine }) => ({ name: nodeName, role, machine })),
      trust,
    ),
  };
}
