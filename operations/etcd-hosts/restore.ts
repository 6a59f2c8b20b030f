// Puts the etcd hosts back to a backup: one starts alone on its data, and the others join it as new members.
import type { Chunks } from "../../clients/bytes";
import { step } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { bulleted, messageOf, UserError } from "../../model/errors";
import { DISCARD_BACKUP, RECEIVE_BACKUP } from "../../model/scripts/backup";
import { START_ON_RESTORED_DATA, unpackOnEtcdHostScript } from "../../model/scripts/etcd-host";
import { howToForget, isForgotten } from "../cluster/forgotten";
import { forAll, settleAll } from "../concurrency";
import { convergeEtcd } from "./converge";
import { installFirstMember } from "./bootstrap";
import type { EtcdSite } from "./site";
import { awaitOwnQuorum, confirm, etcdHostState, setDataAside } from "./member";

const START_SECONDS = 600;

/** `stopApiServers` is called once the backup is known to unpack. Every host must answer: one that came back later would bring the old data. */
export async function restoreEtcdHosts(
  whole: EtcdSite,
  archive: Chunks,
  stopApiServers: () => Promise<void>,
): Promise<void> {
  const machines = Object.values(whole.hosts).filter(({ name }) => !isForgotten(name));
  const site = { ...whole, hosts: Object.fromEntries(machines.map((machine) => [machine.name, machine])) };
  const { results: seen, errors } = await settleAll(machines, async (machine) => {
    const state = await etcdHostState(machine);
    const isOurs = state.membership === undefined ? !state.hasData : state.membership.cluster === site.cluster.id;
    if (!isOurs) throw new UserError(`${machine.name}: it belongs to another cluster.`);
    return { machine, state };
  });
  if (errors.length > 0)
    throw new UserError(`No data was changed:\n${bulleted(errors.map(messageOf))}\n${howToForget("NAME")}`);
  // One that has not been wiped still has the CA.
  const { machine } = seen.find(({ state }) => state.certificate !== undefined) ?? seen[0] ?? {};
  if (machine === undefined) throw new UserError("There is no etcd host to restore to.");

  const host = Host.of(machine);
  try {
    await installFirstMember(site, machine);
    await step(machine.name, "unpacking the backup", async () => {
      await host.feed("receiving the backup", RECEIVE_BACKUP, archive);
      await host.run("restoring the snapshot", unpackOnEtcdHostScript(machine), { seconds: 3600 });
    });
    await stopApiServers();
    await forAll(machines, setDataAside);
    await host.run("starting etcd", START_ON_RESTORED_DATA, { seconds: 1800 });
  } catch (error) {
    await host.run("removing the unpacked backup", DISCARD_BACKUP).catch(() => undefined);
    throw error;
  }
  await awaitOwnQuorum(machine, START_SECONDS);
  await confirm(machine, site.cluster.id);
  await convergeEtcd(site);
}
