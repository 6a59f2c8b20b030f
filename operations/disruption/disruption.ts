import type { DisruptionRules } from "../../model/config/kubernetes";
import { UserError } from "../../model/errors";
import type { Eviction } from "../../model/longhorn";
import type { KnownMachine } from "../../model/machine";
import type { Loss } from "../../model/plan/plan";

export type Rules = Pick<DisruptionRules, "drain" | "maxUnavailable" | "roll" | "timeoutSeconds">;

export interface TargetNode {
  /** In Kubernetes, which may differ from the machine's. */
  name: string;
  controlPlane: boolean;
  machine: Pick<KnownMachine, "name" | "address">;
}

export interface KnownNode extends TargetNode {
  machine: KnownMachine;
}

/** What a Node must report before its Ready counts. For a while it still shows the state from before. */
export interface ExpectedStatus {
  bootID?: string;
  kubeletVersion?: string;
  /** A time by the node's own clock. What it reported until then is from before the work. */
  reportedAfter?: string;
  /** When the work has given the machine a new host key. */
  machine?: KnownMachine;
}

/** In a roll, the first node of each kind goes alone, and the others only once it is known to work. */
export interface Trial {
  kind: string;
  /** Before its change. False if this node cannot tell, and the next must. */
  begin(): Promise<boolean>;
  /** Once it is back in service. It throws to stop the roll. */
  judge(): Promise<void>;
}

/** A trial has failed, and its node is as it was. */
export class TakenBackError extends UserError {}

/** One node's loss, and the work that needs it. */
export interface Disruption {
  node: TargetNode;
  loss: Loss;
  eviction?: Eviction;
  podSelector?: string;
  /** In the node's turn, before it is cordoned. `earlier` is what an unfinished run has cost it already. */
  before?(earlier: Loss | undefined): Promise<void>;
  work(earlier: Loss | undefined): Promise<ExpectedStatus | void>;
  /** Once it is back in service. */
  after?(): Promise<void>;
  trial?: Trial;
}

/** Thrown by work that was refused before it changed anything. The node is put back in service. */
export class ChangeRefused extends UserError {}
