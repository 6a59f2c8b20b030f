import { type Flavor, Nova } from "../clients/openstack/nova";
import { CloudError, type Session } from "../clients/openstack/session";
import { warn } from "../clients/progress";
import { AddressRange } from "../model/addresses";
import { messageOf, UserError } from "../model/errors";
import { flavorProblems, type SiteNeeds, usageOf } from "../model/openshift/needs";
import { siteAddresses } from "../model/openshift/plan";
import { byNameOrId } from "../model/openstack/references";

interface Subnet {
  name: string;
  dns_nameservers: string[];
  enable_dhcp: boolean;
  allocation_pools: { start: string; end: string }[];
}

type Quota = Record<string, number>;

const left = (limit: number | undefined, used = 0): number =>
  limit === undefined || limit < 0 ? Infinity : limit - used;

async function remainingQuota(session: Session, wantsVolumes: boolean): Promise<Quota> {
  const limitsOf = async (service: "Nova" | "Cinder"): Promise<Quota> =>
    (await session.call<{ limits: { absolute: Quota } }>(service, "/limits")).limits.absolute;
  const nova = await limitsOf("Nova");
  const cinder = wantsVolumes ? await limitsOf("Cinder") : {};
  const path = `/quotas/${await session.projectId()}/details`;
  const { quota } = await session.call<{ quota: Record<string, { limit: number; used: number }> }>("Neutron", path);
  const neutron = (name: string): number => left(quota[name]?.limit, quota[name]?.used);
  return {
    servers: left(nova.maxTotalInstances, nova.totalInstancesUsed),
    vCPUs: left(nova.maxTotalCores, nova.totalCoresUsed),
    "MiB of memory": left(nova.maxTotalRAMSize, nova.totalRAMUsed),
    "server groups": left(nova.maxServerGroups, nova.totalServerGroupsUsed),
    "GiB of volumes": left(cinder.maxTotalVolumeGigabytes, cinder.totalGigabytesUsed),
    ports: neutron("port"),
    "floating IPs": neutron("floatingip"),
    "security groups": neutron("security_group"),
    "security group rules": neutron("security_group_rule"),
  };
}

async function* subnetProblems(
  session: Session,
  { network: { existing, cidr }, virtualIps = [] }: SiteNeeds,
): AsyncGenerator<string> {
  if (existing === undefined) return;
  const query = (filter: Record<string, string>): string => new URLSearchParams(filter).toString();
  const filter = query(byNameOrId(existing));
  const [network] = (await session.call<{ networks: { id: string }[] }>("Neutron", `/networks?${filter}`)).networks;
  const [subnet] = network
    ? (await session.call<{ subnets: Subnet[] }>("Neutron", `/subnets?${query({ network_id: network.id, cidr })}`))
        .subnets
    : [];
  if (subnet === undefined) yield `network.existing: there is no network "${existing}" with the subnet ${cidr}`;
  if (subnet?.dns_nameservers.length === 0)
    yield `network.existing: its subnet has no DNS server. Run \`openstack subnet set --dns-nameserver ADDRESS ${subnet.name}\``;
  if (subnet?.enable_dhcp === false) yield "network.existing: its subnet needs DHCP";
  const pools = subnet?.allocation_pools.map(({ start, end }) => AddressRange.parse(`${start}-${end}`)) ?? [];
  const taken = virtualIps.filter((address) => pools.some((pool) => pool.has(address)));
  const { dynamic } = siteAddresses(cidr);
  if (subnet !== undefined && taken.length > 0)
    yield `network.existing: the installer refuses the virtual IPs ${taken.join(" and ")} inside the subnet's allocation pool. Narrow it, as with \`openstack subnet set --no-allocation-pool --allocation-pool start=${dynamic.at(0)},end=${dynamic.at(-1)} ${subnet.name}\``;
}

async function* serviceProblems(session: Session, { registry, octavia }: SiteNeeds): AsyncGenerator<string> {
  if (octavia && (await session.urlOf("Octavia")) === undefined)
    yield "octavia: the cloud has no Octavia. To do without Services of type LoadBalancer, set it to false";
  if (registry !== "swift") return;
  try {
    await session.call("Swift", "?limit=1");
  } catch (error) {
    const role = error instanceof CloudError && error.status === 403 ? " The user needs the role swiftoperator." : "";
    yield `registry: ${messageOf(error)}${role} To keep the registry on a volume, set it to cinder`;
  }
}

/** Every reason why the installer would fail on this cloud, each starting with the setting to change. */
export async function siteProblems(session: Session, needs: SiteNeeds): Promise<string[]> {
  const problems: string[] = [];
  const flavors = new Map<string, Flavor>();
  for (const key of ["controlPlane", "workers", "bastion"] as const) {
    const name = needs[key]?.flavor;
    try {
      if (name !== undefined) flavors.set(name, await new Nova(session).flavor(name));
    } catch (error) {
      if (!(error instanceof UserError) || error instanceof CloudError) throw error;
      problems.push(`${key}.flavor: ${error.message.replace(/\.$/, "")}`);
    }
  }
  const { errors, warnings } = flavorProblems(needs, flavors);
  for (const warning of warnings) warn("openshift", warning);
  problems.push(...errors);

  const usage = usageOf(needs, flavors);
  const remaining = await remainingQuota(session, Boolean(usage["GiB of volumes"]));
  for (const [what, amount] of Object.entries(usage))
    if (amount > (remaining[what] ?? Infinity))
      problems.push(`quota: it needs ${amount} ${what}, and the project has ${remaining[what] ?? 0} left`);
  for await (const problem of subnetProblems(session, needs)) problems.push(problem);
  for await (const problem of serviceProblems(session, needs)) problems.push(problem);
  if (needs.keystoneFromCloud && !session.credentials.authUrl.startsWith("https:"))
    problems.push("keystone.url: is required, as OpenShift takes only HTTPS and the credentials' URL is plain HTTP");
  return problems;
}
