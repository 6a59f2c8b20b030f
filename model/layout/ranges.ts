// The addresses of a kubeadm cluster's pods and Services, against each other and against the nodes'.
import { addressesOf, AddressRange, cidrsIn, familiesIn, familyOf } from "../addresses";
import { nodePrefixOf } from "../cluster-spec";
import { formatPath, type Problem } from "../errors";
import type { ClusterFacts } from "./facts";
import { familyProblems } from "./families";

/** Kubernetes' own limits, in bits. */
const MAX_NODE_BITS = 16;
const SERVICE_BITS = { least: 4, most: 20 };

const at = (key: string, message: string): Problem => ({ path: ["kubernetes", ...key.split(".")], message });

const overlap = (a: string, b: string): boolean => AddressRange.parse(a).overlaps(AddressRange.parse(b));

/** What else has addresses in this network. */
function overlapOf(cidr: string, { nodes, endpoint, network }: ClusterFacts): string | undefined {
  for (const key of ["cidr", "secondCidr"] as const) {
    const own = network?.[key];
    if (network && own !== undefined && overlap(cidr, own)) return `${formatPath([...network.path, key])} (${own})`;
  }
  const range = AddressRange.parse(cidr);
  for (const node of nodes) {
    const inside = addressesOf(node).find((address) => range.has(address));
    if (inside !== undefined) return `the nodes' network: ${node.name} has ${inside}`;
  }
  return endpoint !== undefined && range.has(endpoint.host) ? `kubernetes.endpoint (${endpoint.host})` : undefined;
}

function* podProblems(cidr: string, { kubernetes, nodes }: ClusterFacts): Generator<Problem> {
  const { family, prefix } = AddressRange.parse(cidr);
  const nodePrefix = nodePrefixOf(kubernetes, family);
  const services = cidrsIn(kubernetes.serviceCidr).find((other) => overlap(cidr, other));
  if (services !== undefined) yield at("podCidr", `${cidr} overlaps kubernetes.serviceCidr (${services})`);
  const room = Math.floor(2 ** (nodePrefix - prefix));
  if (room < nodes.length) {
    const cause = `${cidr} is too small: at a /${nodePrefix} each it has room for ${room} of the ${nodes.length} nodes`;
    const setting = family === "IPv4" ? "nodeCidrPrefix" : "nodeCidrPrefixV6";
    yield at("podCidr", `${cause}. Use a larger range, or raise kubernetes.${setting}`);
  }
  if (nodePrefix - prefix > MAX_NODE_BITS)
    yield at("podCidr", `${cidr} is too large: Kubernetes takes at most a /${nodePrefix - MAX_NODE_BITS}`);
}

function* serviceProblems(cidr: string): Generator<Problem> {
  const { hostBits, prefix } = AddressRange.parse(cidr);
  const prefixWith = (bits: number): number => prefix + hostBits - bits;
  if (hostBits > SERVICE_BITS.most)
    yield at("serviceCidr", `${cidr} is too large: Kubernetes takes at most a /${prefixWith(SERVICE_BITS.most)}`);
  if (hostBits < SERVICE_BITS.least)
    yield at("serviceCidr", `${cidr} is too small: it needs at least a /${prefixWith(SERVICE_BITS.least)}`);
}

function* ownFamilyProblems({ kubernetes }: ClusterFacts): Generator<Problem> {
  const { podCidr, serviceCidr, nodeCidrPrefixV6, endpoint } = kubernetes;
  const families = familiesIn(podCidr);
  const ofPods = families.join(" and ");
  const ofServices = familiesIn(serviceCidr).join(" and ");
  if (ofPods !== ofServices)
    yield at(
      "serviceCidr",
      `has ${ofServices}, but kubernetes.podCidr has ${ofPods}. Give both the same families, in the same order`,
    );
  if (nodeCidrPrefixV6 !== undefined && !families.includes("IPv6"))
    yield at("nodeCidrPrefixV6", "does nothing, since kubernetes.podCidr has no IPv6");
  if (endpoint?.virtualIp !== undefined && familyOf(endpoint.virtualIp) !== families[0])
    yield at("endpoint.virtualIp", `${endpoint.virtualIp} must be ${families[0]}, the cluster's primary family`);
}

export function* rangeProblems(cluster: ClusterFacts): Generator<Problem> {
  const { kubernetes, nodes, network } = cluster;
  yield* familyProblems({ families: familiesIn(kubernetes.podCidr), setting: "kubernetes.podCidr" }, nodes, network);
  yield* ownFamilyProblems(cluster);
  for (const key of ["podCidr", "serviceCidr"] as const) {
    for (const cidr of cidrsIn(kubernetes[key])) {
      const rival = overlapOf(cidr, cluster);
      if (rival !== undefined) yield at(key, `${cidr} overlaps ${rival}`);
      yield* key === "podCidr" ? podProblems(cidr, cluster) : serviceProblems(cidr);
    }
  }
}
