// Brings etcd's members, and the control planes' way to them, in line with the stack file. Any step may have been cut off before.
import { report, step, warn } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { bulleted, messageOf, UserError } from "../../model/errors";
import type { EtcdMember } from "../../model/etcd";
import { departuresAmong, type EtcdHosts, type EtcdHostState } from "../../model/etcd-hosts";
import type { HostSettings } from "../../model/host-settings";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { settingsOfNode } from "../../model/node-tuning";
import { etcdService } from "../../model/render/etcd-hosts";
import { imageListConfig } from "../../model/render/kubeadm";
import * as scripts from "../../model/scripts/etcd-host";
import { shutOut } from "../cluster/firewalls";
import { howToForget, isForgotten } from "../cluster/forgotten";
import { isInService } from "../cluster/service";
import { forAll } from "../concurrency";
import { expiryOf, isNear } from "../distributions/kubeadm/certificates";
import { nodeStateIfReachable } from "../distributions/kubeadm/node-state";
import { prepareIfStale, unprepare } from "../distributions/kubeadm/prepare";
import { grantAccess } from "./access";
import * as member from "./member";
import { EtcdQuorum } from "./membership";

export interface EtcdSite extends EtcdHosts {
  cluster: ClusterAccess;
}

export interface Convergence {
  /** The hosts that have left the stack file. */
  leaving?: KnownMachine[];
  /** The hosts that the preview has said may restart. */
  restartable?: string[];
  /** Keeps other operators out, and all else of this run. */
  inTurn?: (name: string, work: () => Promise<void>) => Promise<void>;
}

export interface EtcdOutcome {
  certificatesExpire?: string;
  /** The hosts and control planes that have not got all that they should. */
  behind: string[];
}

type Seen = { machine: KnownMachine; state: EtcdHostState };

const patienceOf = ({ cluster }: EtcdSite): number => cluster.apiTimeoutSeconds ?? 120;

const settingsFor = ({ settings }: EtcdSite, { name }: KnownMachine): HostSettings => ({
  ...settingsOfNode(settings, { name, controlPlane: false }),
  localProxy: undefined,
});

async function look(machines: KnownMachine[]): Promise<{ seen: Seen[]; silences: Map<string, string> }> {
  const silences = new Map<string, string>();
  const seen = await forAll(machines, async (machine) => {
    const state = await member.etcdHostStateIfReachable(machine);
    if (!(state instanceof Error)) return [{ machine, state }];
    silences.set(machine.name, state.message);
    return [];
  });
  return { seen: seen.flat(), silences };
}

/** The control planes that say that they run an API server. */
export async function apiServersOf({ controlPlanes }: ClusterAccess): Promise<string[]> {
  const asked = Object.values(controlPlanes).filter(({ name }) => !isForgotten(name));
  const found = await forAll(asked, async (machine) => {
    const state = await nodeStateIfReachable(machine);
    return state instanceof Error || !state.hasApiServer ? [] : [machine.name];
  });
  return found.flat();
}

/** For a first member, which has no other to be like. It makes a CA, unless it has one. */
export async function equipAlone(site: EtcdSite, machine: KnownMachine): Promise<void> {
  const settings = settingsFor(site, machine);
  const state = await member.etcdHostState(machine);
  await prepareIfStale(machine, state, site.cluster.id, settings);
  const { version, imageRepository } = settings;
  const script = scripts.etcdImageNameScript(version, imageListConfig(version, { imageRepository }));
  const image = state.image ?? (await Host.of(machine).run("asking kubeadm for etcd's image", script)).trim();
  await member.equip(machine, { image, unit: etcdService(machine, site.extraFlags) });
}

/** Starts a first member, unless any host has data. Every one must answer: a silent one could be holding it. */
export async function foundEtcd(site: EtcdSite): Promise<void> {
  const { seen, silences } = await look(Object.values(site.hosts));
  const [first] = seen;
  if (first === undefined || silences.size > 0)
    throw new UserError(`etcd was not started:\n${bulleted([...silences.values()])}`);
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
  await equipAlone(site, machine);
  const script = scripts.firstStartScript({ node: machine.name, cluster: site.cluster.id }, [machine], true);
  await Host.of(machine).run("starting etcd", script);
  await member.awaitOwnQuorum(machine, patienceOf(site));
  await member.confirm(machine, site.cluster.id);
}

/** What takes no member down. It comes first, since there may be no quorum without it. */
async function mend(site: EtcdSite, { machine, state }: Seen): Promise<void> {
  const host = Host.of(machine);
  if (state.certificate !== undefined && isNear(expiryOf(state.certificate), site.renewBeforeDays))
    await step(machine.name, "renewing its certificate", () =>
      host.run("renewing its certificate", scripts.renewMemberScript(machine)),
    );
  if (state.hasData && !state.isRunning && state.image !== undefined)
    await host.run("starting etcd", scripts.START_MEMBER);
}

async function join(site: EtcdSite, quorum: EtcdQuorum, machine: KnownMachine, isListed: boolean): Promise<void> {
  // Its data is that of a member which has been removed since.
  if (!isListed) await member.setDataAside(machine);
  const { image = "" } = await member.etcdHostState(quorum.informant);
  const authority = await member.authorityOn(quorum.informant);
  await member.equip(machine, { image, authority, unit: etcdService(machine, site.extraFlags) });
  await quorum.admit(machine, site.cluster.id);
  await member.confirm(machine, site.cluster.id);
}

