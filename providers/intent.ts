import { formatSerials, nextSerials, parseSerials } from "../model/plan/intent";
import { isKnown } from "../model/unknown";
import type { Provider } from "./provider";

export interface IntentInputs {
  /** Digests by key, as JSON. They are of settings that may be secret. */
  digests: string;
  /** Added by `examine`. At preview Pulumi takes the inputs for the outputs, so it is known then too. */
  serials?: string;
}

const digestsOf = ({ digests }: IntentInputs): Record<string, string> => JSON.parse(digests) as Record<string, string>;

const nothing = (): Promise<{ serials?: string }> => Promise.resolve({});

/** Stores that an edit has been begun, before any node is touched. */
export const intent: Provider<IntentInputs, { serials?: string }> = {
  examine(before, inputs) {
    if (before === undefined || !isKnown(inputs.digests))
      return Promise.resolve({ ...inputs, serials: before?.serials ?? "" });
    const serials = formatSerials(
      nextSerials(parseSerials(before.serials ?? ""), digestsOf(before), digestsOf(inputs)),
    );
    return Promise.resolve({ ...inputs, serials });
  },
  compared: ({ digests, serials }) => ({ digests, serials }),
  id: () => "intent",
  create: nothing,
  update: nothing,
};
