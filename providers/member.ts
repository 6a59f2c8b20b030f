import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { reportUnchecked } from "../clients/progress";
import { HostKeyError } from "../clients/ssh/errors";
import { Host } from "../clients/ssh/host";
import type { NodeMarks } from "../model/config/fields";
import type { DisruptionRules } from "../model/config/kubernetes";
import { isSameSystem, type KnownMachine } from "../model/machine";
import { marksPatch } from "../model/node-marks";
import { canonical } from "../model/objects";
import { hasOurCordon } from "../model/outages";
import type { KubeadmSettings, NodeSettings } from "../model/node-settings";
import { planTaints } from "../model/plan/members";
import { NO_PLAN, type Plan } from "../model/plan/plan";
import { sh } from "../model/scripts/shell";
import { differs } from "../model/unknown";
import { enterNode, managedCluster } from "../operations/cluster/entry";
import { mark } from "../operations/cluster/mark";
import { ownNode } from "../operations/cluster/observe";
import { removeNode } from "../operations/cluster/removal";
import type { ClusterHandle } from "../operations/cluster/service";
import { awaitHealth } from "../operations/disruption/health";
import { nodeStateIfKnown } from "../operations/distributions/kubeadm/node-state";
import { type Provider, withoutTrust } from "./provider";

const REPAIR_SECONDS = 300;

/** What the members of every distribution have. Neither the cluster nor its settings are compared. */
export interface MemberInputs {
  machine: KnownMachine;
  controlPlane: boolean;
  marks: NodeMarks;
  /** The `Intent`'s serial of its being listed. It rises when a removal is taken back. */
  listing?: number;
  cluster: ClusterHandle;
  rules: DisruptionRules;
}

export function refusedNodeChanges(before: MemberInputs, { machine, controlPlane }: MemberInputs): string[] {
  const steps = "Remove the node, run `pulumi up`, then add it again.";
  return [
    ...(differs(before.machine.address, machine.address) || differs(before.machine.secondAddress, machine.secondAddress)
      ? [`${machine.name}: a node's address cannot change. ${steps}`]
      : []),
    ...(before.controlPlane !== controlPlane
      ? [`${machine.name}: a node cannot change between worker and control plane. ${steps}`]
      : []),
  ];
}

export function planMember(state: MemberInputs | undefined, { machine, marks, listing }: MemberInputs): Plan {
  if (state === undefined) return NO_PLAN;
  const isTakenBack = differs(state.listing, listing);
  return {
    ...planTaints(machine.name, state.marks.taints, marks.taints),
    notes: isTakenBack ? [`${machine.name} comes back, and joins again if its removal had got that far.`] : [],
  };
}

export const comparedMember = ({ machine, marks, listing }: MemberInputs): object => ({
  machine: withoutTrust(machine),
  marks,
  listing,
});

export function enterMember(inputs: MemberInputs & NodeSettings, isReplacement: boolean): Promise<string> {
  const { machine, controlPlane, marks, cluster, rules } = inputs;
  return enterNode(managedCluster(cluster, inputs, rules), { machine, controlPlane, isReplacement }, marks);
}

async function repair(inputs: MemberInputs & KubeadmSettings): Promise<void> {
  const { machine, controlPlane, cluster, rules } = inputs;
  // First, since the API may be among what is stopped.
  await Host.of(machine).run("starting its services", sh`systemctl start containerd kubelet`);
  const name = await enterMember(inputs, false);
  const { link } = managedCluster(cluster, inputs, rules);
  await awaitHealth(link, { name, controlPlane, machine }, { wasReady: true, excused: [] }, {}, REPAIR_SECONDS);
}

/** `kubeadm join`, and the node's labels and taints. Deleting it drains and removes the node. */
export const member: Provider<MemberInputs & KubeadmSettings> = {
  refusals: refusedNodeChanges,
  plan: planMember,
  compared: comparedMember,
  id: ({ machine }) => machine.name,
  create: (inputs) => enterMember(inputs, false).then(() => ({})),

  async update(before, after) {
    if (!isSameSystem(before.machine, after.machine)) await enterMember(after, true);
    else if (before.listing !== after.listing) await enterMember(after, false);
    else if (before.drift !== undefined) await repair(after);
    else if (canonical(before.marks) !== canonical(after.marks))
      await mark(ClusterLink.to(after.cluster).api, after.machine.name, after.marks);
    return {};
  },

  async read({ machine, marks }) {
    // An unreachable host stays in the state, or a dead control plane could never be taken out of etcd.
    const state = await nodeStateIfKnown(machine);
    if (state instanceof HostKeyError) return { drift: "its host key has changed" };
    if (state instanceof Error) {
      reportUnchecked(machine.name, state.message);
      return {};
    }
    const node = state.hasKubelet ? await ownNode(machine) : "absent";
    if (node === "absent") return "gone";
    if (state.stopped !== undefined) return { drift: `its ${state.stopped} is stopped` };
    if (node === "unknown") return {};
    if (hasOurCordon(node)) return { drift: "an unfinished run has left it cordoned" };
    return { drift: marksPatch(node, marks) && "its labels or taints were changed" };
  },

  delete: ({ machine, controlPlane, cluster }) => removeNode(cluster, { name: machine.name, controlPlane, machine }),
};
