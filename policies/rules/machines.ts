import { groupBy } from "../../model/objects";
import { type Flavor, type Judged, ofKind, type Rule, type Settings } from "../rule";

const INSTANCE = "compute/instance:Instance";
const MIN_SIZES = { controlPlane: { cpus: 2, memoryGib: 4 }, worker: { cpus: 2, memoryGib: 2 } };

const nameOf = (machine: Judged): string => machine.get("name") ?? machine.name;

/** By the names of a stack's nodes. A server that no cluster of ours lists is judged by its name. */
function roles(resources: Judged[]): (machine: Judged) => "controlPlane" | "worker" | undefined {
  const hosts = ofKind(resources, "Preflight").flatMap((each) =>
    each.values<{ name: string; controlPlane: boolean }>("hosts"),
  );
  const known = new Map(
    hosts.map(({ name, controlPlane }) => [name, controlPlane ? ("controlPlane" as const) : ("worker" as const)]),
  );
  function guess(name: string): "controlPlane" | "worker" | undefined {
    if (/control|master/i.test(name)) return "controlPlane";
    return /worker|node/i.test(name) ? "worker" : undefined;
  }
  return (machine) => known.get(nameOf(machine)) ?? (known.size === 0 ? guess(nameOf(machine)) : undefined);
}

function sizeOf(machine: Judged, { flavors = {} }: Settings): Flavor | undefined {
  const hardware = machine.get<{ cpus: number; memoryBytes: number }>("hardware");
  return hardware ? { cpus: hardware.cpus, memoryGib: hardware.memoryBytes / 2 ** 30 } : flavors[flavorOf(machine)];
}

const flavorOf = (machine: Judged): string =>
  ["flavor", "flavorName", "flavorId", "wanted.flavor"].map((path) => machine.get(path)).find(Boolean) ?? "";

/** Of a server of ours, only `NovaServer` has the flavor that it is to have. */
function machinesIn(resources: Judged[]): Judged[] {
  const ours = new Set(ofKind(resources, "NovaServer").map(nameOf));
  return resources.filter(
    (each) => each.is("LibvirtDomain", "NovaServer") || (each.is(INSTANCE) && !ours.has(nameOf(each))),
  );
}

/** Undefined for a resource that does not stand for a whole cluster. */
function controlPlanesOf(resource: Judged): number | undefined {
  if (resource.is("Preflight")) return resource.values("hosts").filter(({ controlPlane }) => controlPlane).length;
  if (resource.is("DistributionCluster")) return resource.values("cluster.controlPlanes").length;
  if (resource.is("containerinfra/cluster:Cluster")) return resource.get<number>("masterCount") ?? 1;
  return resource.is("OpenShiftCheck") ? resource.get<number>("needs.controlPlane.count") : undefined;
}

const controlPlaneCount: Rule = {
  name: "control-plane-count",
  fix: "Use 3 or 5 control planes.",
  settings: ["least"],
  *each(resource, { least = 1 }) {
    const count = controlPlanesOf(resource);
    if (!count) return;
    if (count % 2 === 0) yield `${count} control planes is an even number.`;
    if (count < least) yield `This environment needs at least ${least} control planes, and has ${count}.`;
  },
};

const controlPlaneSpread: Rule = {
  name: "control-plane-spread",
  fix: "Spread the control planes with the pool's hypervisors, or put them in an anti-affinity group.",
  *all(resources) {
    const roleOf = roles(resources);
    const [domains = [], servers = []] = ["LibvirtDomain", INSTANCE].map((kind) =>
      ofKind(resources, kind).filter((each) => roleOf(each) === "controlPlane"),
    );
    for (const together of groupBy(domains, (each) => each.get("uri")).values())
      if (domains.length > 1 && together.length * 2 >= domains.length)
        yield `${together.map(nameOf).join(", ")}: etcd loses its quorum with this one hypervisor.`;
    const keepsApart = ofKind(resources, "serverGroup:ServerGroup").every((group) =>
      String(group.get("policies")).includes("anti-"),
    );
    for (const server of servers.length > 1 ? servers : [])
      if (!keepsApart || !server.values("schedulerHints").some((hint) => "group" in hint))
        yield `${nameOf(server)} is in no anti-affinity group.`;
  },
};

