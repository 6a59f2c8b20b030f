import type { KubernetesConfig } from "../config/kubernetes";
import type { Endpoint } from "../endpoint";
import type { ConfigPath } from "../errors";
import type { Role } from "../machine";

export interface NodeFacts {
  name: string;
  role: Role;
  /** Absent when it is not known yet. */
  address?: string;
  secondAddress?: string;
  /** It has a second address, which is not known yet. */
  hasLateSecondAddress?: boolean;
  pool?: string;
  path: ConfigPath;
}

/** The network of a stack's VMs. */
export interface NodeNetwork {
  cidr: string;
  secondCidr?: string;
  path: ConfigPath;
}

export interface ClusterFacts {
  kubernetes: KubernetesConfig;
  endpoint: Endpoint | undefined;
  nodes: NodeFacts[];
  /** The hosts that are no nodes. */
  others?: NodeFacts[];
  nodesPath: ConfigPath;
  mtu: number | null;
  mtuPath: ConfigPath;
  network?: NodeNetwork;
}
