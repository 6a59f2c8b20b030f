import { bytesOf, hostAndPort } from "./addresses";
import type { K3sConfig } from "./config/distributions";
import { type KubernetesConfig, LOCAL_PROXY_PORT } from "./config/kubernetes";
import { valueAt } from "./objects";

export interface Endpoint {
  host: string;
  port: number;
  /** Present when keepalived holds `host` as a virtual IP. */
  routerId?: number;
  /** Present when `host` is each node's own loopback address, with a proxy on it. */
  localProxy?: { outside?: { host: string; port: number } };
}

export const LOOPBACK = "127.0.0.1";

/** The port that each API server itself listens on. */
export function apiServerPort(kubernetes: Pick<KubernetesConfig, "kubeadm">): number {
  const port = valueAt(kubernetes.kubeadm.init, ["localAPIEndpoint", "bindPort"]);
  return typeof port === "number" ? port : 6443;
}

export function endpointOf(kubernetes: KubernetesConfig, defaultVirtualIp?: string): Endpoint | undefined {
  const { host, port = 6443, virtualIp = defaultVirtualIp, routerId, localProxy } = kubernetes.endpoint ?? {};
  const given = host === undefined ? undefined : { host, port };
  if (localProxy !== undefined) return { host: LOOPBACK, port: localProxy.port, localProxy: { outside: given } };
  if (given !== undefined) return given;
  return virtualIp === undefined ? undefined : virtualEndpoint(virtualIp, apiServerPort(kubernetes), routerId);
}

export const k3sApiPort = ({ server }: Pick<K3sConfig, "server">): number =>
  Number(server?.["https-listen-port"] ?? 6443);

type Clusters = { kubernetes?: KubernetesConfig; k3s?: K3sConfig };

/** Of whichever of the two a stack's VMs become. */
export function apiPortOf({ kubernetes, k3s }: Clusters): number | undefined {
  return kubernetes ? apiServerPort(kubernetes) : k3s && k3sApiPort(k3s);
}

/** The same. With a virtual IP, k3s's own `endpoint` is only a name for that. */
export function vmEndpointOf({ kubernetes, k3s }: Clusters, defaultVirtualIp: string): Endpoint | undefined {
  if (k3s === undefined) return kubernetes && endpointOf(kubernetes, defaultVirtualIp);
  if (k3s.virtualIp === undefined && k3s.endpoint !== undefined) return { host: k3s.endpoint, port: k3sApiPort(k3s) };
  return virtualEndpoint(k3s.virtualIp ?? defaultVirtualIp, k3sApiPort(k3s), k3s.routerId);
}

/** Where none is given. An adopted cluster that has none is known by its only control plane. */
export function defaultEndpoint(
  kubernetes: KubernetesConfig,
  controlPlanes: (string | undefined)[],
): Endpoint | undefined {
  if (kubernetes.endpoint?.routerId !== undefined) return undefined;
  if (!kubernetes.adopt) return { host: LOOPBACK, port: LOCAL_PROXY_PORT, localProxy: {} };
  const [host, ...others] = controlPlanes;
  return host === undefined || others.length > 0 ? undefined : { host, port: apiServerPort(kubernetes) };
}

/** For clients that are no nodes. Undefined if they must go to a control plane itself. */
export const outsideOf = (endpoint: Endpoint): Endpoint | undefined =>
  endpoint.localProxy ? endpoint.localProxy.outside : endpoint;

/** The last byte keeps clusters on one /24 apart without any setting. */
export const virtualEndpoint = (host: string, port: number, routerId?: number): Endpoint => ({
  host,
  port,
  routerId: routerId ?? (bytesOf(host).at(-1) || 255),
});

export const endpointUrl = ({ host, port }: Endpoint): string => `https://${hostAndPort(host, port)}`;
