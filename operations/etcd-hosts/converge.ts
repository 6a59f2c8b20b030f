// Brings etcd's members, and the control planes' way to them, in line with the stack file. Any step may have been cut off before.
import { report, step, warn } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { messageOf, UserError } from "../../model/errors";
import type { EtcdMember } from "../../model/etcd";
import { departuresAmong } from "../../model/etcd-hosts";
import type { KnownMachine } from "../../model/machine";
import { etcdService } from "../../model/render/etcd-hosts";
import * as scripts from "../../model/scripts/etcd-host";
import { closePortsTo } from "../cluster/firewalls";
import { isForgotten } from "../cluster/forgotten";
import { forAll } from "../concurrency";
import { expiryOf, isNear } from "../distributions/kubeadm/certificates";
import { prepareIfStale } from "../distributions/kubeadm/prepare";
import { grantAccess } from "./access";
import * as member from "./member";
import { EtcdQuorum } from "./membership";
import { releaseEtcdHost } from "./release";
import { type EtcdSite, inspectHosts, type InspectedHost, settingsFor, timeoutOf } from "./site";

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

/** What takes no member down. It comes first, since there may be no quorum without it. */
async function repairInPlace(site: EtcdSite, { machine, state }: InspectedHost): Promise<void> {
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
  const { image = "" } = await member.etcdHostState(quorum.via);
  const authority = await member.authorityOn(quorum.via);
  await member.install(machine, { image, authority, unit: etcdService(machine, site.extraFlags) });
  await quorum.admit(machine, site.cluster.id);
  await member.confirm(machine, site.cluster.id);
}

async function restart(site: EtcdSite, machine: KnownMachine): Promise<void> {
  const host = Host.of(machine);
  const script = scripts.restartMemberScript({ unit: etcdService(machine, site.extraFlags) });
  let hasBegun = false;
  try {
    await member.withMemberAway(machine, timeoutOf(site), () => {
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

/** The proxies get only members that vote and stay: a learner would pass their check, and then refuse every request. */
async function grantToControlPlanes(
  site: EtcdSite,
  quorum: EtcdQuorum,
  without: EtcdMember[],
  outcome: EtcdOutcome,
): Promise<Date[]> {
  const issuer = quorum.via;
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
  const [wanted, former] = await Promise.all([inspectHosts(Object.values(site.hosts)), inspectHosts(leaving)]);
  const outcome: EtcdOutcome = { behind: [...wanted.unreachable.keys()] };
  for (const [name, reason] of wanted.unreachable) warn(name, `is left as it is until a later run: ${reason}`);
  await forAll(wanted.seen, (each) => repairInPlace(site, each));
  await forAll(wanted.seen, ({ machine, state }) => prepareIfStale(machine, state, id, settingsFor(site, machine)));

  const holders = [...wanted.seen, ...former.seen].filter(({ state }) => state.hasData).map(({ machine }) => machine);
  let quorum = await EtcdQuorum.among(holders, timeoutOf(site));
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
    timeoutOf(site),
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
    if (former.unreachable.has(machine.name) && !machine.disposable)
      warn(machine.name, "was not reset, since it could not be reached. It still has etcd's data and CA: wipe it.");
    await closePortsTo(id, machine);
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
