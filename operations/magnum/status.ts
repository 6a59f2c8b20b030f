import { Magnum } from "../../clients/openstack/magnum";
import { Session } from "../../clients/openstack/session";
import type { DeployedMagnum } from "../../model/deployment";
import { type Driver, driverOf } from "../../model/magnum/drivers";
import type { GroupServer } from "../../model/magnum/node-group";
import { GroupView } from "./group-view";

interface ObjectStatus {
  name: string;
  /** Magnum's, such as UPDATE_IN_PROGRESS, or that of a Heat stack which is suspended. */
  status: string;
  reason?: string;
}

export interface MagnumStatus extends ObjectStatus {
  driver: Driver;
  version?: string;
  nodeGroups: (ObjectStatus & {
    role: string;
    count: number;
    min: number;
    max: number | null;
    servers: GroupServer[];
  })[];
}

/** Asks the cloud, and changes nothing. It has every group, also those that the stack does not manage. */
export async function readMagnumStatus({ cloud, clusterId }: DeployedMagnum): Promise<MagnumStatus> {
  const magnum = new Magnum(await Session.of(cloud), clusterId);
  const cluster = await magnum.cluster();
  const nodeGroups: MagnumStatus["nodeGroups"] = [];
  for (const { name } of await magnum.groups()) {
    const view = new GroupView(magnum, name);
    const group = await view.find();
    if (group === undefined) continue;
    const ofStack = (await view.heat.stack(group.stack_id))?.stack_status ?? "";
    nodeGroups.push({
      name,
      role: group.role,
      status: /^(SUSPEND_|RESUME_[IF])/.test(ofStack) ? ofStack : group.status,
      reason: group.status_reason ?? undefined,
      count: group.node_count,
      min: group.min_node_count,
      max: group.max_node_count,
      servers: group.role === "master" ? [] : await view.servers(group),
    });
  }
  const { name, status, status_reason: reason, coe_version: version } = cluster;
  return {
    name,
    status,
    reason: reason ?? undefined,
    version: version ?? undefined,
    driver: driverOf(cluster),
    nodeGroups,
  };
}
