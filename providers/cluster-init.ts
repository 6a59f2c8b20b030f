import { ClusterLink } from "../clients/kubernetes/cluster-link";
import type { Taint } from "../model/config/fields";
import type { DisruptionRules } from "../model/config/kubernetes";
import { currentContext } from "../model/kubeconfig";
import { mapValues } from "../model/objects";
import type { KubeadmSettings } from "../model/node-settings";
import { NO_PLAN } from "../model/plan/plan";
import { planRenewal } from "../model/plan/upkeep";
import { refusedSpecChanges, type SpecOnHosts } from "../model/spec-changes";
import { UNFINISHED } from "../model/stored-state";
import { managedCluster } from "../operations/cluster/entry";
import { linkIfAnswering } from "../operations/cluster/observe";
import { type ClusterHandle, declare } from "../operations/cluster/service";
import { bootstrap } from "../operations/distributions/kubeadm/bootstrap";
import { clusterExpiry, expiryOf, isNear, renewCertificates } from "../operations/distributions/kubeadm/certificates";
import { type FounderInputs, noteFailedRoll, offerOrigin, withOrigin } from "./origin";
import { type Provider, withoutTrust } from "./provider";

/** Only `cluster` is compared. An update makes the kubeconfig unknown at preview, and with it all that is deployed. */
export interface ClusterInitInputs extends KubeadmSettings, FounderInputs {
  cluster: ClusterHandle;
  /** By control plane, for whichever one is first. */
  taints: Record<string, Taint[]>;
  rules: DisruptionRules;
  renewBeforeDays: number;
}

export interface Credentials {
  kubeconfig: string;
  /** The first to expire on any control plane. */
  certificatesExpire?: string;
}

export function lastControlPlanes(before: ClusterHandle, after: ClusterHandle): string[] {
  const old = Object.keys(before.controlPlanes);
  if (old.some((name) => Object.hasOwn(after.controlPlanes, name))) return [];
  return [
    `This would remove every control plane (${old.join(", ")}). Add the new ones, run \`pulumi up\`, then remove the old.`,
  ];
}

const onHosts = ({ spec, cluster }: ClusterInitInputs): SpecOnHosts => ({
  spec,
  controlPlanes: mapValues(cluster.controlPlanes, ({ address }) => address),
});

export const comparedAccess = ({ isAdopted, resetOnDestroy, ...cluster }: ClusterHandle): object => ({
  ...cluster,
  controlPlanes: mapValues(cluster.controlPlanes, withoutTrust),
});

function needsRenewal(
  { kubeconfig, certificatesExpire }: Credentials,
  { renewBeforeDays }: ClusterInitInputs,
): boolean {
  const own = currentContext(kubeconfig).user["client-certificate-data"];
  const dates = [own && expiryOf(own), certificatesExpire && new Date(certificatesExpire)];
  return dates.some((date) => date && isNear(date, renewBeforeDays));
}

async function credentialsOf(link: ClusterLink): Promise<Credentials> {
  link.reconnect();
  return { kubeconfig: (await link.server()).kubeconfig, certificatesExpire: await clusterExpiry(link.access) };
}

/** `kubeadm init`, and the cluster's certificates. It belongs to no node. */
export const clusterInit: Provider<ClusterInitInputs, Credentials> = {
  examine: withOrigin,

  declared(inputs, before) {
    declare(inputs.cluster);
    offerOrigin(inputs, before === undefined);
  },

  refusals: (before, after) => [
    ...refusedSpecChanges(onHosts(before), onHosts(after)),
    ...lastControlPlanes(before.cluster, after.cluster),
  ],

  plan(state, inputs) {
    if (state?.drift === UNFINISHED) noteFailedRoll(inputs.spec.name);
    if (state === undefined || !needsRenewal(state, inputs)) return NO_PLAN;
    return planRenewal(Object.keys(inputs.cluster.controlPlanes));
  },

  compared: ({ cluster }) => comparedAccess(cluster),
  isDue: needsRenewal,
  id: ({ spec }) => spec.name,

  async create(inputs) {
    await bootstrap(inputs.cluster, inputs, inputs.taints);
    return credentialsOf(ClusterLink.to(inputs.cluster));
  },

  async update(before, after, _id, plan) {
    const { kubeconfig, certificatesExpire } = before;
    if (!needsRenewal(before, after)) return { kubeconfig, certificatesExpire };
    const cluster = managedCluster(after.cluster, after, after.rules, plan);
    await renewCertificates(cluster, after.renewBeforeDays);
    return credentialsOf(cluster.link);
  },

  async read({ cluster, spec }) {
    const link = await linkIfAnswering(cluster, spec.name);
    return link === undefined ? {} : credentialsOf(link);
  },
};
