import { step, waitFor, warn } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { messageOf, UserError } from "../../model/errors";
import { consoleTail, hostKeyIn } from "../../model/guest-console";
import type { KnownMachine, SshAccess } from "../../model/machine";
import { AWAIT_CLOUD_INIT, GROW_ROOT_FILE_SYSTEM, MACHINE_ID } from "../../model/scripts/guest";

export interface Guest {
  ssh: SshAccess;
  bootTimeoutSeconds: number;
  /** For a VM whose console cannot be read. */
  trustsFirstKey?: boolean;
}

/** What a VM's backend has on record. */
export interface VmFacts {
  hostKey?: string;
  /** Where its SSH server is, if the backend knows. */
  host?: string;
  /** Why it cannot be asked, and what to do about that. */
  notRunning?: string;
  isOff?: boolean;
}

/** What a VM's hypervisor or cloud shows of it. */
export interface Console {
  name: string;
  read(): Promise<string>;
  /** Throws if there is no use in waiting. */
  requireRunning(): Promise<void>;
}

/** The VM started, but its guest did not come up. */
export class BootError extends UserError {}

const POLL_SECONDS = 3;

async function hostKeyFromConsole(vm: Console, seconds: number): Promise<string> {
  let hostKey: string | undefined;
  const look = async (): Promise<string | undefined> => {
    await vm.requireRunning();
    let obstacle = "cloud-init has not printed its host key. The image needs cloud-init and a serial console.";
    hostKey = hostKeyIn(
      await vm.read().catch((error: unknown) => {
        obstacle = `its console cannot be read: ${messageOf(error)}`;
        return "";
      }),
    );
    return hostKey === undefined ? obstacle : undefined;
  };
  await waitFor(vm.name, "it to boot", seconds, look, POLL_SECONDS);
  return hostKey ?? "";
}

/** Waits until the guest can be logged in to and cloud-init has finished. Returns its host key. */
export async function awaitGuest(
  vm: Console,
  { ssh, bootTimeoutSeconds, trustsFirstKey }: Guest,
  knownKey?: string,
): Promise<string> {
  const { name } = vm;
  const deadline = Date.now() + bootTimeoutSeconds * 1000;
  const secondsLeft = (): number => Math.max(30, Math.round((deadline - Date.now()) / 1000));
  try {
    const readsConsole = knownKey === undefined && !trustsFirstKey;
    const hostKey = readsConsole ? await hostKeyFromConsole(vm, bootTimeoutSeconds) : knownKey;
    const host = new Host(name, { ...ssh, hostKey, isNewMachine: true });
    await waitFor(name, "SSH", secondsLeft(), () =>
      host.connect().then(
        () => undefined,
        (error: unknown) => (isOutOfReach(error) ? error.message : Promise.reject(error as Error)),
      ),
    );
    const warnings = await step(name, "waiting for cloud-init", () =>
      host.run("cloud-init", AWAIT_CLOUD_INIT, { seconds: secondsLeft() }),
    );
    if (warnings.trim() !== "") warn(name, `cloud-init finished with warnings:\n${warnings.trimEnd()}`);
    return hostKey ?? (await host.connect()).hostKey;
  } catch (error) {
    const log = await vm.read().catch(() => undefined);
    if (!(error instanceof UserError) || log === undefined) throw error;
    throw new BootError(`${error.message}\n${consoleTail(log)}`);
  }
}

export async function growRootFileSystem(name: string, { ssh }: Guest, hostKey: string | undefined): Promise<void> {
  await new Host(name, { ...ssh, hostKey }).run("growing the root file system", GROW_ROOT_FILE_SYSTEM, {
    seconds: 900,
  });
}

/** A guest that has come back from a restart or rebuild. */
export async function reconnectToGuest(
  name: string,
  address: string,
  { ssh }: Guest,
  hostKey: string,
): Promise<KnownMachine> {
  const machineId = (await new Host(name, { ...ssh, hostKey }).run("reading its machine id", MACHINE_ID)).trim();
  return { name, address, ssh, trust: { hostKey, bastionKey: ssh.bastion?.hostKey, machineId } };
}
