import type { KubernetesConfig } from "./config/kubernetes";
import { valueAt } from "./objects";

export interface Endpoint {
  host: string;
  port: number;
  /** Present when keepalived holds `host` as a virtual IP. */
  routerId?: number;
}

/** The port that each API server itself listens on. */
export function apiServerPort(kubernetes: Pick<KubernetesConfig, "kubeadm">): number {
  const port = valueAt(kubernetes.kubeadm.init, ["localAPIEndpoint", "bindPort"]);
  return typeof port === "number" ? port : 6443;
}

export function endpointOf(kubernetes: KubernetesConfig, defaultVirtualIp?: string): Endpoint | undefined {
  const { host, port = 6443, virtualIp = defaultVirtualIp, routerId } = kubernetes.endpoint ?? {};
  if (host !== undefined) return { host, port };
  return virtualIp === undefined ? undefined : virtualEndpoint(virtualIp, apiServerPort(kubernetes), routerId);
}

/** The last octet keeps clusters on one /24 apart without any setting. */
export const virtualEndpoint = (host: string, port: number, routerId?: number): Endpoint => ({
  host,
  port,
  routerId: routerId ?? (Number(host.split(".")[3]) || 255),
});

export const endpointUrl = ({ host, port }: Endpoint): string => `https://${host}:${port}`;
