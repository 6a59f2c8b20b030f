// What a stack's exported state says of its cluster.
import { type Sources, sourcesSchema } from "./config/sources";
import { UserError } from "./errors";
import type { ClusterAccess, KnownMachine, Machine, Trust } from "./machine";
import { isTree, type Tree, valueAt } from "./objects";
import type { PatchSource } from "./scripts/patch";

export const SIGNATURE = "4dabf18193072939515e22adb298388d";

export interface Deployment {
  cluster: ClusterAccess;
  machines: KnownMachine[];
  patchSource: PatchSource;
}

/** The kind of one of kubestead's own resources, from its type or URN. */
export const kindOf = (typeOrUrn: string): string | undefined => /dynamic\/kubestead:(\w+)(?:::|$)/.exec(typeOrUrn)?.[1];

const reveal = (_key: string, value: unknown): unknown =>
  isTree(value) && SIGNATURE in value && typeof value.plaintext === "string" ? JSON.parse(value.plaintext, reveal) : value;

/** Reads `pulumi stack export --show-secrets`. */
export function readDeployment(exported: string): Deployment {
  const resources = (valueAt(JSON.parse(exported, reveal), ["deployment", "resources"]) ?? []) as { type: string; outputs?: Tree }[];
  const outputsOf = (...kinds: string[]): Tree | undefined => resources.find(({ type }) => kinds.includes(kindOf(type) ?? ""))?.outputs;
  const [checked, whole] = [outputsOf("Preflight", "HostSurvey"), outputsOf("ClusterInit", "DistributionCluster", "ExistingCluster")];
  if (checked === undefined || whole === undefined)
    throw new UserError("This stack has no cluster whose nodes kubestead logs in to. Has `pulumi up` run?");

  const { hosts, trust } = checked as { hosts: Record<string, Machine>; trust: Record<string, Trust> };
  const machines = Object.values(hosts).map(({ name, address, ssh }) => ({ name, address, ssh, trust: trust[name] as Trust }));
  const [patched, prepared] = [outputsOf("Patching"), outputsOf("HostPreparation")];
  const sources = patched?.sources ?? valueAt(prepared, ["settings", "sources"]) ?? valueAt(whole, ["spec", "sources"]);
  const { hold = [], securityOnly = false } = (patched?.patching ?? {}) as Partial<PatchSource>;
  return {
    cluster: { ...(whole.cluster as ClusterAccess), authority: whole.authority as string | undefined },
    machines,
    patchSource: { sources: (sources as Sources | undefined) ?? sourcesSchema.parse({}), hold, securityOnly, ownsRuntime: prepared !== undefined },
  };
}
