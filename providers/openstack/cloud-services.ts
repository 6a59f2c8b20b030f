import { CloudError, Session } from "../../clients/openstack/session";
import type { CloudSelector } from "../../model/openstack/credentials";
import { type ListedZone, zoneNames, type Zones } from "../../model/openstack/zones";
import type { Provider } from "../provider";

export interface CloudServices {
  hasOctavia: boolean;
  zones: Zones;
}

/** None where the cloud lacks the service or keeps its zones to itself. Then nothing is concluded from them. */
async function zonesOf(session: Session, service: "Nova" | "Cinder"): Promise<string[]> {
  if ((await session.urlOf(service)) === undefined) return [];
  try {
    type Answer = { availabilityZoneInfo: ListedZone[] };
    const { availabilityZoneInfo } = await session.call<Answer>(service, "/os-availability-zone");
    return zoneNames(availabilityZoneInfo);
  } catch (error) {
    if (error instanceof CloudError && error.status === 403) return [];
    throw error;
  }
}

async function lookUp({ cloud }: { cloud: CloudSelector }): Promise<{ services: CloudServices }> {
  const session = await Session.of(cloud);
  const zones = { compute: await zonesOf(session, "Nova"), volume: await zonesOf(session, "Cinder") };
  return { services: { hasOctavia: (await session.urlOf("Octavia")) !== undefined, zones } };
}

/** What the cloud offers. A refresh reads it again. */
export const cloudServices: Provider<{ cloud: CloudSelector }, { services: CloudServices }> = {
  compared: ({ cloud }) => cloud,
  id: () => "services",
  create: lookUp,
  update: (_before, after) => lookUp(after),
  read: lookUp,
};
