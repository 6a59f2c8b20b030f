import type { Holds } from "../model/guard";
import type { KnownMachine, Machine } from "../model/machine";
import { canonical } from "../model/objects";

/** What Pulumi sends in place of a value that is not known until `up`. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export const isKnown = (value: unknown): boolean => !JSON.stringify(value ?? null).includes(UNKNOWN);

/** Whether a value is sure to have changed. */
export const differs = (before: unknown, after: unknown): boolean =>
  isKnown(after) && canonical(before) !== canonical(after);

/** A value that is not known yet is judged at `up`. */
export const knownHolds = (holds: Holds): Holds =>
  Object.fromEntries(Object.entries(holds).filter(([, hold]) => isKnown(hold)));

/** Set by `read` when the real thing has moved away from its inputs. The next `up` then updates it. */
export interface Drift {
  drift?: string;
}

export const UNFINISHED = "its last change did not finish";

/** One kind of resource. Its state is its inputs and whatever `create` adds to them. Nothing is ever replaced. */
export interface Provider<Inputs, Added = object> {
  /** Called for each resource in the program, at preview too, so it may do no I/O. */
  declared?(inputs: Inputs): void;
  /** At preview too: reads the local files that the inputs name, and returns the inputs with what it found. A `UserError` refuses them. */
  examine?(before: Inputs | undefined, inputs: Inputs): Promise<Inputs>;
  /** Reasons to refuse an edit. They are shown at preview. */
  refusals?(before: Inputs, after: Inputs): string[];
  /** What the user should know of an edit that Pulumi's own diff does not say. Shown at preview. */
  notes?(state: Inputs & Added, inputs: Inputs): string[];
  /** The part of the inputs in which a change calls for `update`. */
  compared(inputs: Inputs): unknown;
  /** Whether it needs an update although its inputs are the same, as when time has passed. */
  isDue?(state: Inputs & Added, inputs: Inputs): boolean;
  /** A failed update leaves `UNFINISHED` as its drift, so that taking the edit back is an update too. */
  remembersFailure?: boolean;
  id(inputs: Inputs): string;
  /** Must finish or adopt whatever a killed run left. */
  create(inputs: Inputs, id: string): Promise<Added>;
  update(before: Inputs & Added & Drift, after: Inputs, id: string): Promise<Added>;
  /** Returns what to change in the state, or "gone". Something that cannot be reached is not gone. */
  read?(state: Inputs & Added): Promise<(Partial<Added> & Drift) | "gone">;
  delete?(state: Inputs & Added): Promise<void>;
}

/** Trust follows from the rest of a machine, and is unknown at preview whenever any host is added. */
export const withoutTrust = ({ trust, ...machine }: KnownMachine): Machine => machine;
