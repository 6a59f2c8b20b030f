import { Virsh } from "../../../clients/libvirt/virsh";
import { disconnect } from "../../../clients/ssh/pool";
import { UserError } from "../../../model/errors";
import { type Hardware, hardwareDigest, hasHardware, recordIn } from "../../../model/libvirt/domain-xml";
import { hostKeyIn } from "../../../model/guest-console";
import { awaitGuest, type Console, type Guest } from "../guest";
import {
  consoleOf,
  defineDomain,
  type DomainAccess,
  shutDownDomain,
  startDomain,
  stateOf,
  writeRecord,
} from "./domains";

export interface WantedDomain {
  hardware: Hardware;
  autostart: boolean;
  /** Given when the domain is to be waited for. */
  guest?: Guest;
}

const watch = (domain: DomainAccess): Console => ({
  name: domain.name,
  read: () => consoleOf(domain).read(),
  async requireRunning() {
    const state = await stateOf(domain);
    if (state !== "running")
      throw new UserError(`${domain.name} is ${state}${state === "paused" ? ". Its pool may be full" : ""}.`);
  },
});

/** Whether the domain is running with other hardware than this. */
export async function needsRestart(domain: DomainAccess, hardware: Hardware): Promise<boolean> {
  const found = await Virsh.at(domain.uri).findOurs("domain", domain.name, domain.uuid);
  return found !== undefined && !hasHardware(found, hardware) && (await stateOf(domain)) !== "shut off";
}

/** A run that ended while the guest was booting has left it with no host key on record, so that nothing can log in to it. */
export async function recoverHostKey(domain: DomainAccess): Promise<void> {
  const found = await Virsh.at(domain.uri).findOurs("domain", domain.name, domain.uuid);
  const record = found && recordIn(found);
  if (record === undefined || record.hostKey !== undefined || (await stateOf(domain)) !== "running") return;
  const hostKey = hostKeyIn(await consoleOf(domain).read());
  if (hostKey !== undefined) await writeRecord(domain, { ...record, hostKey });
}

/** Takes a domain from any state to running with this hardware. Returns the guest's host key. */
export async function converge(
  domain: DomainAccess,
  { hardware, autostart, guest }: WantedDomain,
): Promise<string | undefined> {
  const virsh = Virsh.at(domain.uri);
  const found = await virsh.findOurs("domain", domain.name, domain.uuid);
  const before = found && recordIn(found);
  if (await needsRestart(domain, hardware)) await shutDownDomain(domain);

  const boots = found === undefined || (await stateOf(domain)) === "shut off";
  const record = { established: before?.established, hostKey: boots ? undefined : before?.hostKey };
  const stored = found && (await virsh.find("domain", domain.name, "--inactive"));
  // Only now: a definition waiting for its turn would take effect on every VM at once if the hypervisor restarted.
  if (boots || stored === undefined || !hasHardware(stored, hardware)) await defineDomain(domain, hardware, record);
  if (boots && guest !== undefined) await disconnect(guest.ssh);
  await startDomain(domain);
  await virsh.run(["autostart", domain.uuid, ...(autostart ? [] : ["--disable"])]);

  const hostKey = guest && (await awaitGuest(watch(domain), guest, record.hostKey));
  await writeRecord(domain, { hardware: hardwareDigest(hardware), hostKey, established: "yes" });
  return hostKey;
}
