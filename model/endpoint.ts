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
  if (virtualIp === undefined) return undefined;
  // The last octet keeps clusters on one /24 apart without any setting.
  return {
    host: virtualIp,
    port: apiServerPort(kubernetes),
    routerId: routerId ?? (Number(virtualIp.split(".")[3]) || 255),
  };
}

export const endpointUrl = ({ host, port }: Endpoint): string => `https://${host}:${port}`;
