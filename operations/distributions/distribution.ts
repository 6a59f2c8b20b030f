import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import type { Taint } from "../../model/config/fields";
import type { DisruptionRules, UpgradeCheck } from "../../model/config/kubernetes";
import type { KnownMachine } from "../../model/machine";
import type { NodeSettings } from "../../model/node-settings";
import type { AspectName } from "../../model/plan/aspects";
import type { Loss } from "../../model/plan/plan";
import type { Baseline, Edit, Findings } from "../../model/plan/rollout";
import type { IdentifiedNode } from "../cluster/identify";
import type { KnownNode, ExpectedStatus } from "../disruption/disruption";
import type { Disruptor } from "../disruption/disruptor";

/** A running cluster, and what the stack file wants of it. */
export interface ManagedCluster<Settings extends NodeSettings = NodeSettings> {
  link: ClusterLink;
  disruptor: Disruptor;
  settings: Settings;
  rules: DisruptionRules;
}

/** What a host has of the cluster. */
export interface Presence {
  isMember: boolean;
  /** As the stack file writes it. */
  version?: string;
  /** It is of a cluster that others built, and keeps what it has beyond the stack file. */
  isAdopted?: boolean;
  /** Of the settings that it runs with, where the distribution can tell. */
  settingsDigest?: string;
}

export interface Entrant {
  machine: KnownMachine;
  controlPlane: boolean;
  taints: Taint[];
  /** The machine is a new system in the place of one that was a node. */
  isReplacement: boolean;
}

/** What one node gets in a roll. */
export interface NodeChange {
  node: IdentifiedNode;
  presence: Presence;
  aspects: AspectName[];
  loss: Loss;
}

/** What is still to be done of an upgrade. */
export interface Upgrade {
  /** The version of the oldest control plane. */
  from: string;
  stops: string[];
  controlPlanes: KnownMachine[];
  skipped: UpgradeCheck[];
}

/** One stop of an upgrade or one change of settings, over all nodes. */
export interface Roll {
  baseline: Baseline;
  edits: Edit[];
  changes: NodeChange[];
  nodes: IdentifiedNode[];
  controlPlanes: IdentifiedNode[];
  etcdHosts: KnownMachine[];
  /** Those of the nodes that were looked at, and found to be adopted. */
  adopted: IdentifiedNode[];
  /** The settings of the last good run, or else the wanted ones. */
  previous: NodeSettings;
  /** An earlier run has begun to bring a control plane to this version. */
  hasBegun: boolean;
  skippedChecks: UpgradeCheck[];
  backupFolder?: string;
  /** For the state, also if the roll fails. */
  findings: Findings;
}

/** All that differs between kubeadm, k3s and MicroK8s. None of it takes a node out: that is the `Disruptor`'s. */
export interface Distribution<Settings extends NodeSettings = NodeSettings> {
  inspect(link: ClusterLink, machine: KnownMachine): Promise<Presence>;
  /** What the kubelet of this version reports, up to a dot. */
  kubeletPrefix(version: string): string;
  /** What `inspect` finds on a node that has these settings. */
  settingsDigest?(settings: Settings, node: KnownNode): string;

  /** Why no node may join with these settings now. */
  whyNoJoin(cluster: ManagedCluster<Settings>): Promise<string | undefined>;
  /** Joins or adopts the machine, after clearing what an earlier try left. Returns its name in Kubernetes. */
  enter(cluster: ManagedCluster<Settings>, entrant: Entrant): Promise<string>;

  /** What would break on the way to a later minor. Each starts with the name of its check. */
  upgradeObstacles(link: ClusterLink, settings: Settings, upgrade: Upgrade): Promise<string[]>;
  /** Throws if the roll cannot succeed. It changes nothing. */
  checkRoll(cluster: ManagedCluster<Settings>, roll: Roll): Promise<void>;
  /** What comes before the first node is taken out. */
  beginRoll?(cluster: ManagedCluster<Settings>, roll: Roll): Promise<void>;
  apply(cluster: ManagedCluster<Settings>, change: NodeChange, roll: Roll): Promise<ExpectedStatus>;
  /** The settings that undo a change of DNS, the runtime or the pod network, and no other. By default all go back. */
  takenBack?(wanted: Settings, previous: Settings): Settings;
  endRoll?(cluster: ManagedCluster<Settings>, roll: Roll): Promise<void>;

  /** Takes a drained node out of the datastore and the API, and resets its host if that can be reached. */
  depart(link: ClusterLink, node: KnownNode, isReachable: boolean): Promise<void>;
  /** Takes back what kubestead did to a host, as its whole cluster ends. */
  dismantle(link: ClusterLink, node: KnownNode): Promise<void>;
}
