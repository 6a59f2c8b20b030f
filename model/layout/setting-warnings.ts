// Settings that are valid, and hardly what was meant.
import { AddressRange, cidrsIn, hostOfUrl } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import type { ConfigPath, Problem } from "../errors";
import { isControlPlane, isNodeRole, type Role } from "../machine";
import { toBytes } from "../sizes";
import type { NodeFacts } from "./facts";

/** What the nodes must reach, and would look for inside the cluster. */
function* hiddenAddresses({ kubernetes, sources }: ClusterConfig, nodes: NodeFacts[]): Generator<Problem> {
  if (kubernetes === undefined) return;
  const urls: [ConfigPath, string | undefined][] = [
    ...Object.entries(sources.registries).map(([name, url]): [ConfigPath, string] => [["registries", name], url]),
    ...sources.apt.map(({ url }, index): [ConfigPath, string] => [["apt", index], url]),
    ...(sources.rpm ?? []).map(({ url }, index): [ConfigPath, string] => [["rpm", index], url]),
    [["proxy"], sources.proxy?.url],
  ];
  const needed = [
    ...(["dns", "ntp"] as const).flatMap((key) =>
      sources[key].map((address, index) => ({ path: ["sources", key, index], address })),
    ),
    ...urls.map(([path, url]) => ({ path: ["sources", ...path], address: url && hostOfUrl(url) })),
    ...nodes.filter(({ role }) => !isNodeRole(role)),
  ];
  for (const key of ["podCidr", "serviceCidr"] as const)
    for (const { path, address = "" } of needed)
      if (cidrsIn(kubernetes[key]).some((cidr) => AddressRange.parse(cidr).has(address)))
        yield {
          path,
          message: `${address} lies in kubernetes.${key} (${kubernetes[key]}), which hides it from pods and nodes`,
        };
}

const KUBELETS_LABELS = /^(beta\.)?kubernetes\.io\/(hostname|arch|os)$/;

function* reservedLabels(labels: object, role: Role, path: ConfigPath): Generator<Problem> {
  for (const key of Object.keys(labels)) {
    const at = [...path, "labels", key];
    if (KUBELETS_LABELS.test(key)) yield { path: at, message: "is the kubelet's own label, and pods are placed by it" };
    if (key === "node-role.kubernetes.io/control-plane" && !isControlPlane(role))
      yield { path: at, message: "makes tools take a worker for a control plane. Use role" };
  }
}

const MIN_SIZES = { memory: "256Mi", disk: "1Gi" };

export function* settingWarnings(config: ClusterConfig, nodes: NodeFacts[]): Generator<Problem> {
  yield* hiddenAddresses(config, nodes);
  for (const [index, { labels, role, pool = "" }] of config.hosts?.nodes.entries() ?? [])
    yield* reservedLabels(labels, role ?? config.pools[pool]?.role ?? "worker", ["hosts", "nodes", index]);
  for (const [name, pool] of Object.entries(config.pools)) {
    yield* reservedLabels(pool.labels, pool.role, ["pools", name]);
    for (const key of ["memory", "disk"] as const)
      if (toBytes(pool[key] ?? MIN_SIZES[key]) < toBytes(MIN_SIZES[key]))
        yield {
          path: ["pools", name, key],
          message: `${pool[key]} is too little for a system to start. Is the unit right?`,
        };
  }
}
