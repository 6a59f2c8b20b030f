// The hosts of a kubeadm cluster, from the first contact until they are ready for kubeadm.
import type * as pulumi from "@pulumi/pulumi";
import { kubeadmPolicy } from "../../model/firewall";
import { isControlPlane, type Trust } from "../../model/machine";
import { mapValues } from "../../model/objects";
import { clusterRequest, hostPrograms } from "../../model/releases/requests";
import type { ClusterHandle } from "../../operations/cluster/service";
import { machineInput } from "../machine";
import { type DeepInput, Managed, Packed } from "../managed";
import { declareFirewall } from "./firewall";
import type { KubeadmContext } from "./kubeadm-args";
import type { KubeadmSettingsInput } from "./kubeadm-settings";
import { declareLedger, type Machines, machinesOfRole, type Membership } from "./membership";
import { knownMachine } from "./surveyed";

export interface CheckedHosts extends Membership {
  preflight: pulumi.CustomResource;
  trust: pulumi.Output<Record<string, Trust>>;
  etcdHosts: Machines | undefined;
  /** For the resources that act on all nodes. It is packed once. */
  everyNode: Packed<{ cluster: DeepInput<ClusterHandle>; machines: Machines; etcdHosts: Machines | undefined }>;
}

export function declarePreflight({ name, args, plan, owner, offline, mtu, parent }: KubeadmContext): CheckedHosts {
  const { kubernetes, spec, requirements, hostSettings } = plan;
  const { nodes } = args;
  const byName = Object.fromEntries(nodes.map((node) => [node.nodeName, node]));
  const hosts = {
    ...mapValues(byName, (node, key) => ({
      ...machineInput(key, node.machine),
      controlPlane: isControlPlane(node.role),
    })),
    ...mapValues(args.etcdHosts ?? {}, (machine, key) => ({
      ...machineInput(key, machine),
      controlPlane: false,
      isEtcd: true as const,
    })),
  };
  const programs = hostPrograms(clusterRequest(kubernetes).pinned, hostSettings.containerd.config);
  const adoption = { spec, hostSettings: { ...hostSettings, ...programs } };
  const preflight = new Managed<"Preflight", "adoption">(
    "Preflight",
    name,
    {
      owner,
      hosts,
      requirements: { ...requirements, mtu, platforms: offline?.platforms },
      packed: requirements.adopts ? new Packed({ adoption }) : undefined,
    },
    { parent, dependsOn: offline?.checked },
    ["trust"],
  );

  const trust = preflight.output("trust");
  const machines = mapValues(byName, (node) => knownMachine(node, trust));
  const etcdHosts =
    spec.hasEtcdHosts &&
    mapValues(args.etcdHosts ?? {}, (machine, nodeName) => knownMachine({ nodeName, machine }, trust));
  const cluster = {
    id: preflight.id,
    controlPlanes: machinesOfRole(true, nodes, machines),
    apiTimeoutSeconds: kubernetes.apiTimeoutSeconds,
    drain: kubernetes.drain,
    maxUnavailable: kubernetes.maxUnavailable,
    isAdopted: requirements.adopts,
    resetOnDestroy: kubernetes.resetOnDestroy || undefined,
  };
  const everyNode = new Packed({ cluster, machines, etcdHosts });
  return { owner, nodes, cluster, machines, preflight, trust, etcdHosts, everyNode };
}

/** There are two, so that the first control plane need not wait for the workers. */
export interface PreparedHosts {
  controlPlanes: pulumi.Resource;
  workers: pulumi.Resource;
}

/** `supply` is the offline mirror and its images, if there are any. */
export function declarePreparations(
  { name, args, plan, owner, parent }: KubeadmContext,
  hosts: CheckedHosts,
  { spec, hostSettings }: KubeadmSettingsInput,
  supply: pulumi.Resource[] | undefined,
): PreparedHosts {
  const policy = kubeadmPolicy(plan.spec, plan.kubernetes.apiFrom, args.ports);
  const firewall = declareFirewall(name, policy, hosts.everyNode, { parent, dependsOn: supply });
  const ledger = declareLedger(name, hosts, { parent, dependsOn: supply });
  const prepare = (controlPlane: boolean): pulumi.Resource => {
    const machines = machinesOfRole(controlPlane, hosts.nodes, hosts.machines);
    const packed = new Packed({ clusterId: hosts.preflight.id, machines, settings: hostSettings, spec });
    return new Managed<"Preparations", "clusterId" | "machines" | "settings" | "spec">(
      "Preparations",
      `${name}/${controlPlane ? "control-planes" : "workers"}`,
      { owner, controlPlane, adopts: plan.requirements.adopts, packed },
      { parent, dependsOn: [ledger, firewall] },
    );
  };
  return { controlPlanes: prepare(true), workers: prepare(false) };
}
