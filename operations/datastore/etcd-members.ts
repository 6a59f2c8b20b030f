// What procedures ask of the datastore's members, for every distribution.
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, waitFor } from "../../clients/progress";
import { UserError } from "../../model/errors";
import { type EtcdMember, findMember, nameOf, whyNotOurs, whyNotRemovable } from "../../model/etcd";
import { datastoreOf } from "./index";

type Machine = { name: string; address: string };

/** Throws when it cannot tell. */
export const etcdMembers = (link: ClusterLink): Promise<EtcdMember[]> => datastoreOf(link).members();

/** The members that come and go with their control planes. There are none if etcd is external. */
export const stackedMembers = async (link: ClusterLink): Promise<EtcdMember[]> =>
  (await etcdMembers(link)).filter((member) => !member.isExternal);

export function refuseUnlessRemovable(members: EtcdMember[], machine: Machine): void {
  const member = findMember(members, machine);
  if (member === undefined) return;
  const obstacle = whyNotOurs(member) ?? whyNotRemovable(members, member);
  if (obstacle !== undefined) throw new UserError(`${machine.name}: cannot leave etcd. ${obstacle}`);
}

/** Judged by the member list afterwards, whatever etcd answered. */
export async function removeEtcdMember(link: ClusterLink, machine: Machine): Promise<void> {
  const datastore = datastoreOf(link);
  let wasListed = false;
  // etcd refuses a change until its members have been connected for five seconds.
  await waitFor(machine.name, "etcd to let it go", link.retrySeconds, async () => {
    const members = await datastore.members();
    const member = findMember(members, machine);
    if (member === undefined) return undefined;
    wasListed = true;
    refuseUnlessRemovable(members, machine);
    return (await datastore.remove(member)) ?? "it is still listed";
  });
  if (wasListed) report(machine.name, "removed from etcd");
}

export async function whyEtcdIsUnhealthy(link: ClusterLink): Promise<string | undefined> {
  const unhealthy = (await etcdMembers(link)).filter((member) => !member.healthy || member.isLearner);
  if (unhealthy.length === 0) return undefined;
  const advice = unhealthy.some((member) => member.isExternal)
    ? "Repair or replace that first."
    : "If that is lost for good, remove it from the stack and run `pulumi up` first.";
  return `etcd is not healthy on ${unhealthy.map(nameOf).join(", ")}. ${advice}`;
}

export const waitForHealthyEtcd = (link: ClusterLink, subject: string): Promise<void> =>
  waitFor(subject, "every member of etcd to be healthy", link.retrySeconds, () => whyEtcdIsUnhealthy(link));
