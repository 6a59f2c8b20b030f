import type { ClusterSpec } from "./cluster-spec";
import { formatPath } from "./errors";
import { canonical, isTree, type Tree, valueAt } from "./objects";
import { clusterConfiguration } from "./render/kubeadm";

/** What kubeadm fills in by itself. */
const DEFAULTS: Tree = {
  ...{ certificatesDir: "/etc/kubernetes/pki", imageRepository: "registry.k8s.io", encryptionAlgorithm: "RSA-2048" },
  ...{ caCertificateValidityPeriod: "87600h0m0s", certificateValidityPeriod: "8760h0m0s" },
  etcd: { local: { dataDir: "/var/lib/etcd" } },
};

/** kubeadm leaves out what is false. */
const asStored = (item: unknown): string =>
  canonical(isTree(item) ? Object.fromEntries(Object.entries(item).filter(([, value]) => value !== false)) : item);

function* leaves(value: unknown, path: string[]): Generator<[string[], unknown]> {
  if (isTree(value)) for (const [key, item] of Object.entries(value)) yield* leaves(item, [...path, key]);
  else yield [path, value];
}

/** Where the cluster's own ClusterConfiguration says what the stack file does not. The first edit would undo those. */
export function unrecordedSettings(live: Tree, spec: ClusterSpec): string[] {
  const wanted = clusterConfiguration(spec);
  return [...leaves(live, [])].flatMap(([path, value]) => {
    if (["apiVersion", "clusterName"].includes(path[0] ?? "")) return [];
    const ours = valueAt(wanted, path) ?? valueAt(DEFAULTS, path);
    const has = (item: unknown): boolean => [ours].flat().some((each) => asStored(each) === asStored(item));
    const withPort =
      path[0] === "controlPlaneEndpoint" && !/:\d+$/.test(String(value)) ? `${String(value)}:6443` : value;
    // Arguments may hold secrets.
    const missing = [withPort]
      .flat()
      .filter((item) => !has(item))
      .map((item) => (isTree(item) ? item.name : item));
    return missing.length === 0 ? [] : `${formatPath(path)} has ${missing.join(", ")}`;
  });
}
