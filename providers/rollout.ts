import type { DisruptionRules, UpgradeCheck } from "../model/config/kubernetes";
import { choosesEtcd } from "../model/etcd";
import type { ClusterAccess, KnownMachine } from "../model/machine";
import { isKubeadm, type NodeSettings } from "../model/node-settings";
import { snapshotOf } from "../model/plan/snapshot";
import { parseSerials } from "../model/plan/intent";
import type { Plan } from "../model/plan/plan";
import { type Baseline, type Findings, planRollout, type Wanted } from "../model/plan/rollout";
import type { Roster } from "../model/plan/roster";
import { withRollOrder } from "../model/plan/waves";
import { UNFINISHED } from "../model/stored-state";
import { managedCluster } from "../operations/cluster/entry";
import { Rollout } from "../operations/cluster/rollout";
import { originOf } from "./origin";
import type { Drift, Provider } from "./provider";

export type RolloutInputs = NodeSettings & {
  roster: Roster;
  /** Those of the cluster's `Intent` that concern it. */
  serials: string;
  rules: DisruptionRules;
  adopts?: boolean;
  backupFolder?: string;
  skipUpgradeChecks?: UpgradeCheck[];
  cluster: ClusterAccess;
  machines: Record<string, KnownMachine>;
  etcdHosts?: Record<string, KnownMachine>;
};

type State = RolloutInputs & Findings & Drift;

const wantedBy = (inputs: RolloutInputs): Wanted => ({
  snapshot: snapshotOf(inputs),
  roster: inputs.roster,
  serials: parseSerials(inputs.serials),
  allowApiDowntime: inputs.rules.allowApiDowntime,
  adopts: inputs.adopts,
  stepsEtcd: isKubeadm(inputs) && choosesEtcd(inputs.spec) && !inputs.skipUpgradeChecks?.includes("etcd"),
});

function baselineOf(state: State | undefined, inputs: RolloutInputs): Baseline {
  if (state === undefined) return originOf(inputs.spec.name);
  const { snapshot, roster, serials } = wantedBy(state);
  const { behind, hasEncrypted, hasMovedEtcd } = state;
  return { snapshot, roster, serials, behind, hasEncrypted, hasMovedEtcd, hasFailed: state.drift === UNFINISHED };
}

async function rollOut(state: State | undefined, inputs: RolloutInputs, plan: Plan): Promise<Findings> {
  const baseline = baselineOf(state, inputs);
  const rollout = new Rollout(managedCluster(inputs.cluster, inputs, inputs.rules, plan), {
    baseline,
    previous: state,
    wanted: wantedBy(inputs),
    machines: Object.values(inputs.machines),
    etcdHosts: Object.values(inputs.etcdHosts ?? {}),
    backupFolder: inputs.backupFolder,
    skippedChecks: inputs.skipUpgradeChecks ?? [],
  });
  try {
    await rollout.run(baseline.hasFailed === true || (state !== undefined && state.serials !== inputs.serials));
  } catch (error) {
    throw Object.assign(error as Error, { learned: rollout.findings });
  }
  return { behind: rollout.findings.behind };
}

/** Rolls a new version and new settings over the running nodes of a cluster, whatever its distribution. */
export const rollout: Provider<RolloutInputs, Findings> = {
  plan: (state, inputs) => withRollOrder(planRollout(baselineOf(state, inputs), wantedBy(inputs)), inputs.rules.roll),
  // All settings, and not only those that are rolled out: the recovery commands read them here.
  compared(inputs) {
    const { spec, roster, serials } = inputs;
    const { hostSettings, podNetwork } = inputs as { hostSettings?: unknown; podNetwork?: unknown };
    return { spec, hostSettings, podNetwork, roster, serials };
  },
  remembersFailure: true,
  id: ({ spec }) => spec.name,
  create: (inputs, _id, plan) => rollOut(undefined, inputs, plan),
  update: (before, after, _id, plan) => rollOut(before, after, plan),
};
