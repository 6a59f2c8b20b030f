import { warn } from "../clients/progress";
import { messageOf } from "../model/errors";
import type { Machine, SeenKeys } from "../model/machine";
import { forAll } from "../operations/concurrency";
import { contact } from "../operations/machines/first-contact";
import type { Provider } from "./provider";

export interface OtherMachinesInputs {
  machines: Record<string, Machine>;
}

export interface OtherMachinesKeys {
  keys: Record<string, SeenKeys>;
}

async function learnKeys(
  { machines }: OtherMachinesInputs,
  before?: OtherMachinesInputs & OtherMachinesKeys,
): Promise<OtherMachinesKeys> {
  const entries = await forAll(Object.values(machines), async ({ name, ssh }): Promise<[string, SeenKeys]> => {
    const known = before?.machines[name]?.ssh.host === ssh.host ? before.keys[name] : undefined;
    try {
      return [name, (await contact(name, ssh, known)).keys];
    } catch (error) {
      // The cluster does not need it.
      warn(name, `patching and \`kubestead status\` cannot reach it: ${messageOf(error)}`);
      return [name, known ?? {}];
    }
  });
  return { keys: Object.fromEntries(entries) };
}

/** Remembers the machines that are no nodes, with their host keys. It changes nothing on them. */
export const otherMachines: Provider<OtherMachinesInputs, OtherMachinesKeys> = {
  compared: ({ machines }) => machines,
  id: () => "others",
  create: (inputs) => learnKeys(inputs),
  update: (before, after) => learnKeys(after, before),
};
