// What each of Magnum's drivers can do. Its API takes the same requests for all of them, and does not say which it has.
import type { NodeGroupConfig } from "../config/magnum";
import type { MagnumCluster } from "./objects";

/** `cluster-api` is VEXXHOST's magnum-cluster-api. */
export type Driver = "heat" | "cluster-api" | "capi-helm";

export const isHeatStack = (id: string | null): id is string =>
  /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id ?? "");

/** By the form of the stack id. One that is not known is taken for the driver that can do least. */
export function driverOf({ stack_id: id }: Pick<MagnumCluster, "stack_id">): Driver {
  if (isHeatStack(id)) return "heat";
  return /^kube-[a-z\d]{5}$/.test(id ?? "") ? "cluster-api" : "capi-helm";
}

/** Without Heat, this label takes the number of servers out of Magnum's hands. */
export const isSizedByAutoscaler = (cluster: MagnumCluster): boolean =>
  driverOf(cluster) !== "heat" && /^(true|t|yes|y|on|1)$/i.test(cluster.labels?.auto_scaling_enabled ?? "");

/** Why the driver cannot do what a group's settings ask. `removes` is whether they name a server that is still there. */
export function whyDriverCannot(driver: Driver, { suspended }: NodeGroupConfig, removes: boolean): string | undefined {
  if (suspended && driver !== "heat")
    return "this cloud's Magnum has no Heat, so it can only suspend a group by deleting its servers. To allow that, set the group's deleteWhenSuspended.";
  if (removes && driver === "capi-helm")
    return "this cloud's Magnum has the capi-helm driver, which cannot remove a chosen server and would delete another. Lower count, or raise rebuild.";
  return undefined;
}

/** The settings of a new group that the driver would take and then ignore. */
export const ignoredSettings = (driver: Driver, wanted: NodeGroupConfig): string[] =>
  driver === "capi-helm" ? (["image", "dockerVolume"] as const).filter((key) => wanted[key] !== undefined) : [];
