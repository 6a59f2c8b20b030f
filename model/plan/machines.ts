// What an edit costs a VM, on any backend.
import { HIGHLY_AVAILABLE, NO_PLAN, type Plan, type Step } from "./plan";

/** A VM's place in its cluster. */
export interface NodePlace {
  /** The node's name, which need not be the VM's. */
  name: string;
  controlPlane: boolean;
  /** The cluster's, by name. */
  controlPlanes: Record<string, unknown>;
  allowApiDowntime: boolean;
  /** Rises with each edit that restarts the VM, also with one that is taken back. */
  serial?: number;
}

/** What an edit does to a VM. Each list has the settings or circumstances that cause it, and is empty if none does. */
export interface MachineEdit {
  name: string;
  rebuiltBy: string[];
  restartedBy: string[];
  /** Only the VM itself can tell whether these take a restart. */
  mayRestartFor: string[];
}

const UNFINISHED_RESTART = "an earlier edit that was taken back before it finished";

export const isDisruptive = ({ rebuiltBy, restartedBy, mayRestartFor }: MachineEdit): boolean =>
  rebuiltBy.length + restartedBy.length + mayRestartFor.length > 0;

export const serialOf = (node: NodePlace | undefined): number => node?.serial ?? 0;

/** What a run that was killed or failed, or somebody's own hand, may have left to put right. */
export function possibleRestartCauses(
  stored: NodePlace | undefined,
  wanted: NodePlace | undefined,
  drift?: string,
): string[] {
  const isUnfinished = wanted !== undefined && serialOf(stored) !== serialOf(wanted);
  return [...(drift === undefined ? [] : [drift]), ...(isUnfinished ? [UNFINISHED_RESTART] : [])];
}

/** Control planes that this same edit adds join too late to help. */
export function runningControlPlanes(stored: NodePlace | undefined, wanted: NodePlace): number {
  const counts = [stored ?? wanted, wanted].map(({ controlPlanes }) => Object.keys(controlPlanes).length);
  return Math.min(...counts);
}

export const stopsApi = (stored: NodePlace | undefined, wanted: NodePlace): boolean =>
  wanted.controlPlane && runningControlPlanes(stored, wanted) < HIGHLY_AVAILABLE;

function noteOn({ name, rebuiltBy, restartedBy, mayRestartFor }: MachineEdit): Plan {
  if (rebuiltBy.length > 0) {
    const sentence = `${name} will be rebuilt, and all data on its system disk lost (${rebuiltBy.join(", ")}).`;
    return { steps: [], irreversible: [sentence] };
  }
  const sentence =
    restartedBy.length > 0
      ? `${name} will be restarted, and keep its disks (${restartedBy.join(", ")}).`
      : `${name} may be restarted, and keeps its disks (${mayRestartFor.join(", ")}).`;
  return { steps: [], notes: [sentence] };
}

/** A VM that is no node has no step, only a sentence. */
export function planMachine(edit: MachineEdit, stored: NodePlace | undefined, wanted: NodePlace | undefined): Plan {
  if (!isDisruptive(edit)) return NO_PLAN;
  if (wanted === undefined) return noteOn(edit);

  const { name, rebuiltBy, restartedBy, mayRestartFor } = edit;
  const place = { node: wanted.name, controlPlane: wanted.controlPlane, stage: "machines" as const };
  if (rebuiltBy.length > 0) {
    const why = [...rebuiltBy, ...restartedBy];
    return {
      steps: [{ ...place, loss: "disk", effect: "its VM gets a new system disk", why, certain: true }],
      irreversible: [`${name} will be rebuilt, and all data on its system disk lost.`],
    };
  }
  const certain = restartedBy.length > 0;
  // A VM's outputs can be older than its peers. Without this setting, too few of those have been refused by its inputs.
  const earlier = wanted.allowApiDowntime ? stored : undefined;
  const step: Step = {
    ...place,
    loss: "pods",
    effect: "its VM restarts, and keeps its disks",
    why: certain ? restartedBy : mayRestartFor,
    certain,
    stopsApi: stopsApi(earlier, wanted) || undefined,
  };
  return { steps: [step] };
}
