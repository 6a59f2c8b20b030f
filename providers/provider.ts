import type { Holds } from "../model/guard";
import type { KnownMachine, Machine } from "../model/machine";
import type { Plan } from "../model/plan/plan";
import { isKnown } from "../model/unknown";

/** A value that is not known yet is judged at `up`. */
export const knownHolds = (holds: Holds): Holds =>
  Object.fromEntries(Object.entries(holds).filter(([, hold]) => isKnown(hold)));

/** Set by `read` when the real thing has moved away from its inputs. The next `up` then updates it. */
export interface Drift {
  drift?: string;
}

/** One kind of resource. Its state is its inputs and whatever `create` adds to them. Nothing is ever replaced. */
export interface Provider<Inputs, Added = object> {
  /**
   * At preview too: returns the inputs with what follows from the last ones, or from the local files that they name.
   * A `UserError` refuses them.
   */
  examine?(before: Inputs | undefined, inputs: Inputs): Promise<Inputs>;
  /** Called for each resource in the program, at preview too, so it may do no I/O. */
  declared?(inputs: Inputs, before: Inputs | undefined): void;
  /** Called for each stored resource that the program still has. It may do no I/O either. */
  stays?(state: Inputs & Added, inputs: Inputs): void;
  /** Reasons to refuse an edit, once it has been examined. They are shown at preview. */
  refusals?(before: Inputs, after: Inputs): string[];
  /**
   * What the edit costs each node. Preview prints it, and `create` and `update` are given it and may do no more.
   * It does no I/O. A `UserError` refuses the edit.
   */
  plan?(state: (Inputs & Added & Drift) | undefined, inputs: Inputs): Plan;
  /** The part of the inputs in which a change calls for `update`. */
  compared(inputs: Inputs): unknown;
  /** Whether it needs an update although its inputs are the same, as when time has passed. */
  isDue?(state: Inputs & Added, inputs: Inputs): boolean;
  /** A failed update leaves `UNFINISHED` as its drift, and what the error has `learned`. It needs a `packed` input. */
  remembersFailure?: boolean;
  id(inputs: Inputs): string;
  /** Must finish or adopt whatever a killed run left. */
  create(inputs: Inputs, id: string, plan: Plan): Promise<Added>;
  update(before: Inputs & Added & Drift, after: Inputs, id: string, plan: Plan): Promise<Added>;
  /** Returns what to change in the state, or "gone". Something that cannot be reached is not gone. */
  read?(state: Inputs & Added): Promise<(Partial<Added> & Drift) | "gone">;
  delete?(state: Inputs & Added): Promise<void>;
}

/** Trust follows from the rest of a machine, and is unknown at preview whenever any host is added. */
export const withoutTrust = ({ trust, ...machine }: KnownMachine): Machine => machine;
