// Starts a new etcd on hosts of its own.
import { Host } from "../../clients/ssh/host";
import { bulleted, UserError } from "../../model/errors";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { etcdService } from "../../model/render/etcd-hosts";
import { imageListConfig } from "../../model/render/kubeadm";
import * as scripts from "../../model/scripts/etcd-host";
import { isForgotten } from "../cluster/forgotten";
import { filterAll, forAll } from "../concurrency";
import { nodeStateIfReachable } from "../distributions/kubeadm/node-state";
import { prepareIfStale } from "../distributions/kubeadm/prepare";
import * as member from "./member";
import { type EtcdSite, inspectHosts, settingsFor, timeoutOf } from "./site";

/** The control planes that say that they run an API server. */
export async function apiServersOf({ controlPlanes }: ClusterAccess): Promise<string[]> {
  const asked = Object.values(controlPlanes).filter(({ name }) => !isForgotten(name));
  const running = await filterAll(asked, async (machine) => {
    const state = await nodeStateIfReachable(machine);
    return !(state instanceof Error) && state.hasApiServer;
  });
  return running.map(({ name }) => name);
}

/** For a first member, which has no other to be like. It makes a CA, unless it has one. */
export async function installFirstMember(site: EtcdSite, machine: KnownMachine): Promise<void> {
  const settings = settingsFor(site, machine);
  const state = await member.etcdHostState(machine);
  await prepareIfStale(machine, state, site.cluster.id, settings);
  const { version, imageRepository } = settings;
  const script = scripts.etcdImageNameScript(version, imageListConfig(version, { imageRepository }));
  const image = state.image ?? (await Host.of(machine).run("asking kubeadm for etcd's image", script)).trim();
  await member.install(machine, { image, unit: etcdService(machine, site.extraFlags) });
}

/** Starts a first member, unless any host has data. Every one must answer: a silent one could be holding it. */
export async function bootstrapEtcd(site: EtcdSite): Promise<void> {
  const { seen, unreachable } = await inspectHosts(Object.values(site.hosts));
  const [first] = seen;
  if (first === undefined || unreachable.size > 0)
    throw new UserError(`etcd was not started:\n${bulleted([...unreachable.values()])}`);
  if (seen.some(({ state }) => state.hasData)) return;
  const running = await apiServersOf(site.cluster);
  if (running.length > 0)
    throw new UserError(
      `${running.join(", ")} already runs an API server, and no etcd host has its data. A running cluster cannot move to hosts with the role etcd: restore a backup of it into a new stack.`,
    );
  await forAll(seen, ({ machine, state }) =>
    prepareIfStale(machine, state, site.cluster.id, settingsFor(site, machine)),
  );
  const { machine } = first;
  await installFirstMember(site, machine);
  const script = scripts.firstStartScript({ node: machine.name, cluster: site.cluster.id }, [machine], true);
  await Host.of(machine).run("starting etcd", script);
  await member.awaitOwnQuorum(machine, timeoutOf(site));
  await member.confirm(machine, site.cluster.id);
}
