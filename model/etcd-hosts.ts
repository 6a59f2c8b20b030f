// etcd on hosts of its own: what they hold, and which members must go for the stack file's to take their place.
import type { EtcdMember } from "./etcd";
import { keyedLines } from "./host-facts";
import type { HostSettings } from "./host-settings";
import type { KnownMachine } from "./machine";
import { type Membership, parseMembership } from "./membership";

/** With fewer, no member could restart without stopping the API. */
export const MIN_ETCD_HOSTS = 3;

/** As a stack wants them. */
export interface EtcdHosts {
  hosts: Record<string, KnownMachine>;
  settings: HostSettings;
  extraFlags: Record<string, string>;
  renewBeforeDays: number;
}

export interface EtcdHostState {
  membership: Membership | undefined;
  preparedWith?: string;
  hasData: boolean;
  isRunning: boolean;
  image?: string;
  /** In base64. */
  certificate?: string;
  /** Absent unless the member has come up with the unit that it has. */
  unitDigest?: string;
}

export function parseEtcdHostState(output: string): EtcdHostState {
  const found = keyedLines(output);
  return {
    membership: parseMembership(found("membership")[0] ?? ""),
    preparedWith: found("prepared-with")[0],
    hasData: found("data").length > 0,
    isRunning: found("running").length > 0,
    image: found("image")[0],
    certificate: found("certificate")[0],
    unitDigest: found("unit")[0],
  };
}

/** A host of the stack file. Whether it has data is unknown if it cannot be asked. */
export interface WantedMember {
  address: string;
  hasData: boolean | undefined;
}

/**
 * etcd takes no new member while one is down, so those that will never come back go first: the dead ones that have left the
 * stack file, and voters whose host has lost its data. The others leave only once their successors vote.
 */
export function departuresAmong(members: EtcdMember[], wanted: WantedMember[]): Record<"first" | "last", EtcdMember[]> {
  const hostOf = (member: EtcdMember): WantedMember | undefined =>
    wanted.find(({ address }) => address === member.address);
  const isLost = (member: EtcdMember): boolean => {
    const host = hostOf(member);
    if (host === undefined) return !member.healthy || member.isLearner;
    return host.hasData === false && !member.healthy;
  };
  return {
    first: members.filter(isLost),
    last: members.filter((member) => hostOf(member) === undefined && !isLost(member)),
  };
}
