// Restarting and rebuilding a VM, on any backend.
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { UserError } from "../../model/errors";
import type { KnownMachine } from "../../model/machine";
import { parseMembership } from "../../model/membership";
import type { Plan } from "../../model/plan/plan";
import { REPLACE_ETCD_HOST, type RuledVm } from "../../model/pool-guard";
import { READ_MEMBERSHIP } from "../../model/scripts/guest";
import {
  ClusterUnknownError,
  type ClusterUpkeep,
  findCluster,
  type FoundCluster,
  mayBeNode,
  type ProbeResult,
} from "../cluster/find-cluster";
import { restartAlone, restartNode } from "../cluster/restart";
import { forAll } from "../concurrency";
import { holdsEtcd, withMemberAway } from "../etcd-hosts/member";
import { type Guest, reconnectToGuest, type VmFacts } from "./guest";
import { type Peer, probePeer } from "./peers";

/** What a cluster tells each VM that is one of its nodes. Only `serial` is compared. */
export interface VmNode extends NonNullable<RuledVm["node"]> {
  address?: string;
  secondAddress?: string;
  controlPlanes: Record<string, Peer>;
  upkeep: ClusterUpkeep;
}

export interface VmChange {
  name: string;
  guest?: Guest;
  node?: VmNode;
  rebuilds: boolean;
  /** For one that is no node of this program: the stack file says that it is none, or the user that it does not matter. */
  isInPool: boolean;
  allowUndrained?: boolean;
  facts(): Promise<VmFacts>;
  /** False once the VM has what is wanted. */
  isPending(): Promise<boolean>;
  /** Makes the change, and returns the guest's host key. */
  converge(): Promise<string | undefined>;
}

async function probeOwnGuest(vm: VmChange, { ssh }: Guest): Promise<ProbeResult> {
  const { hostKey, notRunning } = await vm.facts();
  if (notRunning !== undefined) return { unreachable: `${vm.name}: ${notRunning}.` };
  if (hostKey === undefined) return { unreachable: `${vm.name}: it has no host key on record.` };
  return probePeer({ name: vm.name, ssh: { ...ssh, hostKey } });
}

/** The cluster that the guest has joined, if any, or else the error that says why it cannot be asked. */
async function clusterJoinedBy(vm: VmChange, guest: Guest): Promise<string | undefined | Error> {
  const own = await probeOwnGuest(vm, guest);
  if ("unreachable" in own) return new UserError(own.unreachable);
  try {
    const membership = parseMembership(await Host.of(own.machine).run("reading its membership", READ_MEMBERSHIP));
    return membership?.stage === "joined" ? membership.cluster : undefined;
  } catch (error) {
    if (isOutOfReach(error)) return error;
    throw error;
  }
}

/** No cluster has claimed this VM, but one that the program declares too late, or another stack's, may have it. */
async function requireNoNode(vm: VmChange, guest: Guest): Promise<void> {
  if (vm.allowUndrained || !(await vm.isPending())) return;
  const cluster = await clusterJoinedBy(vm, guest);
  if (cluster === undefined) return;

  const refused = `${vm.name} was not ${vm.rebuilds ? "rebuilt" : "restarted"}`;
  const byHand = vm.isInPool ? "shut it down" : "set `allowUndrained` on it";
  if (typeof cluster === "string")
    throw new UserError(
      `${refused}: it is a node of ${cluster}, but no cluster of this program has claimed it, so nothing would drain it or bring it back. ` +
        `Declare the VM and its cluster with no \`await\` between them. Or else drain it yourself, and ${byHand}.`,
    );
  if (!vm.isInPool)
    throw new UserError(
      `${refused}: it may be a node, and cannot be asked. ${cluster.message} If it is none, ${byHand}.`,
    );
}

/** The VM, if it says that it runs a member of etcd and nothing else. */
async function asEtcdHost(vm: VmChange, guest: Guest): Promise<KnownMachine | undefined> {
  if (vm.allowUndrained) return undefined;
  const own = await probeOwnGuest(vm, guest);
  if ("unreachable" in own) return undefined;
  const isMember = await holdsEtcd(own.machine).catch((error: unknown) => {
    if (isOutOfReach(error)) return false;
    throw error;
  });
  if (!isMember) return undefined;
  if (vm.rebuilds) throw new UserError(`${vm.name} was not rebuilt: ${REPLACE_ETCD_HOST}.`);
  return own.machine;
}

/** Undefined only if there is no cluster, or if the change can cost it nothing. */
async function clusterOf(vm: VmChange, node: VmNode, guest: Guest): Promise<FoundCluster | undefined> {
  try {
    return await findCluster(await forAll(Object.values(node.controlPlanes), probePeer), node.upkeep);
  } catch (error) {
    if (!(error instanceof ClusterUnknownError)) throw error;
    if (!vm.rebuilds && !(await vm.isPending())) return undefined;
    // As when the first `up` failed half-way.
    if (!(await mayBeNode(await probeOwnGuest(vm, guest), node.upkeep))) return undefined;
    throw new UserError(`${vm.name} was not ${vm.rebuilds ? "rebuilt" : "restarted"}. ${error.message}`);
  }
}

/** Returns the guest's host key. */
export async function restartVm(vm: VmChange, plan: Plan): Promise<string | undefined> {
  const { name, guest, node, rebuilds } = vm;
  // Starting one that is off takes nothing out, and the cluster may have no API until several are up.
  if (!rebuilds && (await vm.facts()).isOff) await vm.converge();

  if (node === undefined || guest === undefined) {
    return restartAlone(name, async () => {
      const etcdHost = guest && (await vm.isPending()) ? await asEtcdHost(vm, guest) : undefined;
      if (etcdHost !== undefined) return withMemberAway(etcdHost, guest?.bootTimeoutSeconds ?? 0, () => vm.converge());
      if (guest !== undefined) await requireNoNode(vm, guest);
      return vm.converge();
    });
  }
  const address = node.address ?? guest.ssh.host;
  const machine = await restartNode(
    {
      name: node.name,
      address,
      rebuilds,
      findCluster: () => clusterOf(vm, node, guest),
      isPending: () => vm.isPending(),
      apply: async () => ({
        ...(await reconnectToGuest(node.name, address, guest, (await vm.converge()) ?? "")),
        secondAddress: node.secondAddress,
      }),
    },
    node.upkeep,
    plan,
  );
  return machine.trust.hostKey;
}

/** For a VM that differs from its state in a way that the preview could not know of. */
export const unplannedRestart = (name: string): UserError =>
  new UserError(
    `${name} was changed outside Pulumi, and undoing that takes a restart which the preview did not name. Run \`pulumi up --refresh\`.`,
  );

/** Its old system is out of date: the cluster has moved on, and may have dropped its etcd member. */
export const rebuildTakenBack = (name: string, setting: string): UserError =>
  new UserError(
    `${name}: it has had a newer system disk than the one that is asked for, and a node cannot go back to an old one. Put ${setting} back as it was and run \`pulumi up\`, or ask for another new disk.`,
  );
