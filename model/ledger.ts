// The hosts that a cluster has had. One that is out of the stack file is known only from here, until it has left.
import type { KnownMachine } from "./machine";

export interface LedgerHost {
  machine: KnownMachine;
  controlPlane: boolean;
}

export interface Leaver extends LedgerHost {
  /** The ledger's count of edits when the host was dropped, which tells two departures of one host apart. */
  edit: number;
}

export const departureKey = ({ machine, edit }: Leaver): string => `${machine.name}@${edit}`;

/** Those of `earlier` that the stack file has not taken back, and then the hosts that this edit drops. */
export function leaversAfter(earlier: Leaver[], before: LedgerHost[], staying: Set<string>, edit: number): Leaver[] {
  const dropped = before.map((host) => ({ ...host, edit }));
  return [...earlier, ...dropped].filter(({ machine }) => !staying.has(machine.name));
}

/** A listed host that has a leaver's name or its address, but not both. Its removal would hit that host's node. */
export function successorOf({ machine }: Leaver, listed: KnownMachine[]): KnownMachine | undefined {
  return listed.find(({ name, address }) => (name === machine.name) !== (address === machine.address));
}
