// The checks of a stack file that are particular to k3s and MicroK8s.
import { AddressRange, familyOf } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import type { K3sConfig } from "../config/distributions";
import { CRITICAL_FLAGS, valuesOf } from "../distributions/k3s-flags";
import { MICROK8S_RANGES } from "../distributions/microk8s";
import type { Problem } from "../errors";
import { isNodeRole } from "../machine";
import type { NodeFacts, NodeNetwork } from "./facts";
import { familyProblems } from "./families";
import { strayGroups } from "./rules";

/** Without ranges of its own, k3s takes the family of the first server's address. */
function* k3sFamilyProblems(k3s: K3sConfig, nodes: NodeFacts[], network?: NodeNetwork): Generator<Problem> {
  const given = valuesOf(k3s.server ?? {}, "cluster-cidr");
  const families = (given.length > 0 ? given : [nodes[0]?.address ?? k3s.virtualIp ?? ""]).map(familyOf);
  yield* familyProblems({ families, setting: "k3s.server.cluster-cidr" }, nodes, network);
  if (k3s.virtualIp !== undefined && familyOf(k3s.virtualIp) !== families[0])
    yield {
      path: ["k3s", "virtualIp"],
      message: `${k3s.virtualIp} must be ${families[0]}, the cluster's primary family`,
    };
}

export function* microk8sProblems(nodes: NodeFacts[]): Generator<Problem> {
  for (const { address = "", secondAddress, hasLateSecondAddress, path } of nodes)
    if (familyOf(address) === "IPv6" || secondAddress !== undefined || hasLateSecondAddress)
      yield {
        path,
        message: "has an IPv6 address, but kubestead sets up MicroK8s for IPv4 only. Use kubernetes or k3s",
      };
}

export function* k3sProblems(
  k3s: K3sConfig,
  nodes: NodeFacts[],
  pools: string[],
  network?: NodeNetwork,
): Generator<Problem> {
  yield* k3sFamilyProblems(
    k3s,
    nodes.filter(({ role }) => isNodeRole(role)),
    network,
  );
  yield* strayGroups(["k3s"], k3s, nodes, pools);
  const holder = nodes.find(({ address }) => address !== undefined && address === k3s.virtualIp);
  if (holder !== undefined)
    yield {
      path: ["k3s", "virtualIp"],
      message: `${k3s.virtualIp} is the address of ${holder.name}; it must be a free one`,
    };
  if (k3s.virtualIp !== undefined && network !== undefined && !AddressRange.parse(network.cidr).has(k3s.virtualIp))
    yield { path: ["k3s", "virtualIp"], message: `${k3s.virtualIp} is outside the network ${network.cidr}` };
  if (k3s.routerId !== undefined && k3s.virtualIp === undefined)
    yield { path: ["k3s", "routerId"], message: "goes with virtualIp" };
}

function rangesOf({ k3s, microk8s }: ClusterConfig): { range: string; of: string; advice: string }[] {
  if (microk8s !== undefined)
    return Object.entries(MICROK8S_RANGES).map(([kind, range]) => ({
      range,
      of: `MicroK8s's default ${kind}`,
      advice: "",
    }));
  return Object.entries(k3s === undefined ? {} : { "cluster-cidr": "pod", "service-cidr": "Service" }).flatMap(
    ([flag, kind]) => {
      const given = valuesOf(k3s?.server ?? {}, flag);
      const ranges = given.length > 0 ? given : [CRITICAL_FLAGS[flag] ?? ""];
      return ranges.map((range) => ({ range, of: `k3s's ${kind}`, advice: ` Give another as k3s.server.${flag}.` }));
    },
  );
}

/** Only warnings, since a cluster that is adopted may have ranges that the stack file does not name. */
export function* rangeWarnings(config: ClusterConfig, nodes: NodeFacts[]): Generator<Problem> {
  for (const { range, of, advice } of rangesOf(config)) {
    const inside = nodes.find(({ address = "" }) => AddressRange.tryParse(range)?.has(address));
    if (inside !== undefined)
      yield {
        path: [...inside.path, "address"],
        message: `${inside.address} lies in ${of} range, ${range}, so pods could not reach that network.${advice}`,
      };
  }
}
