import { Session } from "../../clients/openstack/session";
import type { CloudSelector } from "../../model/openstack/credentials";
import type { Provider } from "../provider";

export interface CloudFacts {
  authUrl: string;
  region?: string;
  caCertificate?: string;
}

async function lookUp({ cloud }: { cloud: CloudSelector }): Promise<{ facts: CloudFacts }> {
  const { credentials, caCertificate } = await Session.of(cloud);
  return { facts: { authUrl: credentials.authUrl, region: credentials.region, caCertificate } };
}

/** What of the credentials is no secret, for programs in the cluster. A refresh reads it again. */
export const cloudFacts: Provider<{ cloud: CloudSelector }, { facts: CloudFacts }> = {
  compared: ({ cloud }) => cloud,
  id: () => "cloud",
  create: lookUp,
  update: (_before, after) => lookUp(after),
  read: lookUp,
};
