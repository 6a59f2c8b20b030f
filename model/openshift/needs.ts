import type { OpenShiftSite } from "../config/openshift";
import { valueAt } from "../objects";
import { wholeGib } from "../sizes";
import { siteAddresses } from "./plan";

/** The part of a site that decides whether a cloud can take it. */
export interface SiteNeeds extends Pick<
  OpenShiftSite,
  "controlPlane" | "workers" | "bastion" | "network" | "registry" | "octavia"
> {
  newFloatingIps: number;
  keystoneFromCloud: boolean;
  /** On a subnet that is there already. */
  virtualIps?: string[];
}

type Flavors = Map<string, { vcpus: number; ram: number; disk: number }>;

const MIN_SIZES = { controlPlane: { vcpus: 4, gib: 16 }, workers: { vcpus: 2, gib: 8 } };
const DISK_GIB = { least: 25, advised: 100 };

/** As the install-config has them, once the user's own has been merged in. */
function virtualIpsOf({ network, installConfig }: OpenShiftSite): string[] {
  const { api, ingress } = siteAddresses(network.cidr);
  const own = (key: string): unknown => valueAt(installConfig, ["platform", "openstack", key]);
  return [own("apiVIPs") ?? api, own("ingressVIPs") ?? ingress].flat().map(String);
}

export function needsOf(site: OpenShiftSite): SiteNeeds {
  const { controlPlane, workers, bastion, network, registry, octavia, keystone } = site;
  const newFloatingIps = [site.apiFloatingIp, site.ingressFloatingIp].filter((given) => given === undefined).length;
  const keystoneFromCloud = keystone !== undefined && keystone.url === undefined;
  const virtualIps = network.existing === undefined ? undefined : virtualIpsOf(site);
  return { controlPlane, workers, bastion, network, registry, octavia, newFloatingIps, keystoneFromCloud, virtualIps };
}

export function flavorProblems(needs: SiteNeeds, flavors: Flavors): { errors: string[]; warnings: string[] } {
  const errors: string[] = [];
  const warnings: string[] = [];
  for (const key of ["controlPlane", "workers"] as const) {
    const { flavor: name, disk, count } = needs[key];
    const flavor = flavors.get(name);
    const { vcpus, gib } = MIN_SIZES[key];
    if (flavor === undefined || count === 0) continue;
    if (flavor.vcpus < vcpus || flavor.ram < gib * 1024)
      errors.push(
        `${key}.flavor: ${name} has ${flavor.vcpus} vCPUs and ${flavor.ram / 1024} GiB; OpenShift needs ${vcpus} and ${gib}`,
      );
    const size = disk === undefined ? flavor.disk : wholeGib(disk);
    if (size < DISK_GIB.least) errors.push(`${key}.disk: ${size} GiB is too small; OpenShift needs ${DISK_GIB.least}`);
    else if (size < DISK_GIB.advised)
      warnings.push(`${key}.disk: ${size} GiB is below the advised ${DISK_GIB.advised}`);
  }
  return { errors, warnings };
}

/** What the installation takes from the project's quota at its peak, when the bootstrap server is there too. */
export function usageOf(
  { controlPlane, workers, bastion, newFloatingIps, registry }: SiteNeeds,
  flavors: Flavors,
): Record<string, number> {
  const pools = [
    { ...controlPlane, count: controlPlane.count + 1 },
    workers,
    ...(bastion ? [{ ...bastion, count: 1 }] : []),
  ];
  const total = (each: (pool: (typeof pools)[number]) => number | undefined): number =>
    pools.reduce((sum, pool) => sum + pool.count * (each(pool) ?? 0), 0);
  const extra = bastion ? 1 : 0;
  return {
    servers: total(() => 1),
    vCPUs: total(({ flavor }) => flavors.get(flavor)?.vcpus),
    "MiB of memory": total(({ flavor }) => flavors.get(flavor)?.ram),
    "server groups": 2,
    "GiB of volumes": total(({ disk }) => (disk ? wholeGib(disk) : 0)) + (registry === "cinder" ? 100 : 0),
    // Two virtual IPs, the router and DHCP.
    ports: total(() => 1) + 4,
    "floating IPs": newFloatingIps + 1 + extra,
    "security groups": 2 + extra,
    "security group rules": 60,
  };
}
