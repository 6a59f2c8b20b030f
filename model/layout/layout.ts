import { metalLbProblems } from "../addons/metallb";
import { AddressRange } from "../addresses";
import { type ClusterConfig, clusterSchema } from "../config/cluster";
import type { HostsConfig } from "../config/hosts";
import type { LibvirtConfig } from "../config/libvirt";
import { LIMITS } from "../config/limits";
import type { MagnumConfig } from "../config/magnum";
import type { OpenShiftConfig } from "../config/openshift";
import type { OpenStackConfig } from "../config/openstack";
import { parse } from "../config/parse";
import { defaultEndpoint, type Endpoint, endpointOf, vmEndpointOf } from "../endpoint";
import { ConfigError, type ConfigPath, type Problem } from "../errors";
import { countIn } from "../host-ranges";
import { isControlPlane, isNodeRole } from "../machine";
import { mtuChain, type MtuChain } from "../mtu";
import { valueAt } from "../objects";
import { openshiftProblems, OVERLAY_OVERHEAD } from "../openshift/plan";
import { kindProblems } from "./cluster-kind";
import { rangeWarnings } from "./distributions";
import { settingWarnings } from "./setting-warnings";
import type { ClusterFacts } from "./facts";
import { planHosts } from "./hosts";
import { type LibvirtPlan, libvirtWarnings, planLibvirt } from "./libvirt";
import { offlineProblems } from "./offline";
import { type OpenStackPlan, planOpenStack } from "./openstack";
import type { PlannedHost } from "./planned-node";
import { VIRTUAL_IP_OFFSET } from "./pool-addresses";
import { countOf } from "./pools";
import { clusterProblems, clusterWarnings, duplicateProblems, strayGroups } from "./rules";

type Backend =
  | { backend: "hosts"; nodes: PlannedHost[] }
  | ({ backend: "libvirt" } & LibvirtPlan)
  | ({ backend: "openstack" } & OpenStackPlan)
  | { backend: "magnum"; magnum: MagnumConfig; nodes: never[] }
  | { backend: "openshift"; openshift: OpenShiftConfig; nodes: never[] };
type BackendPlan = Backend & Omit<ClusterFacts, "kubernetes" | "nodes">;

/** All that follows from a stack file without touching a machine. */
export type Layout = Backend & {
  config: ClusterConfig;
  endpoint: Endpoint | undefined;
  mtu: MtuChain;
  warnings: Problem[];
};

function refuseTooMany(count: number, path: ConfigPath): void {
  if (count > LIMITS.nodes)
    throw new ConfigError([{ path, message: `${count} nodes is more than the limit of ${LIMITS.nodes}` }]);
}

function onHosts({ kubernetes, pools }: ClusterConfig, hosts: HostsConfig, problems: Problem[]): BackendPlan {
  const nodes = planHosts(hosts, pools, problems);
  const controlPlanes = nodes.filter(({ role }) => isControlPlane(role)).map(({ address }) => address);
  return {
    backend: "hosts",
    nodes,
    nodesPath: ["hosts", "nodes"],
    endpoint: kubernetes && (endpointOf(kubernetes) ?? defaultEndpoint(kubernetes, controlPlanes)),
    mtu: hosts.mtu,
    mtuPath: ["hosts", "mtu"],
  };
}

function onLibvirt(config: ClusterConfig, libvirt: LibvirtConfig, problems: Problem[]): BackendPlan {
  const { cidr, secondCidr, mtu } = libvirt.network;
  const endpoint = vmEndpointOf(config, AddressRange.parse(cidr).at(VIRTUAL_IP_OFFSET));
  return {
    backend: "libvirt",
    ...planLibvirt(config, libvirt, endpoint, problems),
    nodesPath: ["pools"],
    endpoint,
    network: { cidr, secondCidr, path: ["libvirt", "network"] },
    mtu,
    mtuPath: ["libvirt", "network", "mtu"],
  };
}

function onOpenStack(config: ClusterConfig, openstack: OpenStackConfig, problems: Problem[]): BackendPlan {
  const { cidr, secondCidr, mtu = null } = openstack.network;
  return {
    backend: "openstack",
    ...planOpenStack(config, openstack, problems),
    nodesPath: ["pools"],
    network: { cidr, secondCidr, path: ["openstack", "network"] },
    mtu,
    mtuPath: ["openstack", "network", "mtu"],
  };
}

