import type { NodeGroupConfig } from "../config/magnum";
import { UserError } from "../errors";
import type { Tree } from "../objects";
import { STACK_MARK } from "../openstack/leftovers";
import { wholeGib } from "../sizes";
import type { Labels, NodeGroup } from "./objects";

/** On a group that a stack made, so that a killed run knows its own from another's of the same name. */
export const OWNER_LABEL = "kubestead_owner";

export interface GroupServer {
  id: string;
  name: string;
  /** On the cluster's own network. */
  address: string;
}

/** Magnum cannot change these. */
export const FIXED_SETTINGS = ["role", "flavor", "image", "dockerVolume", "labels", "mergeLabels"] as const;

/** Without those that matter only when the group is made or adopted. */
export const ongoingSettings = ({ adopt, count, ...wanted }: NodeGroupConfig): object => ({
  ...wanted,
  count: wanted.autoscaled ? undefined : count,
});

/** A group whose suspension deletes its servers is, for the while, one of no nodes. */
export const inEffect = (wanted: NodeGroupConfig): NodeGroupConfig =>
  wanted.suspended && wanted.deleteWhenSuspended ? { ...wanted, suspended: false, count: 0, min: 0 } : wanted;

export const withoutOurMarks = ({ [OWNER_LABEL]: owner, [STACK_MARK]: stack, ...labels }: Labels = {}): Labels =>
  labels;

export function creationRequest(name: string, owner: string, wanted: NodeGroupConfig): Tree & { name: string } {
  const { role = "worker", flavor, image, dockerVolume, labels, mergeLabels, count, min = 0, max } = wanted;
  return {
    name,
    role,
    flavor_id: flavor,
    image_id: image,
    docker_volume_size: dockerVolume && wholeGib(dockerVolume),
    node_count: count,
    min_node_count: min,
    max_node_count: max,
    labels: { ...labels, [OWNER_LABEL]: owner },
    // A group without labels of its own has the cluster's, either way.
    merge_labels: mergeLabels || Object.keys(labels).length === 0,
  };
}

/** Where a group that is there already differs from what the stack says of it, in ways that cannot be changed. */
export function mismatches(found: NodeGroup, { role, flavor, image, dockerVolume, labels }: NodeGroupConfig): string[] {
  const pairs: [string, unknown, unknown][] = [
    ["role", found.role, role],
    ["flavor", found.flavor_id, flavor],
    ["image", found.image_id, image],
    ["dockerVolume", found.docker_volume_size, dockerVolume && wholeGib(dockerVolume)],
    ...Object.entries(labels).map(([key, value]): [string, unknown, unknown] => [
      `label ${key}`,
      found.labels[key],
      value,
    ]),
  ];
  return pairs
    .filter(([, actual, wanted]) => wanted !== undefined && wanted !== actual)
    .map(([what, actual]) => `its ${what} is ${JSON.stringify(actual) ?? "not set"}`);
}

export const isNamed = ({ id, name }: GroupServer, entry: string): boolean => entry === id || entry === name;

export interface Resize {
  count: number;
  leaving: GroupServer[];
}

/**
 * Names every server that is to go. Left to itself, or given a name that it does not know, Heat picks one, and that one
 * has not been drained. `servers` are oldest first; `gone` are the entries of `remove` that have been dealt with.
 */
export function planResize(
  found: Pick<NodeGroup, "name" | "node_count">,
  servers: GroupServer[],
  wanted: NodeGroupConfig,
  gone: string[],
): Resize {
  const pending = wanted.remove.filter((entry) => !gone.includes(entry));
  const unknown = pending.filter((entry) => !servers.some((server) => isNamed(server, entry)));
  if (unknown.length > 0) {
    const members = servers.map(({ name }) => name).join(", ") || "no servers";
    throw new UserError(
      `${found.name}: cannot remove ${unknown.join(", ")}, which is not in the group. It has ${members}. Nothing was changed.`,
    );
  }
  const named = servers.filter((server) => pending.some((entry) => isNamed(server, entry)));
  const { autoscaled, min = 0, max = Infinity } = wanted;
  const count = autoscaled ? Math.min(Math.max(found.node_count - named.length, min), max) : wanted.count;
  // The autoscaler's own changes in size are not ours to finish.
  const surplus =
    count === found.node_count && autoscaled ? [] : servers.filter((server) => !named.includes(server)).slice(count);
  return { count, leaving: [...named, ...surplus] };
}
