// What a stack's exported state says of its cluster.
import { hostSettingsFor } from "./cluster-plan";
import type { ClusterSpec } from "./cluster-spec";
import { BACKUP_FOLDER } from "./config/day-two";
import type { NodeMarks } from "./config/fields";
import { type Sources, sourcesSchema } from "./config/sources";
import { UserError } from "./errors";
import type { HostSettings } from "./host-settings";
import type { ClusterAccess, KnownMachine, Machine, Trust } from "./machine";
import { marksFor } from "./node-marks";
import { isTree, type Tree, valueAt } from "./objects";
import type { PatchSource } from "./scripts/patch";

export const SIGNATURE = "4dabf18193072939515e22adb298388d";

export interface Deployment {
  cluster: ClusterAccess;
  machines: KnownMachine[];
  patchSource: PatchSource;
  kubeadm?: { spec: ClusterSpec; nodes: KubeadmNode[]; backupFolder: string };
}

export interface KubeadmNode {
  machine: KnownMachine;
  controlPlane: boolean;
  settings: HostSettings;
  marks: NodeMarks;
}

/** The kind of one of kubestead's own resources, from its type or URN. */
export const kindOf = (typeOrUrn: string): string | undefined =>
  /dynamic\/kubestead:(\w+)(?:::|$)/.exec(typeOrUrn)?.[1];

const reveal = (_key: string, value: unknown): unknown =>
  isTree(value) && SIGNATURE in value && typeof value.plaintext === "string"
    ? JSON.parse(value.plaintext, reveal)
    : value;

/** Reads `pulumi stack export --show-secrets`. */
export function readDeployment(exported: string): Deployment {
  const resources = (valueAt(JSON.parse(exported, reveal), ["deployment", "resources"]) ?? []) as {
    type: string;
    outputs?: Tree;
  }[];
  const outputsOf = (...kinds: string[]): Tree | undefined =>
    resources.find(({ type }) => kinds.includes(kindOf(type) ?? ""))?.outputs;
  const [checked, whole] = [
    outputsOf("Preflight", "HostSurvey"),
    outputsOf("ClusterInit", "DistributionCluster", "ExistingCluster"),
  ];
  if (checked === undefined || whole === undefined)
    throw new UserError("This stack has no cluster whose nodes kubestead logs in to. Has `pulumi up` run?");

  const { hosts, trust } = checked as {
    hosts: Record<string, Machine & { controlPlane?: boolean }>;
    trust: Record<string, Trust>;
  };
  const machines = Object.values(hosts).map(({ name, address, ssh }) => ({
    name,
    address,
    ssh,
    trust: trust[name] as Trust,
  }));
  const [patched, prepared] = [outputsOf("Patching"), outputsOf("HostPreparation")];
  const sources = patched?.sources ?? valueAt(prepared, ["settings", "sources"]) ?? valueAt(whole, ["spec", "sources"]);
  const { hold = [], securityOnly = false } = (patched?.patching ?? {}) as Partial<PatchSource>;
  const isKubeadm = whole === outputsOf("ClusterInit");
  const marks = new Map(
    resources
      .filter(({ type }) => kindOf(type) === "Member")
      .map(({ outputs }) => [valueAt(outputs, ["machine", "name"]), outputs?.marks as NodeMarks]),
  );
  const hostSettings = (whole.hostSettings ??
    resources.find(({ type, outputs }) => kindOf(type) === "HostPreparation" && outputs?.controlPlane)?.outputs
      ?.settings) as HostSettings;
  const nodes = (isKubeadm ? machines : []).map((machine): KubeadmNode => {
    const controlPlane = hosts[machine.name]?.controlPlane ?? false;
    const role = controlPlane ? "control-plane" : "worker";
    return {
      machine,
      controlPlane,
      settings: hostSettingsFor({ hostSettings }, role),
      marks: marks.get(machine.name) ?? marksFor(role, { labels: {}, taints: [] }),
    };
  });
  // Preflight has the newest logins and host keys, even when the rest of its run failed.
  const controlPlanes = Object.fromEntries(
    nodes.filter((node) => node.controlPlane).map(({ machine }) => [machine.name, machine]),
  );
  return {
    cluster: {
      ...(whole.cluster as ClusterAccess),
      ...(isKubeadm && { controlPlanes }),
      authority: whole.authority as string | undefined,
    },
    kubeadm: isKubeadm
      ? {
          spec: whole.spec as ClusterSpec,
          nodes,
          backupFolder: (whole.backupFolder as string | undefined) ?? BACKUP_FOLDER,
        }
      : undefined,
    machines,
    patchSource: {
      sources: (sources as Sources | undefined) ?? sourcesSchema.parse({}),
      hold,
      securityOnly,
      ownsRuntime: prepared !== undefined,
    },
  };
}
