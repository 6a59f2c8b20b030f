// The cluster's settings, then the pool's, then the node's.
import type { KubernetesConfig } from "./config/kubernetes";
import type { Tuning } from "./config/tuning";
import type { Groups, HostSettings } from "./host-settings";
import { merge, ownValue, type Tree } from "./objects";

export const poolOf = (groups: Groups | undefined, node: string): string | undefined => ownValue(groups?.poolOf, node);

/** With the path of each under `kubernetes`. */
export function tuningsOf(groups: Groups | undefined, node: string): { path: string[]; tuning: Tuning }[] {
  const pool = poolOf(groups, node);
  const layers = [
    { path: ["pools", pool ?? ""], tuning: ownValue(groups?.pools, pool) },
    { path: ["nodes", node], tuning: ownValue(groups?.nodes, node) },
  ];
  return layers.flatMap(({ path, tuning }) => (tuning === undefined ? [] : [{ path, tuning }]));
}

const merged = <Map extends Tree>(lower: Map | undefined, upper: Map | undefined): Map | undefined =>
  lower === undefined ? upper : (merge(lower, upper) as Map);

function joined<Item>(
  lower: Item[] | undefined,
  upper: Item[] | undefined,
  keyOf: (item: Item) => string = String,
): Item[] | undefined {
  if (upper === undefined) return lower;
  return [...new Map([...(lower ?? []), ...upper].map((item) => [keyOf(item), item])).values()];
}

const withTuning = (settings: HostSettings, tuning: Tuning): HostSettings => ({
  ...settings,
  ownKubelet: merged(settings.ownKubelet, tuning.kubelet),
  kubeletFlags: merged(settings.kubeletFlags, tuning.kubeletFlags),
  containerd: { ...settings.containerd, config: merged(settings.containerd.config, tuning.containerd?.config) },
  sysctls: { ...settings.sysctls, ...tuning.sysctls },
  kernelModules: joined(settings.kernelModules, tuning.kernelModules),
  packages: joined(settings.packages, tuning.packages),
  files: joined(settings.files, tuning.files, ({ path }) => path),
});

/** What one host is prepared with. */
export function settingsOfNode(
  { groups, ...shared }: HostSettings,
  { name, controlPlane }: { name: string; controlPlane: boolean },
): HostSettings {
  const { localProxy, virtualIp } = shared;
  // On such a control plane, the API server itself answers there.
  const isItsOwnProxy = controlPlane && localProxy !== undefined && localProxy.port === localProxy.apiServerPort;
  const ofRole: HostSettings = {
    ...shared,
    virtualIp: controlPlane ? virtualIp : undefined,
    localProxy: isItsOwnProxy ? undefined : localProxy,
  };
  return tuningsOf(groups, name).reduce((settings, { tuning }) => withTuning(settings, tuning), ofRole);
}

export const asksForServingCertificates = ({ pools, nodes, ...cluster }: KubernetesConfig): boolean =>
  [cluster, ...Object.values(pools ?? {}), ...Object.values(nodes ?? {})].some(
    ({ kubelet }) => kubelet?.serverTLSBootstrap === true,
  );
