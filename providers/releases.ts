import { UserError } from "../model/errors";
import { canonical } from "../model/objects";
import { chooseReleases, movedDefaults, type ReleaseRequest, type Releases, whyNoStep } from "../model/releases/record";
import { isKnown } from "../model/unknown";
import type { Provider } from "./provider";

export interface SurveyAge {
  /** Filled in by `withAge`. Absent in a state from before there were records. */
  predatesReleases?: boolean;
}

export interface ReleasesInputs extends ReleaseRequest {
  /** The owner of the cluster's survey. Absent for add-ons, which may be on any cluster. */
  owner?: string;
  adopts?: boolean;
  /** Both are added by `examine`, as JSON. At preview Pulumi takes the inputs for the outputs, so they are known then too. */
  chosen?: string;
  record?: string;
  /** Added by `examine` too: the cluster was made when encryption and backups were on by default. */
  hasSafeDefaults?: boolean;
}

// A new resource cannot see whether its cluster is new too. The survey of the hosts can, and is checked before it.
const predatesByOwner = new Map<string, boolean>();
let isFirstRunWithRecords = false;

export function withAge<Inputs extends SurveyAge & { owner: string }>(
  before: Inputs | undefined,
  inputs: Inputs,
): Promise<Inputs> {
  const predatesReleases = before !== undefined && before.predatesReleases !== false;
  predatesByOwner.set(inputs.owner, predatesReleases);
  isFirstRunWithRecords ||= before !== undefined && before.predatesReleases === undefined;
  return Promise.resolve({ ...inputs, predatesReleases });
}

function ranBefore({ owner, adopts = false }: ReleasesInputs): boolean {
  if (owner === undefined) return isFirstRunWithRecords;
  const predates = predatesByOwner.get(owner);
  if (predates === undefined) throw new UserError("Releases cannot be made by itself. Run once without --target.");
  return predates || adopts;
}

type Choices = Pick<ReleasesInputs, "chosen" | "hasSafeDefaults">;

const nothing = (): Promise<Choices> => Promise.resolve({});

/** Chooses the releases that a stack file leaves out, and remembers them. It touches nothing. */
export const releases: Provider<ReleasesInputs, Choices> = {
  examine(before, inputs) {
    const request = { ...inputs, available: isKnown(inputs.available) ? inputs.available : undefined };
    const recorded = JSON.parse(before?.record ?? "{}") as Record<string, string>;
    const chosen = chooseReleases(request, recorded, before === undefined && ranBefore(inputs));
    const refusal = whyNoStep(JSON.parse(before?.chosen ?? "{}") as Releases, chosen.releases);
    if (refusal !== undefined) throw new UserError(refusal);
    const hasSafeDefaults = before === undefined ? !ranBefore(inputs) : before.hasSafeDefaults === true;
    return Promise.resolve({
      ...inputs,
      hasSafeDefaults,
      chosen: canonical(chosen.releases),
      record: canonical(chosen.record),
    });
  },
  plan(state, inputs) {
    const chosenIn = ({ chosen = "{}" }: ReleasesInputs): Releases => JSON.parse(chosen) as Releases;
    return { steps: [], notes: state && movedDefaults(inputs, chosenIn(state), chosenIn(inputs)) };
  },
  compared: ({ chosen, record }) => ({ chosen, record }),
  id: () => "releases",
  create: nothing,
  update: nothing,
};
