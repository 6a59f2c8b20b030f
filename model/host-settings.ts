import type { KubernetesConfig } from "./config/kubernetes";
import type { Sources } from "./config/sources";
import type { Endpoint } from "./endpoint";

/** All that preparing a host depends on. */
export interface HostSettings extends Pick<
  KubernetesConfig,
  "version" | "swap" | "sysctls" | "cniPluginsVersion" | "containerd"
> {
  sources: Sources;
  imageRepository: string;
  /** The cluster's own addresses, which never go through a proxy. */
  internal: string[];
  /** On control planes that hold a virtual IP. */
  virtualIp?: Endpoint;
}
