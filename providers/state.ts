// How a resource's inputs and outputs are kept in Pulumi's state.
import { UserError } from "../model/errors";
import type { Tree } from "../model/objects";
import { UNKNOWN } from "./provider";

/** 2 adds `packed`. Raise it together with a migration. */
const FORMAT_VERSION = 2;

export type State = Tree & { formatVersion?: number; drift?: string };

/** Pulumi's wire format has no `undefined`. */
export const plain = (value: object): State => JSON.parse(JSON.stringify(value)) as State;

/** With the inputs that travel as one JSON text. At preview, those may not be known. */
export const unpacked = ({ packed, ...inputs }: Tree): Tree =>
  typeof packed === "string" && packed !== UNKNOWN ? { ...(JSON.parse(packed) as Tree), ...inputs } : inputs;

/** In the oldest format that can hold it. */
export const stored = (inputs: Tree, added: object): State =>
  plain({ ...inputs, ...added, formatVersion: inputs.packed === undefined ? 1 : FORMAT_VERSION });

export function opened(state: State): State {
  if ((state.formatVersion ?? 1) > FORMAT_VERSION)
    throw new UserError("This stack was last updated by a newer kubestead. Upgrade kubestead.");
  return unpacked(state);
}
