import { type Addressed, addressesOf } from "./addresses";
import type { KubernetesConfig } from "./config/kubernetes";
import type { Endpoint } from "./endpoint";
import type { HostFacts, Route } from "./host-facts";
import { CONTROL_PLANE_NEEDS } from "./machine";
import { groupBy } from "./objects";
import { NO_PACKAGE_MANAGER } from "./os";
import { isKnownSystem, outdatedBy } from "./os/systems";
import { ETCD_PORTS } from "./render/etcd-hosts";
import { isOlderRelease } from "./versions";

/** The newest symbols that upstream's containerd asks for. */
const MIN_GLIBC = "2.34";
const WORKER_NEEDS = { cpus: 1, memoryMib: 700 };
const MIN_FREE_DISK_MIB = 2048;
/** Between hosts. A certificate from a clock that is ahead is not valid yet on the others. */
const MAX_SKEW_SECONDS = 30;

export interface Requirements {
  mtu: number;
  swap: KubernetesConfig["swap"];
  needsCgroupV2: boolean;
  needsVxlan?: boolean;
  endpoint: Endpoint;
  apiServerPort: number;
  /** Offline: those that the bundle is for, such as `debian-13/amd64`. */
  platforms?: string[];
  adopts?: boolean;
}

export interface Candidate extends Addressed {
  name: string;
  controlPlane: boolean;
  /** It runs only etcd. */
  isEtcd?: true;
  facts: HostFacts;
}

export interface Surroundings {
  clusterId: string;
  /** The machine ids of hosts that passed before, by name. */
  machineIds: Record<string, string>;
  /** A control plane of the running cluster, if there is one. */
  liveControlPlane?: Candidate;
}

function howToGetModules(os: string, kernel: string): string {
  if (!os.startsWith("ubuntu")) return "Boot it with the distribution's standard kernel";
  return `Install the package linux-modules-extra-${kernel.endsWith("-raspi") ? "raspi" : kernel}`;
}

/** A host that has joined has shown that it meets the rest, so only a change in these has every host checked again. */
export const lastingRequirements = ({ needsVxlan, ...others }: Requirements): Requirements => others;

const systemOf = ({ os }: HostFacts): string => os.replace(" ", "-");

/** A system that is unknown by name is judged by what it can do. */
export function warningAbout(facts: HostFacts): string | undefined {
  if (isKnownSystem(systemOf(facts))) return undefined;
  return `runs ${facts.os}, which kubestead does not know. It has what a node needs, and is treated like ${facts.family === "rhel" ? "RHEL" : "Debian"}.`;
}

function* releaseProblems(facts: HostFacts, { platforms }: Requirements): Generator<string> {
  const oldest = outdatedBy(systemOf(facts));
  if (oldest !== undefined) yield `runs ${facts.os}; it needs ${oldest.replace("-", " ")} or later`;
  else if (facts.family === "none") yield `runs ${facts.os}, and ${NO_PACKAGE_MANAGER}`;
  else if (facts.glibc !== undefined && isOlderRelease(`${facts.glibc}.0`, `${MIN_GLIBC}.0`))
    yield `runs ${facts.os} with glibc ${facts.glibc}; containerd needs ${MIN_GLIBC}`;
  if (!["amd64", "arm64"].includes(facts.arch)) yield `has the architecture ${facts.arch}; it needs amd64 or arm64`;
  const platform = `${systemOf(facts)}/${facts.arch}`;
  if (platforms?.includes(platform) === false) yield `runs ${platform}, which is not in offline.platforms`;
  // Online, it is installed. A bundle cannot know which kernel a host runs.
  if (platforms !== undefined && facts.family === "rhel" && facts.kernelWithoutNetfilter !== undefined)
    yield `has no br_netfilter module. Install the package kernel-modules-extra-${facts.kernelWithoutNetfilter}`;
}

function* systemProblems({ facts, controlPlane, isEtcd }: Candidate, needs: Requirements): Generator<string> {
  yield* releaseProblems(facts, needs);
  if (!facts.hasSystemd) yield "is not running systemd";
  if (!facts.hasMemoryCgroup)
    yield "has no memory cgroup. Add cgroup_enable=memory to its kernel command line and restart it";
  if (!isEtcd && needs.needsCgroupV2 && !facts.hasCgroupV2)
    yield "uses cgroup v1, which Kubernetes 1.35 and later refuse. Boot it with cgroup v2, or set kubernetes.kubelet.failCgroupV1: false";
  if (!isEtcd && needs.needsVxlan && facts.kernelWithoutVxlan !== undefined)
    yield `has no vxlan module, which the pod network needs. ${howToGetModules(facts.os, facts.kernelWithoutVxlan)}`;
  const { cpus, memoryMib } = controlPlane ? CONTROL_PLANE_NEEDS : WORKER_NEEDS;
  const role = controlPlane ? "a control plane" : "a worker";
  if (facts.cpus < cpus) yield `has ${facts.cpus} CPU; ${role} needs ${cpus}`;
  if (facts.memoryMib < memoryMib) yield `has ${facts.memoryMib} MiB of memory; ${role} needs ${memoryMib}`;
  if (facts.freeDiskMib < MIN_FREE_DISK_MIB)
    yield `has ${facts.freeDiskMib} MiB free in /var/lib; it needs ${MIN_FREE_DISK_MIB}`;
  if (facts.swap.length > 0 && needs.swap === "refuse") {
    yield `has swap on (${facts.swap.join(", ")}). Turn it off, or set kubernetes.swap to disable or keep`;
  }
}

function linkOf({ links }: HostFacts, address: string): Route | undefined {
  return links.filter(({ network }) => network.has(address)).sort((a, b) => a.network.size - b.network.size)[0];
}