/** For a cluster whose nodes another program makes. */
function withoutNodes(
  config: ClusterConfig,
  backend: string,
  mtu: number | undefined,
): Omit<BackendPlan, "backend"> & { nodes: never[] } {
  const { kubernetes, offline, pools } = config;
  const given = Object.entries({ kubernetes, offline, pools: Object.keys(pools)[0] }).filter(([, value]) => value);
  if (given.length > 0)
    throw new ConfigError(given.map(([key]) => ({ path: [key], message: `does not apply to ${backend}` })));
  return {
    nodes: [],
    nodesPath: [backend],
    endpoint: undefined,
    mtu: mtu ?? null,
    mtuPath: [backend, "network", "mtu"],
  };
}

function planBackend(config: ClusterConfig, problems: Problem[]): BackendPlan {
  const { hosts, libvirt, openstack, magnum, openshift } = config;
  if (hosts === undefined)
    refuseTooMany(
      Object.values(config.pools).reduce((sum, pool) => sum + countOf(pool), 0),
      ["pools"],
    );
  if ([hosts, libvirt, openstack, magnum, openshift].filter(Boolean).length === 1) {
    if (hosts !== undefined) return onHosts(config, hosts, problems);
    if (libvirt !== undefined) return onLibvirt(config, libvirt, problems);
    if (openstack !== undefined) return onOpenStack(config, openstack, problems);
    if (magnum !== undefined)
      return { ...withoutNodes(config, "magnum", magnum.network?.mtu), backend: "magnum", magnum };
    if (openshift !== undefined) {
      for (const { path, message } of openshiftProblems(openshift))
        problems.push({ path: ["openshift", ...path], message });
      return { ...withoutNodes(config, "openshift", openshift.network.mtu), backend: "openshift", openshift };
    }
  }
  throw new ConfigError([{ path: [], message: "give exactly one of hosts, libvirt, openstack, magnum and openshift" }]);
}

/** Validates the value of `kubestead:cluster` and plans it, or throws a `ConfigError`. */
export function planLayout(written: unknown): Layout {
  const listed = valueAt(written, ["hosts", "nodes"]);
  const counts = Array.isArray(listed) ? listed.map((entry) => countIn(valueAt(entry, ["name"]))) : [];
  refuseTooMany(
    counts.reduce((sum, count) => sum + count, 0),
    ["hosts", "nodes"],
  );

  const config = parse(clusterSchema, written);
  const problems: Problem[] = [];
  const plan = planBackend(config, problems);
  const cluster = config.kubernetes && {
    ...plan,
    nodes: plan.nodes.filter(({ role }) => isNodeRole(role)),
    others: plan.nodes.filter(({ role }) => !isNodeRole(role)),
    kubernetes: config.kubernetes,
  };
  problems.push(...kindProblems(config, plan), ...offlineProblems(config, plan.nodes));
  const taken = Object.fromEntries(plan.nodes.map(({ name, address }) => [name, address]));
  problems.push(...metalLbProblems(config, { ...taken, "the API": plan.endpoint?.host ?? config.k3s?.virtualIp }));
  for (const [name, { consoleUser }] of Object.entries(config.passwords ?? {}))
    if (consoleUser !== undefined && (config.libvirt ?? config.openstack) === undefined)
      problems.push({ path: ["passwords", name, "consoleUser"], message: "is for the VMs of libvirt or openstack" });
  // A pool's clash has been reported once already; its nodes would each repeat it.
  if (plan.backend === "hosts") problems.push(...duplicateProblems(plan.nodes));
  if (cluster !== undefined) problems.push(...clusterProblems(cluster));
  problems.push(...strayGroups(["kubernetes"], { pools: config.kubernetes?.pools }, [], Object.keys(config.pools)));
  if (problems.length > 0) throw new ConfigError(problems);
  return {
    ...plan,
    config,
    mtu:
      plan.backend === "openshift" && plan.mtu !== null
        ? { network: plan.mtu, pod: plan.mtu - OVERLAY_OVERHEAD[plan.openshift.networkType] }
        : mtuChain(plan.mtu, config.kubernetes),
    warnings: [
      ...rangeWarnings(config, plan.nodes),
      ...settingWarnings(config, plan.nodes),
      ...(cluster ? clusterWarnings(cluster) : []),
      ...(plan.backend === "libvirt" ? libvirtWarnings(plan) : []),
    ],
  };
}
