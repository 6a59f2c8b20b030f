import { report, waitFor } from "../../clients/progress";
import { HostKeyError } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { disconnect } from "../../clients/ssh/pool";
import { messageOf } from "../../model/errors";
import { type KnownMachine, trustedAccess } from "../../model/machine";
import { BOOT_MARK, isBootMark, REBOOT } from "../../model/scripts/patch";

export const bootMarkOf = async (machine: KnownMachine): Promise<string> =>
  (await Host.of(machine).run("reading its boot id", BOOT_MARK, { seconds: 15 })).trim();

/** Only a valid, different boot id proves it: SSH can stay up for a long while after the command. */
export async function reboot(machine: KnownMachine, seconds: number): Promise<void> {
  const before = await bootMarkOf(machine);
  report(machine.name, "rebooting");
  await Host.of(machine).run("rebooting", REBOOT, { seconds: 1300 });
  const obstacle = async (): Promise<string | undefined> => {
    await disconnect(trustedAccess(machine));
    try {
      const mark = await bootMarkOf(machine);
      return isBootMark(mark) && mark !== before ? undefined : "it has not gone down yet";
    } catch (error) {
      if (error instanceof HostKeyError) throw error;
      return `${messageOf(error)} Look at its console.`;
    }
  };
  await waitFor(machine.name, "it to come back from its reboot", seconds, obstacle, 2);
}
