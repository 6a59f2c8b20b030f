// What an edit costs each node. Preview prints it, the report reads it, and `up` is held to it.

/**
 * From the least to the most:
 * - `nothing`: it is changed in place, and no process of Kubernetes restarts.
 * - `services`: Kubernetes' own programs on it restart, and its pods keep running.
 * - `pods`: it is drained.
 * - `disk`: it is drained, and its system disk is wiped.
 * - `membership`: it is drained, and leaves the cluster.
 */
export const LOSSES = ["nothing", "services", "pods", "disk", "membership"] as const;
export type Loss = (typeof LOSSES)[number];

export const exceeds = (loss: Loss, limit: Loss): boolean => LOSSES.indexOf(loss) > LOSSES.indexOf(limit);

export const worstOf = (losses: Loss[]): Loss =>
  losses.reduce((worst, loss) => (exceeds(loss, worst) ? loss : worst), "nothing");

/** The parts of an `up`, in the order in which they run. */
export const STAGES = ["machines", "certificates", "settings", "members", "patching", "removals"] as const;
export type Stage = (typeof STAGES)[number];

export interface PlannedNode {
  /** As the stack file names it. */
  node: string;
  controlPlane: boolean;
}

export interface Step extends PlannedNode {
  stage: Stage;
  loss: Loss;
  /** What is done to the node, such as "its kubelet restarts". */
  effect: string;
  /** The settings that cause it, or else the circumstance. Never a setting's value. */
  why: string[];
  /** False when only the live cluster can tell whether it will happen. */
  certain: boolean;
  /** The API is away meanwhile. */
  stopsApi?: boolean;
}

export interface SettingChange {
  setting: string;
  /** As text that is fit to show. Absent when the setting is new. */
  from?: string;
  /** Absent when the setting is taken out. */
  to?: string;
}

export interface Plan {
  /** In the order of the roll. A node may have several. */
  steps: Step[];
  /** The steps' workers take their turns in an order that only the cluster can tell. */
  isReordered?: boolean;
  joining?: PlannedNode[];
  /** What no later edit can take back, as sentences. */
  irreversible?: string[];
  /** New taints that evict the pods which do not tolerate them. */
  evictions?: { node: string; taint: string }[];
  settings?: SettingChange[];
  /** Anything else that the user should know, as sentences. */
  notes?: string[];
}

export const NO_PLAN: Plan = { steps: [] };

/** The most that the plan lets a node lose. */
export const allowedLoss = ({ steps }: Plan, node: string): Loss =>
  worstOf(steps.filter((step) => step.node === node).map(({ loss }) => loss));

/** Control planes go first. */
export const inRollOrder = <Node extends PlannedNode>(nodes: Node[]): Node[] =>
  nodes.toSorted(
    (a, b) => Number(b.controlPlane) - Number(a.controlPlane) || a.node.localeCompare(b.node, "en", { numeric: true }),
  );

/** With fewer, one that restarts takes the API with it. */
export const HIGHLY_AVAILABLE = 3;
