// One etcd host: what it holds, and its member's first start, restart and end.
import { createHash } from "node:crypto";
import { Etcd } from "../../clients/etcd";
import { report, step, waitFor } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { messageOf, UserError } from "../../model/errors";
import { findMember, nameOf } from "../../model/etcd";
import { type EtcdHostState, parseEtcdHostState } from "../../model/etcd-hosts";
import { keyedLines } from "../../model/host-facts";
import { ETCD_PATHS } from "../../model/host-paths";
import type { KnownMachine } from "../../model/machine";
import * as scripts from "../../model/scripts/etcd-host";
import { yieldLeadership } from "../../model/scripts/handover";
import { readFilesScript } from "../../model/scripts/kubeadm";
import { isForgotten } from "../cluster/forgotten";

export const unitDigestOf = (unit: string): string => createHash("sha256").update(unit).digest("hex");

export async function etcdHostState(machine: KnownMachine): Promise<EtcdHostState> {
  return parseEtcdHostState(
    await Host.of(machine).run("reading its state", scripts.ETCD_HOST_STATE, { seconds: 1300 }),
  );
}

/** The state, or the error that says why the host cannot be asked. */
export async function etcdHostStateIfReachable(machine: KnownMachine): Promise<EtcdHostState | Error> {
  if (isForgotten(machine.name)) return new UserError(`${machine.name}: it was forgotten.`);
  return etcdHostState(machine).catch((error: unknown) => {
    if (isOutOfReach(error)) return error;
    throw error;
  });
}

/** Empty for a file that is not there. */
export async function readFiles(machine: KnownMachine, paths: string[]): Promise<string[]> {
  const lines = (await Host.of(machine).run("reading etcd's certificates", readFilesScript(paths))).split("\n");
  return paths.map((_path, index) => atob(lines[index] ?? ""));
}

export async function authorityOn(machine: KnownMachine): Promise<scripts.Authority> {
  const [certificate, key] = await readFiles(machine, [ETCD_PATHS.ca, ETCD_PATHS.caKey]);
  if (!certificate || !key) throw new UserError(`${machine.name}: it has lost etcd's CA, ${ETCD_PATHS.caKey}.`);
  return { certificate, key };
}

export async function hasQuorum(machine: KnownMachine): Promise<boolean> {
  return (await Host.of(machine).run("asking etcd for its health", scripts.HAS_QUORUM)).includes("quorum");
}

async function whyNotWhole(machine: KnownMachine): Promise<string | undefined> {
  const unhealthy = (await new Etcd(Host.of(machine)).members()).filter(({ healthy }) => !healthy);
  return unhealthy.length === 0 ? undefined : `etcd is not healthy on ${unhealthy.map(nameOf).join(", ")}`;
}

/** As this host sees it, so it needs no API server. */
export const awaitWholeEtcd = (machine: KnownMachine, seconds: number): Promise<void> =>
  waitFor(machine.name, "every member of etcd to be healthy", seconds, () => whyNotWhole(machine).catch(messageOf));

export async function awaitOwnQuorum(machine: KnownMachine, seconds: number): Promise<void> {
  const obstacle = async (): Promise<string | undefined> =>
    (await hasQuorum(machine)) ? undefined : "it has no quorum";
  await withEtcdLogOnFailure(machine, () => waitFor(machine.name, "its member of etcd", seconds, obstacle));
}

export async function withEtcdLogOnFailure(machine: KnownMachine, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    const said = await Host.of(machine)
      .run("reading etcd's log", scripts.MEMBER_LOG_TAIL)
      .catch(() => "");
    throw said.trim() === "" ? error : new UserError(`${messageOf(error)}\nThe last errors of etcd:\n${said.trim()}`);
  }
}

/** So that its going down costs no election. One that leads nothing has nothing to give. */
export async function handOverLeadership(machine: KnownMachine): Promise<void> {
  const host = Host.of(machine);
  const members = await new Etcd(host).members();
  const peers = members.filter((member) => member.healthy && member !== findMember(members, machine));
  await host.run("handing over etcd's leadership", yieldLeadership(peers.map(({ id }) => id)));
}

/** For work that takes a member down for a while: only while all are healthy, and until all are again. */
export async function withMemberAway<Result>(
  machine: KnownMachine,
  seconds: number,
  work: () => Promise<Result>,
): Promise<Result> {
  // One that is down already costs no vote, and the work may be its repair.
  if (await hasQuorum(machine)) {
    await awaitWholeEtcd(machine, seconds);
    await handOverLeadership(machine);
  }
  const result = await work();
  await awaitOwnQuorum(machine, seconds);
  return result;
}

/** The same for any machine, which need not be an etcd host. */
export async function keepingEtcdQuorum<Result>(
  machine: KnownMachine,
  seconds: number,
  work: () => Promise<Result>,
): Promise<Result> {
  return (await holdsEtcd(machine)) ? withMemberAway(machine, seconds, work) : work();
}

export async function holdsEtcd(machine: KnownMachine): Promise<boolean> {
  return (await Host.of(machine).run("looking for etcd", scripts.HOLDS_ETCD)).includes("yes");
}

export async function setDataAside(machine: KnownMachine): Promise<void> {
  const output = await Host.of(machine).run("setting its old data aside", scripts.SET_DATA_ASIDE, { seconds: 1800 });
  for (const folder of keyedLines(output)("kept"))
    report(machine.name, `keeps old data in ${folder}, until you delete that`);
}

export async function install(machine: KnownMachine, setup: scripts.MemberSetup): Promise<void> {
  const options = { seconds: 1800, secrets: setup.authority && [setup.authority.key] };
  await step(machine.name, "installing etcd", () =>
    Host.of(machine).run("installing etcd", scripts.installMemberScript(machine, setup), options),
  );
}

export async function confirm(machine: KnownMachine, clusterId: string): Promise<void> {
  await Host.of(machine).run(
    "recording its membership",
    scripts.confirmScript({ node: machine.name, cluster: clusterId }),
  );
}
