import { warn } from "../../../clients/progress";
import { isOutOfReach } from "../../../clients/ssh/errors";
import { Host } from "../../../clients/ssh/host";
import { RECLAIM, whyAlreadyClaimed } from "../../../model/claims";
import { bulleted, messageOf, UserError } from "../../../model/errors";
import { parseFacts } from "../../../model/host-facts";
import { type KnownMachine, type Machine, type SshAccess, type Trust, trustedAccess } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { canonical, mapValues } from "../../../model/objects";
import {
  type Candidate,
  lastingRequirements,
  preflightProblems,
  type Requirements,
  warningAbout,
} from "../../../model/preflight";
import { factsScript } from "../../../model/scripts/facts";
import { adoptionProblems, surveyCluster, surveyHosts } from "../../adoption/survey";
import { settleAll } from "../../concurrency";

export interface FleetHost extends Machine {
  controlPlane: boolean;
  isEtcd?: true;
}

export interface Fleet {
  hosts: Record<string, FleetHost>;
  requirements: Requirements;
  /** What running nodes are held to before they are adopted. */
  adoption?: KubeadmSettings;
}

export interface CheckedFleet extends Fleet {
  trust: Record<string, Trust>;
}

type Inspected = Candidate & { trust: Trust };

async function inspect(
  { name, address, secondAddress, controlPlane }: FleetHost,
  access: SshAccess,
  { endpoint }: Requirements,
): Promise<Inspected> {
  const host = new Host(name, access);
  const facts = parseFacts(await host.run("inspecting it", factsScript(endpoint)), Date.now() / 1000);
  return {
    name,
    address,
    secondAddress,
    controlPlane,
    facts,
    trust: { ...(await host.connect()), machineId: facts.machineId },
  };
}

/** A pinned key comes first, then the one seen before. Only a new system or a new bastion is trusted afresh. */
export function expectedAccess(
  { name, ssh, identity }: Machine,
  before: { hosts: Record<string, Machine>; trust: Record<string, Trust> } | undefined,
): SshAccess {
  const hostKey =
    ssh.hostKey ?? (before?.hosts[name]?.identity === identity ? before?.trust[name]?.hostKey : undefined);
  if (ssh.bastion === undefined) return { ...ssh, hostKey };
  const { host, port } = ssh.bastion;
  const neighbour = Object.values(before?.hosts ?? {}).find(
    (each) => each.ssh.bastion?.host === host && each.ssh.bastion.port === port,
  );
  return {
    ...ssh,
    hostKey,
    bastion: { ...ssh.bastion, hostKey: ssh.bastion.hostKey ?? before?.trust[neighbour?.name ?? ""]?.bastionKey },
  };
}

/** The first control plane of the running cluster that answers. */
async function findLiveControlPlane(
  clusterId: string,
  fleet: Fleet,
  before: CheckedFleet | undefined,
): Promise<Candidate | undefined> {
  for (const host of Object.values(fleet.hosts).filter((each) => each.controlPlane)) {
    const trust = before?.trust[host.name];
    if (trust === undefined || canonical(before?.hosts[host.name]) !== canonical(host)) continue;
    try {
      const inspected = await inspect(host, trustedAccess({ ...host, trust }), fleet.requirements);
      if (isJoined(inspected, clusterId)) return inspected;
    } catch (error) {
      if (!isOutOfReach(error)) throw error;
    }
  }
  return undefined;
}

const isJoined = ({ facts: { membership } }: Candidate, clusterId: string): boolean =>
  membership?.cluster === clusterId && membership.stage === "joined";

/** For the hosts that are nodes already, and that no stack has claimed. */
async function refuseUnlessAdoptable(
  fleet: Fleet,
  inspected: Inspected[],
  trust: Record<string, Trust>,
  isWhole: boolean,
): Promise<void> {
  const theirs = inspected.filter(
    ({ facts }) => facts.membership === undefined && facts.clusterFiles.includes("/etc/kubernetes/kubelet.conf"),
  );
  if (fleet.adoption === undefined || theirs.length === 0) return;
  const machines = mapValues(fleet.hosts, (host) => ({ ...host, trust: trust[host.name] as Trust }));
  const cluster = await surveyCluster(Object.values(machines).filter(({ controlPlane }) => controlPlane));
  const hosts = await surveyHosts(
    theirs.map(({ name, controlPlane }) => ({ machine: machines[name] as KnownMachine, controlPlane })),
  );
  const problems = await adoptionProblems({ cluster, hosts, machines }, fleet.adoption, isWhole);
  if (problems.length > 0)
    throw new UserError(
      `The cluster was not adopted, and no host was changed:\n${bulleted(problems)}\n\`kubestead import --live\` writes a stack file from what runs.`,
    );
}

/** Checks the hosts that are new or changed, so that one which is switched off holds up no other. */
export async function inspectFleet(
  clusterId: string,
  fleet: Fleet,
  before?: CheckedFleet,
): Promise<Record<string, Trust>> {
  const { requirements } = fleet;
  const sameRequirements =
    canonical(before && lastingRequirements(before.requirements)) === canonical(lastingRequirements(requirements));
  const due = Object.values(fleet.hosts).filter(
    (host) => !sameRequirements || canonical(before?.hosts[host.name]) !== canonical(host),
  );
  const kept = Object.entries(before?.trust ?? {}).filter(([name]) => Object.hasOwn(fleet.hosts, name));
  if (due.length === 0) return Object.fromEntries(kept);

  const { results, errors } = await settleAll(due, (host) => inspect(host, expectedAccess(host, before), requirements));
  const marks = results.map(({ name, facts }) => ({ ...facts, name, disposable: fleet.hosts[name]?.disposable }));
  const claim = before ? undefined : whyAlreadyClaimed(clusterId, marks, process.env[RECLAIM]);
  if (claim !== undefined) throw new UserError(claim);
  const liveControlPlane =
    results.find((host) => host.controlPlane && isJoined(host, clusterId)) ??
    (await findLiveControlPlane(clusterId, fleet, before));
  const machineIds = Object.fromEntries(kept.map(([name, { machineId }]) => [name, machineId]));
  const problems = [
    ...errors.map(messageOf),
    ...preflightProblems(results, requirements, { clusterId, machineIds, liveControlPlane }),
  ];
  if (problems.length > 0) throw new UserError(`Preflight failed, and no host was changed:\n${bulleted(problems)}`);
  for (const { name, facts } of results) {
    const warning = warningAbout(facts);
    if (warning !== undefined) warn(name, warning);
  }
  const trust = Object.fromEntries([...kept, ...results.map(({ name, trust }) => [name, trust] as const)]);
  await refuseUnlessAdoptable(fleet, results, trust, liveControlPlane === undefined);
  return trust;
}
