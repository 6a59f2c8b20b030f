// The parts of Magnum's objects that kubestead reads.
export type Labels = Record<string, string>;

export interface MagnumCluster {
  uuid: string;
  name: string;
  status: string;
  status_reason: string | null;
  api_address: string | null;
  stack_id: string | null;
  docker_volume_size: number | null;
  cluster_template_id: string;
  coe_version: string | null;
  labels: Labels | null;
}

export interface ClusterTemplate {
  uuid: string;
  name: string;
  image_id: string;
  floating_ip_enabled: boolean;
  labels: Labels | null;
}

export interface NodeGroup {
  uuid: string;
  name: string;
  role: string;
  status: string;
  status_reason: string | null;
  updated_at: string | null;
  is_default: boolean;
  stack_id: string | null;
  flavor_id: string;
  image_id: string;
  docker_volume_size: number | null;
  node_count: number;
  min_node_count: number;
  max_node_count: number | null;
  node_addresses: string[] | null;
  labels: Labels;
  labels_added: Labels;
  labels_skipped: Labels;
  labels_overridden: Labels;
}

export const isBusy = (status: string | null): boolean => status?.endsWith("_IN_PROGRESS") ?? false;
export const hasFailed = (status: string | null): boolean => status?.endsWith("_FAILED") ?? false;
