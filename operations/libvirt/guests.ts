import { ignoreRefusal } from "../../clients/libvirt/virsh";
import { step, waitFor, warn } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { messageOf, UserError } from "../../model/errors";
import { consoleTail, hostKeyIn } from "../../model/libvirt/console";
import type { SshAccess } from "../../model/machine";
import { AWAIT_CLOUD_INIT } from "../../model/scripts/guest";
import { consoleOf, type DomainAccess, stateOf } from "./domains";

export interface Guest {
  ssh: SshAccess;
  bootTimeoutSeconds: number;
}

/** The domain started, but its guest did not come up. */
export class BootError extends UserError {}

const POLL_SECONDS = 3;

async function requireRunning(domain: DomainAccess): Promise<void> {
  const state = await stateOf(domain);
  if (state !== "running")
    throw new UserError(`${domain.name} is ${state}${state === "paused" ? ". Its pool may be full" : ""}.`);
}

async function hostKeyFromConsole(domain: DomainAccess, seconds: number): Promise<string> {
  let hostKey: string | undefined;
  const look = async (): Promise<string | undefined> => {
    await requireRunning(domain);
    let obstacle = "cloud-init has not printed its host key. The image needs cloud-init and a serial console.";
    hostKey = hostKeyIn(
      await consoleOf(domain)
        .read()
        .catch((error: unknown) => {
          obstacle = `its console cannot be read: ${ignoreRefusal(error) ?? messageOf(error)}`;
          return "";
        }),
    );
    return hostKey === undefined ? obstacle : undefined;
  };
  await waitFor(domain.name, "it to boot", seconds, look, POLL_SECONDS);
  return hostKey ?? "";
}

/** Waits until the guest can be logged in to and cloud-init has finished. Returns its host key. */
export async function awaitGuest(
  domain: DomainAccess,
  { ssh, bootTimeoutSeconds }: Guest,
  knownKey?: string,
): Promise<string> {
  const { name } = domain;
  const deadline = Date.now() + bootTimeoutSeconds * 1000;
  const secondsLeft = (): number => Math.max(30, Math.round((deadline - Date.now()) / 1000));
  try {
    const hostKey = knownKey ?? (await hostKeyFromConsole(domain, bootTimeoutSeconds));
    const host = new Host(name, { ...ssh, hostKey });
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
    return hostKey;
  } catch (error) {
    const log = await consoleOf(domain)
      .read()
      .catch(() => undefined);
    if (!(error instanceof UserError) || log === undefined) throw error;
    throw new BootError(`${error.message}\n${consoleTail(log)}`);
  }
}
