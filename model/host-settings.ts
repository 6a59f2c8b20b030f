import type { KubernetesConfig } from "./config/kubernetes";
import type { Sources } from "./config/sources";
import type { HostFile, Tuning } from "./config/tuning";
import type { Endpoint } from "./endpoint";
import type { Tree } from "./objects";
import type { ReleaseName } from "./releases/record";

/** A program with no version is the distribution's package. */
export interface Runtime {
  version?: string;
  runcVersion?: string;
  config?: Tree;
}

export interface LocalProxy {
  port: number;
  apiServerPort: number;
  /** Their addresses. */
  controlPlanes: string[];
}

/** The settings of pools and of single nodes. */
export interface Groups {
  pools?: Record<string, Tuning>;
  nodes?: Record<string, Tuning>;
  /** By node. */
  poolOf?: Record<string, string>;
}

/** All that preparing a host depends on. */
export interface HostSettings extends Pick<KubernetesConfig, "version" | "swap" | "sysctls"> {
  containerd: Runtime;
  cniPluginsVersion: string;
  /** It comes with an upstream containerd. */
  crictlVersion?: string;
  /** The kubelet's `resolvConf` is the user's. */
  hasOwnResolvConf?: boolean;
  /** For a VM, which is declared before its cluster's record can be read: these are to be as a control plane has them. */
  copiedReleases?: ReleaseName[];
  sources: Sources;
  imageRepository: string;
  /** The cluster's own addresses, which never go through a proxy. */
  internal: string[];
  /** Its pods have IPv6 addresses, which it must forward. */
  hasIpv6?: true;
  /** On control planes that hold a virtual IP. */
  virtualIp?: Endpoint;
  localProxy?: LocalProxy;
  kubeletFlags?: Record<string, string>;
  kernelModules?: string[];
  packages?: string[];
  files?: HostFile[];
  /** Until `settingsOfNode` has folded one node's into the rest. */
  groups?: Groups;
  /** From then on: what its pool and the node itself add to the cluster's KubeletConfiguration. */
  ownKubelet?: Tree;
}