const nodeSize: Rule = {
  name: "node-size",
  fix: "Raise the pool's cpus and memory, or choose a larger flavor.",
  settings: ["controlPlane", "worker", "flavors"],
  *all(resources, settings) {
    const roleOf = roles(resources);
    for (const machine of machinesIn(resources)) {
      const role = roleOf(machine);
      const size = sizeOf(machine, settings);
      const least = role && (settings[role] ?? MIN_SIZES[role]);
      if (size && least && (size.cpus < least.cpus || size.memoryGib < least.memoryGib))
        yield `${nameOf(machine)} has ${size.cpus} vCPUs and ${size.memoryGib} GiB, and needs ${least.cpus} and ${least.memoryGib}.`;
    }
  },
};

const budget: Rule = {
  name: "budget",
  fix: "Use fewer or smaller nodes, or change the budget in the policies' settings.",
  settings: ["maxCpus", "maxMemoryGib", "flavors"],
  *all(resources, settings) {
    const { maxCpus = Infinity, maxMemoryGib = Infinity } = settings;
    if (Math.min(maxCpus, maxMemoryGib) === Infinity) return;
    const total = { cpus: 0, memoryGib: 0 };
    for (const each of [...machinesIn(resources), ...ofKind(resources, "MagnumNodeGroup", "nodeGroup:NodeGroup")]) {
      const most = each.get<boolean>("wanted.autoscaled") ? each.get<number>("wanted.max") : undefined;
      const count = most ?? each.get<number>("wanted.count") ?? each.get<number>("nodeCount") ?? 1;
      const size = sizeOf(each, settings);
      if (size === undefined)
        yield `The size of ${flavorOf(each) || nameOf(each)} is not known. List it under this rule's flavors.`;
      total.cpus += count * (size?.cpus ?? 0);
      total.memoryGib += count * (size?.memoryGib ?? 0);
    }
    if (total.cpus > maxCpus) yield `The stack takes ${total.cpus} vCPUs, and may take ${maxCpus}.`;
    if (total.memoryGib > maxMemoryGib) yield `The stack takes ${total.memoryGib} GiB, and may take ${maxMemoryGib}.`;
  },
};

const magnumBounds: Rule = {
  name: "magnum-bounds",
  fix: "Keep the count between the group's minimum and maximum.",
  *each(group) {
    if (!group.is("MagnumNodeGroup", "nodeGroup:NodeGroup")) return;
    const paths = group.is("MagnumNodeGroup")
      ? ["wanted.count", "wanted.min", "wanted.max"]
      : ["nodeCount", "minNodeCount", "maxNodeCount"];
    const [count = 1, min = 0, max = Infinity] = paths.map((path) => group.get<number>(path));
    if (count < min || count > max) yield `A count of ${count} is outside ${min} to ${max}.`;
  },
};

const versionPinned: Rule = {
  name: "version-pinned",
  fix: "Name a released Kubernetes version, a stable MicroK8s channel, or Magnum's kube_tag.",
  *each(resource) {
    const version = resource.is("ClusterInit", "DistributionCluster") ? resource.get("spec.version") : undefined;
    if (/alpha|beta|rc|edge|candidate/.test(version ?? "")) yield `${version} is no fixed release.`;
    const tag = resource.get("labels.kube_tag");
    if (resource.is("clusterTemplate:ClusterTemplate") && !/^v?\d+\.\d+\.\d+/.test(tag ?? ""))
      yield "The cluster template names no version in kube_tag.";
  },
};

export const MACHINE_RULES = [controlPlaneCount, controlPlaneSpread, nodeSize, budget, magnumBounds, versionPinned];
