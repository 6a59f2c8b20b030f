import { familyOf } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import type { PoolConfig } from "../config/pools";
import type { Problem } from "../errors";
import { CONTROL_PLANE_NEEDS, isControlPlane } from "../machine";
import { MIB, toBytes } from "../sizes";
import type { NodeNetwork } from "./facts";
import type { PlannedNode } from "./planned-node";
import { planPoolAddresses, secondAddressOf } from "./pool-addresses";

export interface PlannedVm extends PlannedNode {
  pool: string;
  /** From 1. */
  number: number;
  settings: PoolConfig;
  cpus: number;
  memoryBytes: number;
  diskBytes: number;
}

export const countOf = (pool: PoolConfig): number => pool.count ?? 1;

/** The first `count` numbers that the pool has not removed, so that no other node's number moves. */
function numbersOf(prefix: string, name: string, pool: PoolConfig, problems: Problem[]): number[] {
  const removed = new Set<number>();
  for (const [index, node] of (pool.remove ?? []).entries()) {
    const number = node.startsWith(prefix) ? node.slice(prefix.length) : node;
    if (/^[1-9]\d*$/.test(number)) removed.add(Number(number));
    else
      problems.push({
        path: ["pools", name, "remove", index],
        message: `${node} is not a node of this pool, such as ${prefix}2`,
      });
  }
  const numbers: number[] = [];
  for (let number = 1; numbers.length < countOf(pool); number++) if (!removed.has(number)) numbers.push(number);
  return numbers;
}

export function planPools(
  config: ClusterConfig,
  { cidr, secondCidr, path: networkPath }: NodeNetwork,
  reserved: Record<string, string>,
  problems: Problem[],
): PlannedVm[] {
  // Pulumi sorts keys on the way to a program, so the order in the file must not matter.
  const pools = Object.entries(config.pools).sort(([a], [b]) => (a < b ? -1 : 1));
  const numbers = new Map(
    pools.map(([name, pool]) => [name, numbersOf(`${config.name}-${name}-`, name, pool, problems)]),
  );
  const highest = (name: string): number => numbers.get(name)?.at(-1) ?? 0;
  const requests = pools.map(([name, { addresses }]) => ({ pool: name, count: highest(name), addresses }));
  const ranges = planPoolAddresses(cidr, requests, reserved, problems);

  const vms = pools.flatMap(([name, pool]): PlannedVm[] => {
    const { role, labels, taints, cpus = 2, memory = "2Gi", disk = "20Gi" } = pool;
    const path = ["pools", name];
    const nameOf = (number: number): string => `${config.name}-${name}-${number}`;
    if (nameOf(highest(name)).length > 63) {
      problems.push({ path, message: `the node name ${nameOf(highest(name))} is longer than 63 characters` });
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
    return (numbers.get(name) ?? []).map((number) => ({
      ...shared,
      number,
      settings: pool,
      name: nameOf(number),
      address: ranges.get(name)?.at(number - 1) ?? "",
    }));
  });
  if (secondCidr === undefined) return vms;

  const dualStack = vms.map((vm) => ({ ...vm, secondAddress: secondAddressOf(vm.address, cidr, secondCidr) }));
  const refuse = (message: string): void => void problems.push({ path: [...networkPath, "secondCidr"], message });
  const unplaced = dualStack.find(({ secondAddress }) => secondAddress === undefined);
  if (familyOf(secondCidr) === familyOf(cidr))
    refuse(`is ${familyOf(cidr)} like cidr, and must be of the other family`);
  else if (unplaced !== undefined)
    refuse(`is too small to give ${unplaced.name} the place that ${unplaced.address} has in ${cidr}`);
  return dualStack;
}
