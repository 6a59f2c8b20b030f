import { Host } from "../../clients/ssh/host";
import type { KnownMachine, OtherMachine, SeenKeys, SshAccess } from "../../model/machine";
import { sh } from "../../model/scripts/shell";

/** A pinned key comes first, then the one seen before. */
export const withKeys = (ssh: SshAccess, seen: SeenKeys | undefined): SshAccess => ({
  ...ssh,
  hostKey: ssh.hostKey ?? seen?.hostKey,
  bastion: ssh.bastion && { ...ssh.bastion, hostKey: ssh.bastion.hostKey ?? seen?.bastionKey },
});

/** For a host that preflight does not cover. The keys are to be stored, and given as `before` from then on. */
export async function contact(
  name: string,
  ssh: SshAccess,
  before?: SeenKeys,
): Promise<{ host: Host; keys: SeenKeys }> {
  const keys = await new Host(name, withKeys(ssh, before)).connect();
  return { host: new Host(name, withKeys(ssh, keys)), keys };
}

export async function reach({ keys, ...machine }: OtherMachine): Promise<KnownMachine> {
  const host = new Host(machine.name, withKeys(machine.ssh, keys));
  const seen = await host.connect();
  const pinned = new Host(machine.name, withKeys(machine.ssh, seen));
  const machineId = (await pinned.run("reading its machine id", sh`cat /etc/machine-id`)).trim();
  return { ...machine, trust: { ...seen, machineId } };
}
