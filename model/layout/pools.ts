import type { ClusterConfig } from "../config/cluster";
import type { PoolConfig } from "../config/pools";
import type { Problem } from "../errors";
import { CONTROL_PLANE_NEEDS, isControlPlane } from "../machine";
import { MIB, toBytes } from "../sizes";
import type { PlannedNode } from "./planned-node";
import { planPoolAddresses } from "./pool-addresses";

export interface PlannedVm extends PlannedNode {
  pool: string;
  /** From 1. */
  number: number;
  cpus: number;
  memoryBytes: number;
  diskBytes: number;
}

export const countOf = (pool: PoolConfig): number => pool.count ?? 1;

export function planPools(
  config: ClusterConfig,
  cidr: string,
  reserved: Record<string, string>,
  problems: Problem[],
): PlannedVm[] {
  // Pulumi sorts keys on the way to a program, so the order in the file must not matter.
  const pools = Object.entries(config.pools).sort(([a], [b]) => (a < b ? -1 : 1));
  const requests = pools.map(([name, pool]) => ({ pool: name, count: countOf(pool), addresses: pool.addresses }));
  const ranges = planPoolAddresses(cidr, requests, reserved, problems);

  return pools.flatMap(([name, pool]) => {
    const { role, labels, taints, cpus = 2, memory = "2Gi", disk = "20Gi" } = pool;
    const path = ["pools", name];
    const nameOf = (number: number): string => `${config.name}-${name}-${number}`;
    if (nameOf(countOf(pool)).length > 63) {
      problems.push({ path, message: `the node name ${nameOf(countOf(pool))} is longer than 63 characters` });
    }
    if (config.kubernetes !== undefined && isControlPlane(role)) {
      const needs = CONTROL_PLANE_NEEDS;
      if (cpus < needs.cpus)
        problems.push({ path: [...path, "cpus"], message: `a control plane needs ${needs.cpus} CPUs` });
      if (toBytes(memory) < needs.memoryMib * MIB) {
        problems.push({ path: [...path, "memory"], message: `a control plane needs at least ${needs.memoryMib}Mi` });
      }
    }
    const shared = {
      role,
      labels,
      taints,
      path,
      pool: name,
      cpus,
      memoryBytes: toBytes(memory),
      diskBytes: toBytes(disk),
    };
    return Array.from({ length: countOf(pool) }, (_, index) => ({
      ...shared,
      number: index + 1,
      name: nameOf(index + 1),
      address: ranges.get(name)?.at(index) ?? "",
    }));
  });
}
