// Brings a group to another size, in the way that its driver needs.
import type { NodeGroupConfig } from "../../model/config/magnum";
import { UserError } from "../../model/errors";
import { driverOf, isSizedByAutoscaler } from "../../model/magnum/drivers";
import { type GroupServer, isNamed, type Resize } from "../../model/magnum/node-group";
import type { MagnumCluster, NodeGroup } from "../../model/magnum/objects";
import type { MagnumNodes } from "./nodes";
import type { GroupSteps } from "./steps";

export interface Resizing extends Resize {
  cluster: MagnumCluster;
  group: NodeGroup;
  servers: GroupServer[];
  wanted: NodeGroupConfig;
}

type Work = () => Promise<void>;

function withinWiderBounds(
  steps: GroupSteps,
  { group, wanted: { min = 0, max } }: Resizing,
  least: number,
  work: Work,
): Work {
  return async () => {
    // Magnum keeps the count within the bounds at every moment.
    const wide = max === undefined || group.max_node_count === null ? null : Math.max(max, group.max_node_count);
    await steps.setBounds(Math.min(min, group.min_node_count, least), wide);
    await work();
    await steps.awaitIdleCluster();
  };
}

/** Refuses what cannot be done, and changes nothing. It returns the work. */
export async function prepareResize(steps: GroupSteps, nodes: MagnumNodes, resizing: Resizing): Promise<Work> {
  const { cluster, group, servers, wanted, count, leaving } = resizing;
  const driver = driverOf(cluster);

  if (isSizedByAutoscaler(cluster)) {
    const removes = leaving.some((server) => wanted.remove.some((entry) => isNamed(server, entry)));
    if (removes || (!wanted.autoscaled && count !== group.node_count))
      throw new UserError(
        `${group.name}: the cluster has the label auto_scaling_enabled, with which this cloud's Magnum neither adds nor removes a server. Set autoscaled, and steer it by min and max. Nothing was changed.`,
      );
    return withinWiderBounds(steps, resizing, count, () => steps.resize({ count, leaving: [] }, false));
  }

  if (driver === "capi-helm" && count > 0 && leaving.length > 0) {
    await nodes.refuseLossOfVolumes(await nodes.locate(servers, "membership"));
    return withinWiderBounds(steps, resizing, count, () => steps.resize({ count, leaving: [] }));
  }

  const located = await nodes.locate(leaving, "membership");
  // Cluster API only marks the named servers to go first, so one is replaced by going down and then up.
  const lowest = driver === "heat" || leaving.length === 0 ? count : Math.min(count, servers.length - leaving.length);
  return withinWiderBounds(steps, resizing, lowest, async () => {
    await nodes.remove(located, () => steps.resize({ count: lowest, leaving }));
    if (lowest === count) return;
    await steps.awaitIdleCluster();
    await steps.resize({ count, leaving: [] });
  });
}
