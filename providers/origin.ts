// What a cluster's nodes had before its `Rollout` resource was made. That one has no state to compare with yet, so the
// resource that founded the cluster keeps this in its inputs, and hands it over inside the process.
import { UserError } from "../model/errors";
import type { ClusterAccess, KnownMachine } from "../model/machine";
import { isKubeadm, type NodeSettings } from "../model/node-settings";
import { snapshotOf } from "../model/plan/snapshot";
import type { Baseline } from "../model/plan/rollout";
import { type Roster, rosterOf } from "../model/plan/roster";

export interface FounderInputs {
  cluster: ClusterAccess;
  roster: Roster;
  /** A `Baseline` as JSON, which `withOrigin` fills in. */
  origin: string;
}

/** As they were stored before there was a `Rollout`, when the founder rolled out the settings itself. */
type Earlier = Partial<FounderInputs> & { cluster: ClusterAccess; machines?: Record<string, KnownMachine> };

/** By the cluster's name. */
const origins = new Map<string, Baseline>();

function baselineFrom(before: (Earlier & NodeSettings) | undefined, inputs: FounderInputs & NodeSettings): Baseline {
  if (before === undefined) {
    // k3s and MicroK8s have their nodes looked at until the first roll has ended.
    return { snapshot: snapshotOf(inputs), roster: inputs.roster, isFounding: !isKubeadm(inputs) || undefined };
  }
  const nodes = Object.keys(before.machines ?? {}).map((node) => ({
    node,
    controlPlane: Object.hasOwn(before.cluster.controlPlanes, node),
  }));
  // What it did not store is taken to be as it is now.
  const stored = { ...inputs, ...before };
  const settings = isKubeadm(inputs) ? stored : { spec: { peers: inputs.spec.peers, ...stored.spec } };
  return {
    snapshot: snapshotOf(settings as NodeSettings),
    roster: nodes.length > 0 ? rosterOf(nodes) : inputs.roster,
    isUnseen: true,
  };
}

export function withOrigin<Inputs extends FounderInputs & NodeSettings>(
  before: Inputs | undefined,
  inputs: Inputs,
): Promise<Inputs> {
  return Promise.resolve({ ...inputs, origin: before?.origin || JSON.stringify(baselineFrom(before, inputs)) });
}

export function offerOrigin(inputs: FounderInputs & NodeSettings, isNew: boolean): void {
  const origin = JSON.parse(inputs.origin) as Baseline;
  origins.set(inputs.spec.name, { ...origin, isFounding: isNew || origin.isFounding, isUnseen: !isNew });
}

/** The founder's own last roll, from before there was a `Rollout`, did not finish. */
export function noteFailedRoll(clusterName: string): void {
  const origin = origins.get(clusterName);
  if (origin !== undefined) origin.hasFailed = true;
}

export function originOf(clusterName: string): Baseline {
  const origin = origins.get(clusterName);
  if (origin !== undefined) return origin;
  throw new UserError(`${clusterName}: its Rollout cannot be made by itself. Run once without --target.`);
}
