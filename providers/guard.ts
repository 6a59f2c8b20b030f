import { brokenHolds, type Holds, withDefaults } from "../model/guard";
import { mapValues } from "../model/objects";
import { knownHolds, type Provider } from "./provider";

// A guard is stored before what it guards, and cannot see whether that was made.
const IF_UNMADE = "If the run that was to make it failed, see docs/troubleshooting.md.";

const completed = (before: Holds | undefined, holds: Holds): Holds =>
  mapValues(holds, (hold, setting) => withDefaults(before?.[setting], hold));

export interface GuardInputs {
  holds: Holds;
  /** What it guards is known to have come to nothing. */
  isReleased?: boolean;
}

/** Refuses an edit for which another provider's resources, which depend on this one, would be replaced. */
export const guard: Provider<GuardInputs, { holds?: Holds }> = {
  examine: (before, inputs) =>
    Promise.resolve({ ...inputs, holds: completed(inputs.isReleased ? undefined : before?.holds, inputs.holds) }),
  refusals: (before, after) =>
    after.isReleased ? [] : brokenHolds(before.holds, knownHolds(after.holds)).map((text) => `${text} ${IF_UNMADE}`),
  compared: ({ holds }) => mapValues(holds, (hold) => hold && { value: hold.value }),
  id: () => "guard",
  create: () => Promise.resolve({}),
  update: () => Promise.resolve({}),
};
