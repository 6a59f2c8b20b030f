import * as pulumi from "@pulumi/pulumi";
import { existingSchema } from "../../model/config/distributions";
import type { ExistingSettings } from "../../model/config/settings";
import { sourcesSchema } from "../../model/config/sources";
import { withLateValues } from "../late-values";
import type { Listing } from "../listing";
import { Managed } from "../managed";
import { validated } from "../user-errors";
import { Intent } from "./intent";
import { rosterOfNodes } from "./membership";
import { declarePatching, type PatchReport } from "./patching";
import { protectSources } from "./secrets";
import { type HostedClusterArgs, surveyHosts } from "./surveyed";

export interface ExistingClusterArgs extends HostedClusterArgs {
  /** As `existing` in a stack file. */
  existing: ExistingSettings;
}

/** Any cluster, to be patched. Nothing is installed on it, and deleting this touches nothing. */
export class ExistingCluster extends pulumi.ComponentResource {
  readonly listing: Listing;
  /** What the last run of patching did to each node. */
  readonly patching?: PatchReport;

  constructor(name: string, args: ExistingClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const existing = validated(name, existingSchema, args.existing);
    const sources = protectSources(validated(name, sourcesSchema, args.sources ?? {}), args.secretSettings ?? false);
    super("kubestead:kubernetes:ExistingCluster", name, {}, options);
    const { id, machines, listing } = surveyHosts(name, args, undefined, this);
    const { kubeconfig: text, kubeconfigFile: file, context } = existing;
    const cluster = {
      id,
      controlPlanes: {},
      kubeconfig: { text: text && pulumi.secret(withLateValues(text)), file, context },
    };
    const intent = new Intent(name, { nodes: args.nodes, patching: args.patching }, this);
    const confirmed = new Managed(
      "ExistingCluster",
      name,
      { cluster, machines, serials: intent.ofCluster },
      { parent: this },
    );
    const roster = rosterOfNodes(args.nodes);
    const target = {
      cluster,
      machines,
      sources,
      rules: existing,
      ownsRuntime: false,
      roster,
      intent,
      otherMachines: args.otherMachines,
    };
    this.patching = declarePatching(name, args.patching, target, { parent: this, dependsOn: confirmed })?.report;
    this.listing = listing;
    this.registerOutputs({});
  }
}
