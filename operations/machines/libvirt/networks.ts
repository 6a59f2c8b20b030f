import { ignoreRefusal, Virsh } from "../../../clients/libvirt/virsh";
import { messageOf, UserError } from "../../../model/errors";
import { uuidOf } from "../../../model/libvirt/identifiers";
import {
  hostEntries,
  hostEntriesIn,
  type NetworkSpec,
  networkXml,
  type Reservations,
} from "../../../model/libvirt/network-xml";
import { toXml, type Xml } from "../../../model/libvirt/xml";
import { canonical, type Tree } from "../../../model/objects";

export interface NetworkRequest {
  uri: string;
  owner: string;
  name: string;
  /** Absent for a network that exists already. */
  spec?: NetworkSpec;
  reservations: Reservations;
}

/** The `virsh net-update` arguments that bring a network's reservations in line. */
export function reservationUpdates(network: Xml, reservations: Reservations): string[][] {
  const present = hostEntriesIn(network);
  const wanted = hostEntries(reservations);
  const only = (these: Tree[], those: Tree[]): string[] => {
    const known = new Set(those.map(canonical));
    return these.filter((host) => !known.has(canonical(host))).map((host) => toXml({ host }));
  };
  return (["ip-dhcp-host", "dns-host"] as const).flatMap((section) => [
    ...only(present[section], wanted[section]).map((xml) => ["delete", section, xml]),
    ...only(wanted[section], present[section]).map((xml) => ["add-last", section, xml]),
  ]);
}

async function useExisting(virsh: Virsh, name: string): Promise<void> {
  if ((await virsh.find("network", name)) === undefined) {
    throw new UserError(
      `${virsh.name} has no network named ${name}. It has: ${(await virsh.names("network")).join(", ") || "none"}.`,
    );
  }
  if (!(await virsh.isActive("network", name))) await virsh.run(["net-start", name]);
}

export async function ensureNetwork({ uri, owner, name, spec, reservations }: NetworkRequest): Promise<void> {
  const virsh = Virsh.at(uri);
  if (spec === undefined) return useExisting(virsh, name);
  const uuid = uuidOf(owner, "network", name);
  const found = await virsh.findOurs("network", name, uuid);
  try {
    if (found === undefined) await virsh.withXml(["net-define"], networkXml(name, uuid, spec, reservations));
    if (!(await virsh.isActive("network", name))) await virsh.run(["net-start", name]);
    await virsh.run(["net-autostart", name]);
  } catch (error) {
    if (found === undefined) await virsh.run(["net-undefine", uuid]).catch(ignoreRefusal);
    throw new UserError(`Cannot make the network ${name} (${spec.cidr}): ${messageOf(error)}`);
  }
  for (const update of found ? reservationUpdates(found, reservations) : [])
    await virsh.run(["net-update", name, ...update, "--live", "--config"]);
}

export async function removeNetwork({ uri, owner, name }: NetworkRequest): Promise<void> {
  const virsh = Virsh.at(uri);
  const found = await virsh.find("network", name);
  if (found?.text("uuid") !== uuidOf(owner, "network", name)) return;
  if (await virsh.isActive("network", name)) await virsh.run(["net-destroy", name]);
  await virsh.run(["net-undefine", name]);
}
