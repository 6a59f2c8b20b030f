// Changes of the members of an etcd on hosts of its own.
import { Etcd } from "../../clients/etcd";
import { report, step, waitFor } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { bulleted, UserError } from "../../model/errors";
import { type EtcdMember, findMember, nameOf, whyNotRemovable } from "../../model/etcd";
import type { KnownMachine } from "../../model/machine";
import { peerUrl } from "../../model/render/etcd-hosts";
import { firstStartScript } from "../../model/scripts/etcd-host";
import { filterAll, forAll } from "../concurrency";
import { awaitOwnQuorum, awaitWholeEtcd, hasQuorum, withEtcdLogOnFailure } from "./member";

/** etcd, as one host with a quorum sees it. */
export class EtcdQuorum {
  private readonly etcd: Etcd;

  private constructor(
    readonly via: KnownMachine,
    private readonly seconds: number,
  ) {
    this.etcd = new Etcd(Host.of(via));
  }

  /** Through the first of these hosts that has a quorum. One that was removed while it was off still lists its old peers. */
  static async among(holders: KnownMachine[], seconds: number): Promise<EtcdQuorum> {
    let quorate: KnownMachine[] = [];
    await waitFor("etcd", "a quorum", seconds, async () => {
      quorate = await filterAll(holders, hasQuorum);
      return quorate.length > 0
        ? undefined
        : "most of its members are down. Bring them back, or use `kubestead etcd restore`";
    });
    const views = await forAll(quorate, async (machine) => {
      const members = await new Etcd(Host.of(machine)).members();
      return { name: machine.name, ids: members.map(({ id }) => id), names: members.map(nameOf) };
    });
    if (views.some(({ ids }) => !ids.some((id) => views[0]?.ids.includes(id)))) {
      const seen = bulleted(views, ({ name, names }) => `${name} is with ${names.join(", ")}`);
      throw new UserError(
        `The etcd hosts run more than one etcd:\n${seen}\nStop kubestead-etcd on those whose data is not wanted.`,
      );
    }
    return new EtcdQuorum(quorate[0] as KnownMachine, seconds);
  }

  members(): Promise<EtcdMember[]> {
    return this.etcd.members();
  }

  /** Judged by the member list, whatever etcd answered. It refuses a change until its members have been connected for five seconds. */
  async remove(leaving: EtcdMember): Promise<void> {
    await waitFor(nameOf(leaving), "etcd to let it go", this.seconds, async () => {
      const members = await this.members();
      if (!members.some(({ id }) => id === leaving.id)) return undefined;
      const obstacle = whyNotRemovable(members, leaving);
      if (obstacle !== undefined) return obstacle;
      const refusal = await this.etcd.remove(leaving);
      return refusal ?? "it is still listed";
    });
    report(nameOf(leaving), "removed from etcd");
  }

  /** As a learner, which gets its vote only once it has all the data. The host must have etcd installed. */
  async admit(machine: KnownMachine, clusterId: string): Promise<void> {
    const { name, address } = machine;
    const own = async (): Promise<EtcdMember | undefined> =>
      (await this.members()).find((member) => member.address === address);
    await step(name, "joining etcd", async () => {
      if ((await own()) === undefined) await awaitWholeEtcd(this.via, this.seconds);
      await waitFor(name, "etcd to take it", this.seconds, async () => {
        if ((await own()) !== undefined) return undefined;
        const refusal = await this.etcd.addLearner(peerUrl(address));
        return refusal ?? "it is not listed yet";
      });
      const members = (await this.members()).map((member) => (member.address === address ? machine : member));
      await Host.of(machine).run("starting etcd", firstStartScript({ node: name, cluster: clusterId }, members, false));
      await withEtcdLogOnFailure(machine, () =>
        waitFor(name, "it to catch up with etcd", Math.max(this.seconds, 600), async () => {
          const member = findMember(await this.members(), machine);
          if (member === undefined) throw new UserError(`${name}: somebody has removed it from etcd.`);
          if (!member.isLearner) return undefined;
          const refusal = await this.etcd.promote(member);
          return refusal ?? "it does not vote yet";
        }),
      );
      await awaitOwnQuorum(machine, this.seconds);
    });
  }
}
