import type * as pulumi from "@pulumi/pulumi";
import { addonProblems } from "../../model/addons/needs";
import type { K3sConfig } from "../../model/config/distributions";
import type { KubernetesConfig } from "../../model/config/kubernetes";
import { offlineSchema } from "../../model/config/offline";
import { parse } from "../../model/config/parse";
import type { Sources } from "../../model/config/sources";
import type { OfflineSettings } from "../../model/config/settings";
import { ConfigError } from "../../model/errors";
import { needsOf, offlineProblems } from "../../model/layout/offline";
import { mapValues } from "../../model/objects";
import type { MachineArgs } from "../machine";
import { reportingMistakes } from "../user-errors";
import { AirGap, type AirGapArgs, type OfflineSupply } from "./air-gap";

export interface SuppliedCluster {
  clusterName: string;
  kubernetes?: KubernetesConfig;
  k3s?: K3sConfig;
  sources: Sources;
  machines: Record<string, MachineArgs>;
}

function argsFor(settings: OfflineSettings, packages: string[], cluster: SuppliedCluster): AirGapArgs {
  const { clusterName, kubernetes, k3s, sources, machines } = cluster;
  const offline = parse(offlineSchema, settings, ["offline"]);
  const config = { kubernetes, k3s, offline: { ...offline, packages: [...offline.packages, ...packages] } };
  const addresses = mapValues(machines, ({ address }) => address);
  const named = Object.keys(machines).map((name) => ({ name }));
  const problems = [...offlineProblems(config, named), ...addonProblems(config)];
  if (typeof addresses[offline.mirror ?? ""] === "object")
    problems.push({
      path: ["offline", "mirror"],
      message: "its machine's `address` comes from a resource. Give a plain one, which the nodes' settings can hold",
    });
  const needs = needsOf(config);
  if (problems.length > 0 || needs === undefined) throw new ConfigError(problems);
  return { clusterName, offline, needs, sources, addresses };
}

/** A stack file's is declared before its machines. For settings, it is declared here. */
export function supplyFor(
  name: string,
  { offline, packages = [] }: { offline?: OfflineSettings | OfflineSupply; packages?: string[] },
  cluster: SuppliedCluster,
  parent: pulumi.Resource,
): OfflineSupply | undefined {
  if (offline === undefined || "checked" in offline) return offline;
  const args = reportingMistakes([name], () => argsFor(offline, packages, cluster));
  return new AirGap(name, args, { parent });
}
