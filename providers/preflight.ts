import type { Machine, Trust } from "../model/machine";
import { type Fleet, inspectFleet } from "../operations/distributions/kubeadm/preflight";
import { lastingRequirements } from "../model/preflight";
import { isKnown } from "../model/unknown";
import type { Provider } from "./provider";
import { type SurveyAge, withAge } from "./releases";
import { type Inheriting, withInherited } from "./nodes/inherited";
import { noteHosts } from "./renames";

export interface PreflightInputs extends Fleet, SurveyAge, Pick<Inheriting, "inherited"> {
  /** Becomes the resource's id, which marks the hosts as this cluster's and survives a renamed stack. */
  owner: string;
}

export function addressesTakenOver(before: Record<string, Machine>, after: Record<string, Machine>): string[] {
  const removed = Object.values(before).filter(({ name, address }) => !Object.hasOwn(after, name) && isKnown(address));
  const byAddress = new Map(removed.map(({ name, address }) => [address, name]));
  return Object.values(after).flatMap(({ name, address }) => {
    const old = byAddress.get(address);
    return old === undefined
      ? []
      : [
          `${name} would take the address of ${old}, which leaves only afterwards. Remove ${old}, run \`pulumi up\`, then add ${name}.`,
        ];
  });
}

/** Checks all hosts before any is changed, and remembers their host keys. */
export const preflightCheck: Provider<PreflightInputs, { trust: Record<string, Trust> }> = {
  examine: (before, inputs) => withAge(before, withInherited(before, inputs)),
  declared: noteHosts,
  refusals: (before, after) => addressesTakenOver(before.hosts, after.hosts),
  compared: ({ hosts, requirements }) => ({ hosts, requirements: lastingRequirements(requirements) }),
  id: ({ owner }) => owner,
  create: async (fleet, id) => ({ trust: await inspectFleet(id, fleet) }),
  update: async (before, fleet, id) => ({ trust: await inspectFleet(id, fleet, before) }),
};
