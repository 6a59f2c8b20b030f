// Whether a delta on a mirror is for this stack as it is, as far as can be told without asking the mirror.
import { hexOf } from "../oci/manifest";
import type { Available } from "../releases/record";
import { GET_A_FULL_BUNDLE } from "./manifest";

/** What a stack remembers of its bundle. */
export interface Contents {
  id: string;
  registries: string[];
  available?: Available;
  /** For a delta on a mirror: the bundle that the mirror had, and the stack that asked. */
  delta?: { base: string; stack: string };
  /** The digests of its charts, by key. Absent for format 1. */
  charts?: Record<string, string>;
}

export interface Recipient {
  /** PROJECT/STACK/CLUSTER. */
  stack?: string;
  /** The name of the mirror's machine. */
  mirror?: string;
  contents?: Contents;
}

const short = (id = ""): string => hexOf(id).slice(0, 12);

/** Completes a sentence that starts with the bundle's name. */
export function whyDeltaDoesNotFit(before: Recipient | undefined, after: Recipient): string | undefined {
  const { id, delta } = after.contents ?? {};
  if (delta === undefined) return undefined;
  const applied = before?.contents;
  const isNew = applied?.id !== id;
  if (isNew && delta.stack !== after.stack)
    return `is a delta for another site: ${delta.stack}, and not ${after.stack}`;
  if (applied === undefined) return `is a delta, and this stack has no mirror yet. ${GET_A_FULL_BUNDLE}`;
  if ((before?.mirror ?? after.mirror) !== after.mirror)
    return `is a delta on what ${before?.mirror} holds, so the mirror cannot move with it. ${GET_A_FULL_BUNDLE}`;
  // A second delta from the same request takes the place of the first. At `up`, the mirror tells whether it can.
  if (isNew && delta.base !== applied.id && delta.base !== applied.delta?.base)
    return `is a delta on another base: the bundle ${short(delta.base)}, and this stack has ${short(applied.id)}. Make one from a new \`kubestead bundle request\``;
  return undefined;
}
