// Pulumi runs resources in parallel. They all run in this one process, so this is where they take turns.
import { Mutex, Semaphore } from "async-mutex";
import type { ClusterLink } from "../clients/kubernetes/cluster-link";
import { UserError } from "../model/errors";
import { OperatorLease } from "./lease";

interface Gates {
  outages: Semaphore;
  width: number;
  lease: OperatorLease;
}

const gates = new Map<string, Gates>();
const rolls = new Map<string, { turn: Mutex; failedOn?: string }>();

export interface Disruption {
  name: string;
  controlPlane: boolean;
  maxUnavailable: number;
}

/** Runs work that takes a node out or changes etcd's members. A control plane has the cluster to itself. */
export function disrupting<Result>(link: ClusterLink, node: Disruption, work: () => Promise<Result>): Promise<Result> {
  const { name, controlPlane, maxUnavailable } = node;
  const gate = gates.get(link.access.id) ?? {
    outages: new Semaphore(maxUnavailable),
    width: maxUnavailable,
    lease: new OperatorLease(link.api),
  };
  gates.set(link.access.id, gate);
  return gate.outages.runExclusive(() => gate.lease.hold(name, work), controlPlane ? gate.width : 1);
}

/** One host at a time, and none after a failure, so that a bad setting reaches one host only. */
export function rolling<Result>(roll: string, name: string, work: () => Promise<Result>): Promise<Result> {
  const state = rolls.get(roll) ?? { turn: new Mutex() };
  rolls.set(roll, state);
  return state.turn.runExclusive(async () => {
    if (state.failedOn !== undefined)
      throw new UserError(`${name}: left as it was, because the same change failed on ${state.failedOn}.`);
    return work().catch((error: unknown) => {
      state.failedOn = name;
      throw error;
    });
  });
}