function* networkProblems(host: Candidate, { mtu, endpoint, needsVxlan }: Requirements): Generator<string> {
  const { facts, address, secondAddress, controlPlane } = host;
  const missing = addressesOf(host).find((each) => !facts.addresses.includes(each));
  if (missing !== undefined) {
    yield `does not have the address ${missing}; it has ${facts.addresses.join(", ")}. Use ssh.host for an address that only SSH goes to`;
    return;
  }
  const link = linkOf(facts, address);
  if (link === undefined) return;
  const other = secondAddress === undefined ? undefined : linkOf(facts, secondAddress);
  if (needsVxlan && other !== undefined && other.device !== link.device)
    yield `has ${address} on ${link.device} and ${secondAddress} on ${other.device}. The pod network needs both on one interface`;
  if (link.mtu < mtu)
    yield `has an MTU of ${link.mtu} on ${link.device}, below the stack's ${mtu}. Set the stack's mtu to ${link.mtu}`;
  if (controlPlane && endpoint.routerId !== undefined && !link.network.has(endpoint.host)) {
    yield `is not on the network of the virtual IP ${endpoint.host}. Choose one in ${String(link.network)}, or use kubernetes.endpoint.host`;
  }
}

/** On a host that has been prepared, kubestead's own proxies may be listening already. */
function portsOf(
  { controlPlane, isEtcd }: Candidate,
  { endpoint, apiServerPort }: Requirements,
  isPrepared: boolean,
): number[] {
  const { client, peer } = ETCD_PORTS;
  if (isEtcd) return [client, peer];
  const proxy = endpoint.localProxy && !isPrepared ? [endpoint.port] : [];
  const ofControlPlane = [apiServerPort, ...(isPrepared ? [] : [client]), peer, 10257, 10259];
  return [...new Set([10250, ...proxy, ...(controlPlane ? ofControlPlane : [])])];
}

function* membershipProblems(
  host: Candidate,
  needs: Requirements,
  { clusterId, liveControlPlane }: Surroundings,
): Generator<string> {
  const { membership, clusterFiles, caDigest, listeningPorts, endpointAnswers } = host.facts;
  const claimed = membership !== undefined && membership.stage !== "prepared";
  const isOfOtherKind = clusterFiles.some((file) => !/kubernetes|etcd/.test(file));
  if (isOfOtherKind && (claimed || needs.adopts)) {
    yield "is a node of a cluster that kubeadm did not build";
  } else if (claimed && membership.cluster !== clusterId) {
    yield `belongs to another cluster, ${membership.cluster}. Remove it from that stack first`;
  } else if (claimed) {
    if (membership.node !== host.name)
      yield `is in this cluster already, as ${membership.node}. To rename a node, remove it, run \`pulumi up\`, and add it again`;
  } else if (caDigest === "" || (liveControlPlane ? caDigest !== liveControlPlane.facts.caDigest : !needs.adopts)) {
    if (clusterFiles.length > 0) {
      yield `belongs to another cluster: it has ${clusterFiles.join(", ")}. If that one is not needed, reset the host with its own tool. To take it over, set kubernetes.adopt`;
      return;
    }
    const isPrepared = membership?.cluster === clusterId;
    const taken = portsOf(host, needs, isPrepared).filter((port) => listeningPorts.includes(port));
    if (taken.length > 0) yield `has something listening on port ${taken.join(", ")}, which Kubernetes needs`;
    if (liveControlPlane === undefined && endpointAnswers)
      yield `finds the virtual IP ${needs.endpoint.host} in use. Choose a free one`;
  }
}

function* fleetProblems(hosts: Candidate[], { machineIds, liveControlPlane }: Surroundings): Generator<string> {
  const ids = Object.entries({
    ...machineIds,
    ...Object.fromEntries(hosts.map(({ name, facts }) => [name, facts.machineId])),
  });
  for (const same of groupBy(ids, ([, id]) => id).values()) {
    if (same.length > 1) {
      yield `${same.map(([name]) => name).join(", ")}: have the same /etc/machine-id. They are one host, or clones that each need a new one`;
    }
  }
  for (const same of groupBy(hosts, ({ facts }) => facts.productUuid).values()) {
    if (same.length > 1)
      yield `${same.map(({ name }) => name).join(", ")}: have the same product UUID. Give each VM its own`;
  }
  const authorities = new Set(hosts.map(({ facts }) => facts.caDigest).filter(Boolean));
  if (liveControlPlane === undefined && authorities.size > 1) yield "the hosts are nodes of different clusters";
  const byClock = hosts.toSorted((a, b) => a.facts.clockOffset - b.facts.clockOffset);
  const reference = liveControlPlane ?? byClock[Math.floor(byClock.length / 2)];
  for (const { name, facts } of hosts) {
    const skew = Math.round(facts.clockOffset - (reference?.facts.clockOffset ?? 0));
    if (Math.abs(skew) > MAX_SKEW_SECONDS) {
      yield `${name}: its clock is ${Math.abs(skew)} s ${skew > 0 ? "ahead of" : "behind"} that of ${reference?.name ?? ""}. Turn on NTP`;
    }
  }
}

/** Every reason why these hosts cannot become nodes, each starting with the host's name. */
export function preflightProblems(hosts: Candidate[], needs: Requirements, around: Surroundings): string[] {
  const own = hosts.flatMap((host) =>
    [...systemProblems(host, needs), ...networkProblems(host, needs), ...membershipProblems(host, needs, around)].map(
      (problem) => `${host.name}: ${problem}`,
    ),
  );
  return [...own, ...fleetProblems(hosts, around)].map((problem) => `${problem}.`);
}
