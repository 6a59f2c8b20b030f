// How a resource's inputs and outputs are kept in Pulumi's state.
import { deflateSync, inflateSync } from "node:zlib";
import { UserError } from "./errors";
import { canonical, type Tree } from "./objects";
import { UNKNOWN } from "./unknown";

/** 2 adds `packed`, and 3 compresses a large one. Raise it together with a migration. */
const FORMAT_VERSION = 3;

/** From here on it is mostly a list of machines, which repeat each other. */
const COMPRESS_FROM_BYTES = 16_384;

const isCompressed = (packed: unknown): boolean => typeof packed === "string" && !packed.startsWith("{");

export function pack(values: unknown): string {
  const json = canonical(values);
  return json.length < COMPRESS_FROM_BYTES ? json : deflateSync(json).toString("base64");
}

const unpack = (packed: string): Tree =>
  JSON.parse(isCompressed(packed) ? inflateSync(Buffer.from(packed, "base64")).toString() : packed) as Tree;

function formatOf(packed: unknown): number {
  if (packed === undefined) return 1;
  return isCompressed(packed) ? 3 : 2;
}

export const UNFINISHED = "its last change did not finish";

export type State = Tree & { formatVersion?: number; drift?: string };

/** Pulumi's wire format has no `undefined`. */
export const plain = (value: object): State => JSON.parse(JSON.stringify(value)) as State;

/** With the inputs that travel as one JSON text. At preview, those may not be known. */
export const unpacked = ({ packed, ...inputs }: Tree): Tree =>
  typeof packed === "string" && packed !== UNKNOWN ? { ...unpack(packed), ...inputs } : inputs;

/** In the oldest format that can hold it. */
export const stored = (inputs: Tree, added: object): State =>
  plain({ ...inputs, ...added, formatVersion: formatOf(inputs.packed) });

export function opened(state: State): State {
  if ((state.formatVersion ?? 1) > FORMAT_VERSION)
    throw new UserError("This stack was last updated by a newer kubestead. Upgrade kubestead.");
  return unpacked(state);
}

/**
 * The state to keep after a failed update. Pulumi encrypts an output only where the new input of that name is secret,
 * and an old password may have no such input any more. So all of it goes into `packed`, which is always secret.
 */
export function unfinished(state: State, learned: object = {}): State {
  const { __provider, formatVersion, drift, ...old } = opened(state);
  const packed = pack({ ...old, ...learned });
  return plain({ __provider, formatVersion: formatOf(packed), drift: UNFINISHED, packed });
}
