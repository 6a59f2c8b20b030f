import type * as pulumi from "@pulumi/pulumi";
import { type DisruptionRules, rulesOf } from "../../model/config/kubernetes";
import { patchingSchema, type PatchingSettings } from "../../model/config/patching";
import type { Sources } from "../../model/config/sources";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import type { PatchOutcome } from "../../model/patching/updates";
import { type DeepInput, Managed } from "../managed";
import { validated } from "../user-errors";

export type PatchReport = pulumi.Output<Record<string, PatchOutcome>>;

export interface Patchable {
  cluster: DeepInput<ClusterAccess>;
  machines: Record<string, DeepInput<KnownMachine>>;
  sources: DeepInput<Sources>;
  rules: DisruptionRules;
  ownsRuntime: boolean;
}

export function declarePatching(
  name: string,
  settings: PatchingSettings | undefined,
  { rules, ...target }: Patchable,
  options: pulumi.CustomResourceOptions,
): PatchReport | undefined {
  if (settings === undefined) return undefined;
  const inputs = { ...target, rules: rulesOf(rules), patching: validated("patching", patchingSchema, settings) };
  return new Managed("Patching", name, inputs, options, ["outcomes"]).output("outcomes");
}

export function declarePackages(
  name: string,
  packages: string[] = [],
  { machines, sources }: Patchable,
  options: pulumi.CustomResourceOptions,
): void {
  if (packages.length > 0) new Managed("HostPackages", name, { machines, sources, packages }, options);
}
