// Takes etcd off a host.
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { UserError } from "../../model/errors";
import type { KnownMachine } from "../../model/machine";
import * as scripts from "../../model/scripts/etcd-host";
import { howToForget, isForgotten } from "../cluster/forgotten";
import { isInService } from "../cluster/service";
import { forAll } from "../concurrency";
import { unprepare } from "../distributions/kubeadm/prepare";
import * as member from "./member";
import { type EtcdSite } from "./site";

/** Of a host that is no member. One that has been wiped or taken over since is not ours to reset. */
export async function releaseEtcdHost(machine: KnownMachine, clusterId: string): Promise<void> {
  const { membership } = await member.etcdHostState(machine);
  if (membership?.cluster !== clusterId || membership.node !== machine.name) return;
  await Host.of(machine).run("removing etcd", scripts.removeEtcdScript(membership), { seconds: 1300 });
  if (!machine.disposable) await unprepare(machine);
}

/** As the cluster ends. */
export async function dismantleEtcd({ cluster, hosts }: EtcdSite): Promise<void> {
  const kept = Object.values(hosts).filter(({ name, disposable }) => !disposable && !isForgotten(name));
  if (kept.length === 0) return;
  if (await isInService(cluster)) throw new UserError("etcd was left running, since its cluster is still in service.");
  await forAll(kept, (machine) =>
    releaseEtcdHost(machine, cluster.id).catch((error: unknown) => {
      if (!isOutOfReach(error)) throw error;
      throw new UserError(
        `${error.message} It cannot be reset. Switch it on and run again. ${howToForget(machine.name)}`,
      );
    }),
  );
}
