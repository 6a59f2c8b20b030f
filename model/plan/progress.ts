// How far a roll has come on one node. It is kept on the Node, so that a killed run needs no state.
import type { Node } from "../kubernetes-objects";
import type { AspectName } from "./aspects";
import { type Serials, serialOf } from "./intent";
import type { Baseline, Edit } from "./rollout";

export const PROGRESS_ANNOTATION = "kubestead/applied-settings";

/** The node has neither the old settings nor the new. */
export const CHANGING = "changing";

/** By aspect: the serial of the edit that the node was last given. */
export type Progress = Partial<Record<AspectName, number | typeof CHANGING>> & {
  /** The version that the node was last being brought to. */
  stop?: string;
};

export const formatProgress = (aspects: Progress): string => JSON.stringify({ version: 2, aspects });

export function progressOf({ metadata }: Node, baseline: Baseline): Progress {
  const text = metadata.annotations?.[PROGRESS_ANNOTATION];
  if (text === undefined) return {};
  const { version, aspects = {} } = JSON.parse(text) as { version: number; aspects?: Progress };
  // Version 1 has digests. They say no more than the state does, unless the run that wrote them failed.
  const isInDoubt = version === 1 && baseline.hasFailed && baseline.serials === undefined;
  return isInDoubt ? { kubelet: CHANGING, controlPlane: CHANGING } : aspects;
}

/** Whether a run that did not finish has been at this aspect of the node. */
function wasTouched(aspect: AspectName, progress: Progress, { serials }: Baseline): boolean {
  const given = progress[aspect];
  if (given === undefined) return false;
  return given === CHANGING || serials === undefined || given > (serialOf(serials, aspect) ?? 0);
}

export function isDue({ aspect, isChanged }: Edit, progress: Progress, baseline: Baseline, wanted: Serials): boolean {
  if (!wasTouched(aspect.name, progress, baseline)) return isChanged;
  return progress[aspect.name] !== (serialOf(wanted, aspect.name) ?? 0);
}
