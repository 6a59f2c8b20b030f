// etcd keeps the disk space of what it has deleted, until it is defragmented.
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, step } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { type EtcdSpace, needsDefragmenting, parseEtcdSpace } from "../../model/etcd";
import type { KnownMachine } from "../../model/machine";
import { planFor } from "../../model/plan/upkeep";
import { defragmentScript, ETCD_STATUS } from "../../model/scripts/etcd";
import { forAll } from "../concurrency";
import type { Rules } from "../disruption/disruption";
import { Disruptor } from "../disruption/disruptor";
import { withMemberAway } from "../etcd-hosts/member";

export const etcdSpaceOn = async (machine: KnownMachine): Promise<EtcdSpace> =>
  parseEtcdSpace(await Host.of(machine).run("asking etcd for its size", ETCD_STATUS));

/** The members that need it, one at a time. */
export async function defragment(link: ClusterLink, rules: Rules): Promise<void> {
  const members = await forAll(Object.values(link.access.controlPlanes), async (machine) => ({
    node: { name: machine.name, controlPlane: true, machine },
    space: await etcdSpaceOn(machine),
  }));
  const due = members.filter(({ space }) => needsDefragmenting(space));
  if (due.length === 0) return report("etcd", "has no member that needs it");
  const run = async ({ node, space }: (typeof due)[number]): Promise<void> =>
    void (await step(node.name, "defragmenting etcd", () =>
      Host.of(node.machine).run("defragmenting etcd", defragmentScript(space.id), { seconds: 3600 }),
    ));
  // A full etcd takes no Lease and no record of an outage, and has no writes to lose.
  if (due.some(({ space }) => space.alarms.includes("NOSPACE"))) return void (await forAll(due, run, 1));
  const disruptor = new Disruptor(
    link,
    rules,
    planFor(
      due.map(({ node }) => node),
      "services",
    ),
  );
  await disruptor.roll(
    "Defragmenting",
    due.map((member) => ({ node: member.node, loss: "services", work: () => run(member) })),
  );
}

/** The same for etcd on hosts of its own, where no node is concerned. */
export async function defragmentHosts(hosts: KnownMachine[], { timeoutSeconds }: Rules): Promise<void> {
  const members = await forAll(hosts, async (machine) => ({ machine, space: await etcdSpaceOn(machine) }));
  const due = members.filter(({ space }) => needsDefragmenting(space));
  if (due.length === 0) return report("etcd", "has no member that needs it");
  for (const { machine, space } of due) {
    const run = (): Promise<string> =>
      step(machine.name, "defragmenting etcd", () =>
        Host.of(machine).run("defragmenting etcd", defragmentScript(space.id), { seconds: 3600 }),
      );
    await (space.alarms.includes("NOSPACE") ? run() : withMemberAway(machine, timeoutSeconds, run));
  }
}
