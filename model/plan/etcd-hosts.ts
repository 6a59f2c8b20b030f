// What an edit costs the hosts that run only etcd.
import type { Plan, Step } from "./plan";

const ETCD_FLAGS_SETTING = "kubernetes.kubeadm.cluster.etcd.local.extraArgs";

/** They go one at a time, as control planes do. */
export const etcdHostStep = (node: string, cost: Pick<Step, "loss" | "effect" | "why" | "certain">): Step => ({
  node,
  controlPlane: true,
  stage: cost.loss === "membership" ? "removals" : "settings",
  ...cost,
});

export interface EtcdHostsEdit {
  before: string[];
  after: string[];
  changesFlags: boolean;
  /** An earlier edit was cut off, and may have got to some members. */
  isTakenBack: boolean;
}

export function planEtcdHosts({ before, after, changesFlags, isTakenBack }: EtcdHostsEdit): Plan {
  const restart = {
    loss: "services" as const,
    effect: "its member of etcd restarts",
    why: [changesFlags ? ETCD_FLAGS_SETTING : "an unfinished edit is taken back"],
    certain: changesFlags,
  };
  const removal = {
    loss: "membership" as const,
    effect: "its member leaves etcd, and its host is reset",
    why: ["it is no longer in the stack file"],
    certain: true,
  };
  const restarted = changesFlags || isTakenBack ? after.filter((name) => before.includes(name)) : [];
  const leaving = before.filter((name) => !after.includes(name));
  const arriving = after.filter((name) => !before.includes(name));
  return {
    steps: [
      ...restarted.map((name) => etcdHostStep(name, restart)),
      ...leaving.map((name) => etcdHostStep(name, removal)),
    ],
    notes: arriving.length > 0 ? [`etcd gets a member on ${arriving.join(", ")}. No API server restarts.`] : undefined,
  };
}
