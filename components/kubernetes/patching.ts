import * as pulumi from "@pulumi/pulumi";
import type { Membership } from "./membership";
import { type DisruptionRules, rulesOf } from "../../model/config/kubernetes";
import { patchingSchema } from "../../model/config/patching";
import type { Sources } from "../../model/config/sources";
import type { PatchingSettings } from "../../model/config/settings";
import type { ClusterAccess, KnownMachine, OtherMachine } from "../../model/machine";
import { mapValues } from "../../model/objects";
import type { PatchOutcome } from "../../model/patching/updates";
import { PATCHING_KEY } from "../../model/plan/intent";
import type { Roster } from "../../model/plan/roster";
import { type MachineArgs, machineInput } from "../machine";
import { type DeepInput, Managed, Packed } from "../managed";
import { validated } from "../user-errors";
import type { Intent } from "./intent";
import { declareDepartures } from "./membership";

export type PatchReport = pulumi.Output<Record<string, PatchOutcome>>;

export interface Patchable {
  cluster: DeepInput<ClusterAccess>;
  machines: Record<string, DeepInput<KnownMachine>>;
  sources: DeepInput<Sources>;
  rules: DisruptionRules;
  ownsRuntime: boolean;
  /** If the packages come from an offline mirror. */
  bundleId?: pulumi.Output<string>;
  otherMachines?: Record<string, MachineArgs>;
  roster: Roster;
  intent: Intent;
}

/** They are recorded with or without patching, since `kubestead status` shows them. */
function declareOthers(
  name: string,
  others: Record<string, MachineArgs>,
  options: pulumi.CustomResourceOptions,
): DeepInput<OtherMachine>[] | undefined {
  if (Object.keys(others).length === 0) return undefined;
  const machines = mapValues(others, (machine, key) => machineInput(key, machine));
  const keys = new Managed("OtherMachines", name, { machines }, options, ["keys"]).output("keys");
  return Object.entries(machines).map(([key, machine]) => ({ ...machine, keys: keys.apply((all) => all[key]) }));
}

export function declarePatching(
  name: string,
  settings: PatchingSettings | undefined,
  { cluster, machines, sources, rules, ownsRuntime, bundleId, otherMachines = {}, roster, intent }: Patchable,
  options: pulumi.CustomResourceOptions,
): { resource: pulumi.Resource; report: PatchReport } | undefined {
  const others = declareOthers(name, otherMachines, options);
  if (settings === undefined) return undefined;
  const inputs = {
    patching: validated("patching", patchingSchema, settings),
    serial: intent.serial(PATCHING_KEY),
    rules: rulesOf(rules),
    roster,
    sources,
    ownsRuntime,
    bundleId,
    otherNames: others && Object.keys(otherMachines),
    packed: new Packed({ cluster, machines, others }),
  };
  const resource = new Managed<"Patching", "cluster" | "machines" | "others">("Patching", name, inputs, options, [
    "outcomes",
  ]);
  return { resource, report: resource.output("outcomes") };
}

function declarePackages(
  name: string,
  packages: string[] = [],
  { machines, sources }: Patchable,
  options: pulumi.CustomResourceOptions,
): void {
  if (packages.length > 0) new Managed("HostPackages", name, { machines, sources, packages }, options);
}

function declareMirrorClients(
  name: string,
  { machines, sources, bundleId }: Patchable,
  options: pulumi.CustomResourceOptions,
): void {
  if (bundleId !== undefined)
    new Managed("MirrorClients", name, { bundleId, sources, machines: pulumi.secret(machines) }, options);
}

/** All that follows once the listed nodes work. Those that are no longer listed leave last. */
export function declareUpkeep(
  name: string,
  { packages, patching }: { packages?: string[]; patching?: PatchingSettings },
  target: Patchable & Membership,
  { parent, after }: { parent: pulumi.Resource; after: pulumi.Resource },
): PatchReport | undefined {
  const options = { parent, dependsOn: after };
  declareMirrorClients(name, target, options);
  declarePackages(name, packages, target, options);
  const patched = declarePatching(name, patching, target, options);
  declareDepartures(name, target, { parent, dependsOn: patched ? [after, patched.resource] : after });
  return patched?.report;
}
