import { Host } from "../../clients/ssh/host";
import { addressesOf } from "../../model/addresses";
import { isOfSameStack, type MarkedHost, RECLAIM, whyAlreadyClaimed } from "../../model/claims";
import { bulleted, messageOf, UserError } from "../../model/errors";
import { keyedLines } from "../../model/host-facts";
import { HOST_PATHS } from "../../model/host-paths";
import { type KnownMachine, type Machine, type SshAccess, type Trust, trustedAccess } from "../../model/machine";
import { type Membership, parseMembership } from "../../model/membership";
import { canonical, groupBy } from "../../model/objects";
import { FIND_SYSTEM, NO_PACKAGE_MANAGER } from "../../model/os";
import { sh } from "../../model/scripts/shell";
import { settleAll } from "../concurrency";
import { expectedAccess } from "../distributions/kubeadm/preflight";

export interface Surveyed {
  hosts: Record<string, Machine>;
  /** PROJECT/STACK/CLUSTER */
  owner?: string;
  /** What is to be installed on them, if anything. */
  distribution?: string;
  /** Offline: those that the bundle is for. */
  platforms?: string[];
}

const FACTS = sh`
echo "id $(cat /etc/machine-id)"
echo "membership $(cat ${HOST_PATHS.membership} 2>/dev/null)"
[ ! -e ${HOST_PATHS.inService} ] || echo "in-service yes"
for address in $(hostname -I); do echo "address $address"; done
[ ! -e /etc/kubernetes/kubelet.conf ] || echo "has kubeadm"
! command -v k3s >/dev/null || echo "has k3s"
[ ! -e /var/snap/microk8s/current ] || echo "has microk8s"
[ -d /sys/fs/cgroup/memory ] || grep -qsw memory /sys/fs/cgroup/cgroup.controllers || echo "lacks memory-cgroup"
${FIND_SYSTEM}
echo "platform $platform"
[ -n "$family" ] || echo "lacks packages"
[ "$family" != rhel ] || command -v snap >/dev/null || echo "lacks snap"`;

const LACKS: Record<string, string> = {
  "memory-cgroup":
    "it has no memory cgroup. Add cgroup_memory=1 cgroup_enable=memory to its kernel command line, on a Raspberry Pi in /boot/firmware/cmdline.txt, and restart it.",
  packages: `it ${NO_PACKAGE_MANAGER}.`,
  snap: "it has no snapd, which MicroK8s needs. Install that from EPEL.",
};

interface Inspected extends MarkedHost {
  addresses: string[];
  platform: string;
  /** The distributions that are installed. */
  installed: string[];
  lacks: string[];
  trust: Trust;
}

async function inspect({ name, disposable }: Machine, access: SshAccess): Promise<Inspected> {
  const host = new Host(name, access);
  const found = keyedLines(await host.run("inspecting it", FACTS));
  return {
    name,
    disposable,
    membership: parseMembership(found("membership")[0] ?? ""),
    isInService: found("in-service").length > 0 && found("has").length > 0,
    addresses: found("address"),
    platform: found("platform")[0] ?? "",
    installed: found("has"),
    lacks: found("lacks"),
    trust: { ...(await host.connect()), machineId: found("id")[0] ?? "" },
  };
}

export async function membershipOf(machine: KnownMachine): Promise<Membership | undefined> {
  const { membership } = await inspect(machine, trustedAccess(machine));
  return membership;
}

function problemOf(
  { name, membership, installed, lacks, addresses, platform }: Inspected,
  wanted: Surveyed,
): string | undefined {
  const { distribution, owner, hosts } = wanted;
  if (distribution === undefined) {
    // Pulumi would go on to delete the resources that built it.
    const isOurs = owner !== undefined && membership !== undefined && isOfSameStack(membership.cluster, owner);
    if (!isOurs) return undefined;
    return `${name}: this stack built it, and would now destroy it. Put the old settings back; patching works with them too.`;
  }
  const other = installed.find((each) => each !== distribution);
  if (other !== undefined) return `${name}: it has ${other}, beside which ${distribution} cannot run.`;
  const needed = lacks.filter((each) => each !== "snap" || distribution === "microk8s");
  if (installed.length === 0 && needed.length > 0) return `${name}: ${needed.map((each) => LACKS[each]).join(" And ")}`;
  if (wanted.platforms?.includes(platform) === false)
    return `${name}: runs ${platform}, which is not in offline.platforms.`;
  const missing = addressesOf(hosts[name] ?? {}).find((address) => !addresses.includes(address));
  if (missing !== undefined) return `${name}: ${missing} is not one of its addresses (${addresses.join(", ")}).`;
  return undefined;
}

function clones(trust: Record<string, Trust>): string[] {
  const alike = groupBy(Object.entries(trust), ([, { hostKey, machineId }]) => `${hostKey} ${machineId}`);
  return [...alike.values()]
    .filter((hosts) => hosts.length > 1)
    .map((hosts) => `${hosts.map(([name]) => name).join(" and ")} have the same host key and machine id.`);
}

/** First contact with hosts that kubeadm does not set up. Those that are new or edited are checked, and none is changed. */
export async function survey(
  wanted: Surveyed,
  before?: Surveyed & { trust: Record<string, Trust> },
): Promise<Record<string, Trust>> {
  const { hosts, distribution, owner } = wanted;
  const due = Object.values(hosts).filter((host) => canonical(before?.hosts[host.name]) !== canonical(host));
  const { results, errors } = await settleAll(due, (machine) => inspect(machine, expectedAccess(machine, before)));
  const kept = Object.entries(before?.trust ?? {}).filter(([name]) => Object.hasOwn(hosts, name));
  const trust = Object.fromEntries([...kept, ...results.map((host) => [host.name, host.trust] as const)]);
  const problems = [
    ...errors.map(messageOf),
    ...results.flatMap((host) => problemOf(host, wanted) ?? []),
    ...(distribution ? clones(trust) : []),
  ];
  if (problems.length > 0) throw new UserError(`Preflight failed, and no host was changed:\n${bulleted(problems)}`);
  const claim = !before && distribution && owner && whyAlreadyClaimed(owner, results, process.env[RECLAIM]);
  if (claim) throw new UserError(claim);
  return trust;
}
