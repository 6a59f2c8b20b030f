// A VM is declared before its cluster, yet must drain its node before it restarts. So its `node` input is a promise, which
// the cluster fulfils. The cluster's resources wait for the VM, so nothing in `node` may wait for them, or for another VM.
import * as pulumi from "@pulumi/pulumi";
import type { DisruptionRules } from "../model/config/kubernetes";
import { isControlPlane } from "../model/machine";
import { marksFor } from "../model/node-marks";
import type { NodeSettings } from "../model/node-settings";
import type { Peer, VmReference } from "../operations/machines/peers";
import type { VmNode } from "../operations/machines/restart";
import { Intent } from "./kubernetes/intent";
import type { NodeDescription } from "./kubernetes/nodes";
import { ownerOf } from "./kubernetes/surveyed";
import { type MachineArgs, type SshArgs, sshOf } from "./machine";
import type { DeepInput } from "./managed";
import { type Knowable, knowableValues, peerOf, valuesIn } from "./vm-peers";

export interface VmDescription {
  name: string;
  reference: VmReference;
  /** Those that it is known to have. */
  addresses: string[];
  ssh?: SshArgs;
  /** The argument that has kubestead log in to it. */
  loginArgument: string;
  /** All that takes a restart or a rebuild to change, as plain values. */
  disruptive: object;
}

type NodeInput = DeepInput<VmNode> | undefined;

/** The VMs that a cluster can still claim. */
const unclaimed = new Set<ClaimableVm>();

/** A VM until the program first yields. If no cluster has claimed it by then, it is no node. */
export class ClaimableVm {
  readonly node: Promise<VmNode | undefined>;
  /** Set by the VM's component, once it has declared the resource that takes `node`. */
  hostKey?: pulumi.Output<string | undefined>;
  private claimed?: Promise<NodeInput>;

  constructor(readonly description: VmDescription) {
    unclaimed.add(this);
    this.node = Promise.resolve().then(() => {
      unclaimed.delete(this);
      // Pulumi resolves the Outputs inside a promise too.
      return this.claimed as Promise<VmNode> | undefined;
    });
  }

  claim(node: Promise<NodeInput>): void {
    unclaimed.delete(this);
    this.claimed = node;
  }
}

export interface ClaimingCluster {
  name: string;
  nodes: NodeDescription[];
  /** They may hold no Output that can wait for a machine. */
  settings: DeepInput<NodeSettings>;
  rules: DisruptionRules;
  /** The key that the user writes those rules under, such as `kubernetes`. */
  rulesKey: string;
  apiTimeoutSeconds?: number;
}

const vmKey = ({ nodeName }: NodeDescription): string => `vm/${nodeName}`;

function hasPlaceOf(machine: MachineArgs, { description: vm }: ClaimableVm): boolean {
  const { address } = machine;
  const ssh = sshOf(machine);
  const hasLogin = typeof ssh.host === "string" && ssh.host === vm.ssh?.host && ssh.port === vm.ssh.port;
  return hasLogin || (typeof address === "string" && vm.addresses.includes(address));
}

/** By the very Output of a VM's host key, or else by an address that no other VM has. */
function vmsOf(nodes: NodeDescription[]): Map<NodeDescription, ClaimableVm> {
  const free = new Map<unknown, ClaimableVm>([...unclaimed].map((vm) => [vm.hostKey, vm]));
  const found = new Map<NodeDescription, ClaimableVm>();
  const take = (node: NodeDescription, vm: ClaimableVm | undefined): void => {
    if (vm !== undefined && free.delete(vm.hostKey)) found.set(node, vm);
  };
  for (const node of nodes) take(node, free.get(node.machine.ssh?.hostKey) ?? free.get(node.machine.identity));
  for (const node of nodes.filter((each) => !found.has(each))) {
    const candidates = [...free.values()].filter((vm) => hasPlaceOf(node.machine, vm));
    if (candidates.length === 1) take(node, candidates[0]);
  }
  return found;
}

/** A secret, which also keeps its bulk out of a preview's diff. */
function upkeepOf(cluster: ClaimingCluster, { role, marks }: NodeDescription): pulumi.Output<VmNode["upkeep"]> {
  const upkeep = {
    owner: ownerOf(cluster.name),
    controlPlane: isControlPlane(role),
    marks: marksFor(role, marks),
    settings: cluster.settings,
    rules: cluster.rules,
    apiTimeoutSeconds: cluster.apiTimeoutSeconds,
  };
  return pulumi.secret(upkeep);
}

/** Has each VM among a cluster's machines drain its node before a restart or a rebuild, and bring it back. */
export function claimVms(cluster: ClaimingCluster): void {
  const vms = vmsOf(cluster.nodes);
  if (vms.size === 0) return;
  const everyVm = [...unclaimed];
  const controlPlanes = cluster.nodes.filter(({ role }) => isControlPlane(role));
  const settled = knowableValues([
    ...cluster.nodes.map(({ machine }) => machine.address),
    ...cluster.nodes.map(({ machine }) => machine.secondAddress),
    ...controlPlanes.flatMap(({ machine }) => valuesIn(sshOf(machine))),
  ]);

  // Not the cluster's own Intent, nor its child: the cluster may have `dependsOn` on the VMs that wait for this.
  const others = Object.fromEntries([...vms].map(([node, vm]) => [vmKey(node), vm.description.disruptive]));
  const intent = new Intent(`${cluster.name}/vms`, { nodes: [], others });

  function describe(node: NodeDescription, vm: VmDescription, isSettled: Knowable): NodeInput {
    const own = new Set(valuesIn(vm.ssh));
    const viewer = {
      isKnowable: (value: unknown) => own.has(value) || isSettled(value),
      privateKey: vm.ssh?.privateKey,
      vmWithKey: (hostKey: unknown) => everyVm.find((each) => each.hostKey === hostKey)?.description,
    };
    const peers = controlPlanes.map((peer): [string, DeepInput<Peer>] => [
      peer.nodeName,
      peerOf(peer.nodeName, { ...peer.machine, ssh: sshOf(peer.machine) }, vms.get(peer)?.description, viewer),
    ]);
    const isPlaced = [node.machine.address, node.machine.secondAddress].every(viewer.isKnowable);
    const { address, secondAddress }: Partial<MachineArgs> = isPlaced ? node.machine : {};
    return {
      name: node.nodeName,
      address,
      secondAddress,
      controlPlane: isControlPlane(node.role),
      controlPlanes: Object.fromEntries(peers),
      allowApiDowntime: cluster.rules.allowApiDowntime,
      downtimeSetting: `${cluster.rulesKey}.allowApiDowntime`,
      serial: intent.serial(vmKey(node)),
      upkeep: upkeepOf(cluster, node),
      whyNoRestart: vm.ssh
        ? undefined
        : `it is the node ${node.nodeName}, which cannot be brought back without a login. Give the VM \`${vm.loginArgument}\` in one run, and change it in the next`,
      whyNoRebuild: address
        ? undefined
        : "its node could not join again, because its machine's `address` comes from a resource. Give a plain one",
    };
  }
  for (const [node, vm] of vms) vm.claim(settled.then((isSettled) => describe(node, vm.description, isSettled)));
}
