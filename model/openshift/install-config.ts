import type { MachinePool, OpenShiftSite } from "../config/openshift";
import { merge, type Tree } from "../objects";
import { volumeZoneFor, type Zones } from "../openstack/zones";
import { toYaml } from "../render/yaml";
import { wholeGib } from "../sizes";
import { siteAddresses } from "./plan";

/** What is known only once the cloud has been prepared. */
export interface Prepared {
  cloud: string;
  subnetId: string;
  /** By its name, since the installer takes no id. */
  externalNetwork?: string;
  zones?: Zones;
  apiFloatingIp: string;
  ingressFloatingIp: string;
  pullSecret: string;
  cloudCaCertificate?: string;
}

function pool(
  name: string,
  { count, flavor, zones, disk, volumeType, antiAffinity }: MachinePool,
  known?: Zones,
): Tree {
  const zoned = zones.length > 0 ? zones : undefined;
  const ofVolumes = zoned?.map((zone) => (known && (volumeZoneFor(zone, known) ?? known.volume[0])) ?? zone);
  const openstack = {
    type: flavor,
    zones: zoned,
    serverGroupPolicy: antiAffinity === "hard" ? "anti-affinity" : "soft-anti-affinity",
    // With compute zones, the installer insists on zones for the volumes.
    rootVolume: disk && { size: wholeGib(disk), types: [volumeType ?? "__DEFAULT__"], zones: ofVolumes },
  };
  return { name, replicas: count, platform: { openstack } };
}

export function installConfig(name: string, site: OpenShiftSite, prepared: Prepared): string {
  const { network, mirror } = site;
  const { api, ingress } = siteAddresses(network.cidr);
  const authorities = [prepared.cloudCaCertificate, mirror?.caCertificate, site.caCertificate];
  const bundle = [...new Set(authorities.flatMap((each) => (each ? `${each.trim()}\n` : [])))].join("");
  const ours = {
    apiVersion: "v1",
    baseDomain: site.baseDomain,
    metadata: { name },
    controlPlane: pool("master", site.controlPlane, prepared.zones),
    compute: [pool("worker", site.workers, prepared.zones)],
    networking: {
      networkType: site.networkType,
      machineNetwork: [{ cidr: network.cidr }],
      clusterNetwork: [{ cidr: site.podCidr, hostPrefix: site.nodeCidrPrefix }],
      serviceNetwork: [site.serviceCidr],
    },
    platform: {
      openstack: {
        cloud: prepared.cloud,
        externalNetwork: prepared.externalNetwork ?? network.external,
        machinesSubnet: prepared.subnetId,
        apiVIPs: [api],
        ingressVIPs: [ingress],
        apiFloatingIP: prepared.apiFloatingIp,
        ingressFloatingIP: prepared.ingressFloatingIp,
      },
    },
    ...(bundle && { additionalTrustBundle: bundle, additionalTrustBundlePolicy: "Always" }),
    imageDigestSources: mirror && Object.entries(mirror.repositories).map(([source, mirrors]) => ({ source, mirrors })),
    pullSecret: JSON.stringify(JSON.parse(prepared.pullSecret)),
    sshKey: site.sshKeys.join("\n") || undefined,
  };
  return toYaml(merge(ours, site.installConfig));
}

export interface DnsRecord {
  name: string;
  type: "A";
  value: string;
}

export const dnsRecords = (domain: string, api: string, ingress: string): DnsRecord[] => [
  { name: `api.${domain}`, type: "A", value: api },
  { name: `*.apps.${domain}`, type: "A", value: ingress },
];
