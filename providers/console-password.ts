import { Host } from "../clients/ssh/host";
import { isOutOfReach } from "../clients/ssh/errors";
import { warn } from "../clients/progress";
import { messageOf } from "../model/errors";
import { type Machine, type Trust, trustedAccess } from "../model/machine";
import { type Script, sh } from "../model/scripts/shell";
import { forAll } from "../operations/concurrency";
import type { Provider } from "./provider";

/** All but `user` are unknown at preview while a machine or the password is new. */
export interface ConsolePasswordInputs {
  user: string;
  password: string;
  machines: Machine[];
  /** Absent for VMs that are no nodes, whose own keys are pinned. */
  trust?: Record<string, Trust>;
}

function runOn(machine: Machine, { trust, password }: ConsolePasswordInputs, script: Script): Promise<string> {
  const known = trust?.[machine.name];
  const access = known ? trustedAccess({ ...machine, trust: known }) : machine.ssh;
  return new Host(machine.name, access).run("setting a console password", script, { secrets: [password] });
}

const lock = (state: ConsolePasswordInputs): Promise<unknown> =>
  forAll(state.machines, (machine) =>
    runOn(machine, state, sh`usermod --password '*' ${state.user}`).catch((error: unknown) => {
      if (!isOutOfReach(error)) throw error;
      warn(machine.name, `still has the password of ${state.user}: ${messageOf(error)}`);
    }),
  );

async function set(inputs: ConsolePasswordInputs): Promise<object> {
  const { user, password, machines } = inputs;
  await forAll(machines, (machine) => runOn(machine, inputs, sh`chpasswd <<<${`${user}:${password}`}`));
  return {};
}

/** Gives a user a password on running VMs, which cloud-init does only at their first boot. */
export const consolePassword: Provider<ConsolePasswordInputs> = {
  compared: ({ user, password, machines }) => ({ user, password, machines }),
  id: ({ user }) => user,
  create: set,
  async update(before, after) {
    if (before.user !== after.user) await lock({ ...after, user: before.user });
    return set(after);
  },
  delete: async (state) => void (await lock(state)),
};