async function restart(site: EtcdSite, machine: KnownMachine): Promise<void> {
  const host = Host.of(machine);
  const script = scripts.restartMemberScript({ unit: etcdService(machine, site.extraFlags) });
  let hasBegun = false;
  try {
    await member.withMemberAway(machine, patienceOf(site), () => {
      hasBegun = true;
      return step(machine.name, "restarting etcd", () => host.run("restarting etcd", script));
    });
  } catch (error) {
    if (!hasBegun) throw error;
    await host.run("giving etcd its old settings", scripts.BACK_TO_GOOD_UNIT);
    throw new UserError(
      `${messageOf(error)}\n${machine.name} has its old settings again, and no later member was changed.`,
    );
  }
  await member.confirm(machine, site.cluster.id);
}

/** Of a host that is no member. One that has been wiped or taken over since is not ours to reset. */
async function releaseEtcdHost(machine: KnownMachine, clusterId: string): Promise<void> {
  const { membership } = await member.etcdHostState(machine);
  if (membership?.cluster !== clusterId || membership.node !== machine.name) return;
  await Host.of(machine).run("removing etcd", scripts.removeEtcdScript(membership), { seconds: 1300 });
  if (!machine.disposable) await unprepare(machine);
}

/** The proxies get only members that vote and stay: a learner would pass their check, and then refuse every request. */
async function grantToControlPlanes(
  site: EtcdSite,
  quorum: EtcdQuorum,
  without: EtcdMember[],
  outcome: EtcdOutcome,
): Promise<Date[]> {
  const issuer = quorum.informant;
  const { certificate: ca } = await member.authorityOn(issuer);
  const members = (await quorum.members())
    .filter(({ id, isLearner }) => !isLearner && !without.some((other) => other.id === id))
    .toSorted((a, b) => a.name.localeCompare(b.name));
  const controlPlanes = Object.values(site.cluster.controlPlanes).filter(({ name }) => !isForgotten(name));
  const expiries = await forAll(controlPlanes, async (machine) => {
    try {
      return [await grantAccess(machine, { ...site, issuer, ca, members })];
    } catch (error) {
      // It must not block its own replacement.
      if (!isOutOfReach(error)) throw error;
      warn(machine.name, `keeps its old list of etcd's members until a later run: ${error.message}`);
      outcome.behind.push(machine.name);
      return [];
    }
  });
  return expiries.flat();
}

export async function convergeEtcd(site: EtcdSite, convergence: Convergence = {}): Promise<EtcdOutcome> {
  const { leaving = [], restartable = [], inTurn = (_name, work) => work() } = convergence;
  const { id } = site.cluster;
  const [wanted, former] = await Promise.all([look(Object.values(site.hosts)), look(leaving)]);
  const outcome: EtcdOutcome = { behind: [...wanted.silences.keys()] };
  for (const [name, silence] of wanted.silences) warn(name, `is left as it is until a later run: ${silence}`);
  await forAll(wanted.seen, (each) => mend(site, each));
  await forAll(wanted.seen, ({ machine, state }) => prepareIfStale(machine, state, id, settingsFor(site, machine)));

  const holders = [...wanted.seen, ...former.seen].filter(({ state }) => state.hasData).map(({ machine }) => machine);
  let quorum = await EtcdQuorum.among(holders, patienceOf(site));
  const places = Object.values(site.hosts).map(({ name, address }) => ({
    address,
    hasData: wanted.seen.find(({ machine }) => machine.name === name)?.state.hasData,
  }));
  const departures = departuresAmong(await quorum.members(), places);
  // First, since a host that has lost its data is to be a learner at an address that they know.
  await grantToControlPlanes(site, quorum, departures.first, { behind: [] });
  for (const lost of departures.first) await inTurn(lost.name, () => quorum.remove(lost));

  for (const { machine, state } of wanted.seen) {
    const listed = (await quorum.members()).find(({ address }) => address === machine.address);
    if (listed === undefined || listed.isLearner)
      await inTurn(machine.name, () => join(site, quorum, machine, listed !== undefined));
    else if (state.membership?.stage !== "joined") await member.confirm(machine, id);
  }

  quorum = await EtcdQuorum.among(
    wanted.seen.map(({ machine }) => machine),
    patienceOf(site),
  );
  const expiries = await grantToControlPlanes(site, quorum, departures.last, outcome);
  for (const departing of departures.last) {
    const host = former.seen.find(({ machine }) => machine.address === departing.address);
    await inTurn(departing.name, async () => {
      if (host !== undefined) await member.handOverLeadership(host.machine);
      await quorum.remove(departing);
    });
  }
  for (const { machine } of former.seen) await releaseEtcdHost(machine, id);
  for (const machine of leaving) {
    if (former.silences.has(machine.name) && !machine.disposable)
      warn(machine.name, "was not reset, since it could not be reached. It still has etcd's data and CA: wipe it.");
    await shutOut(id, machine);
    report(machine.name, "has left the cluster");
  }

  for (const { machine } of wanted.seen) {
    const { unitDigest, certificate } = await member.etcdHostState(machine);
    if (certificate !== undefined) expiries.push(expiryOf(certificate));
    if (unitDigest === member.unitDigestOf(etcdService(machine, site.extraFlags))) continue;
    if (restartable.includes(machine.name)) await inTurn(machine.name, () => restart(site, machine));
    else outcome.behind.push(machine.name);
  }
  return { ...outcome, certificatesExpire: expiries.map((date) => date.toISOString()).sort()[0] };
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
