import { ClusterLink } from "../clients/kubernetes/cluster-link";
import type { Taint } from "../model/config/fields";
import type { DisruptionRules } from "../model/config/kubernetes";
import { UserError } from "../model/errors";
import { currentContext } from "../model/kubeconfig";
import { mapValues } from "../model/objects";
import type { KubeadmSettings } from "../model/node-settings";
import { NO_PLAN } from "../model/plan/plan";
import { downtimeRefusal } from "../model/plan/rollout";
import { isHighlyAvailable, nodesIn } from "../model/plan/roster";
import { planRenewal, planRotation } from "../model/plan/upkeep";
import { refusedSpecChanges, type SpecOnHosts } from "../model/spec-changes";
import { UNFINISHED } from "../model/stored-state";
import { managedCluster } from "../operations/cluster/entry";
import { linkIfAnswering } from "../operations/cluster/observe";
import { type ClusterHandle, declare } from "../operations/cluster/service";
import { beginRotation } from "../operations/distributions/kubeadm/authorities";
import { bootstrap } from "../operations/distributions/kubeadm/bootstrap";
import { clusterExpiry, expiryOf, isNear, renewCertificates } from "../operations/distributions/kubeadm/certificates";
import { type FounderInputs, noteFailedRoll, offerOrigin, withOrigin } from "./origin";
import { type Provider, withoutTrust } from "./provider";

/** Only `cluster` and what concerns the CAs are compared. An update makes the kubeconfig unknown at preview, and with it all that is deployed. */
export interface ClusterInitInputs extends KubeadmSettings, FounderInputs {
  cluster: ClusterHandle;
  /** By control plane, for whichever one is first. */
  taints: Record<string, Taint[]>;
  rules: DisruptionRules;
  renewBeforeDays: number;
  /** The `Intent`'s serial of the last edit of the CAs' revision. */
  authoritiesEdit?: number;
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

const raisesAuthorities = (before: ClusterInitInputs, after: ClusterInitInputs): boolean =>
  (after.spec.authorityRevision ?? 0) > (before.spec.authorityRevision ?? 0);

/** A rotation that was cut off and then taken back is finished too. */
const mayRotate = (before: ClusterInitInputs, after: ClusterInitInputs): boolean =>
  raisesAuthorities(before, after) || before.authoritiesEdit !== after.authoritiesEdit;

function refuseUnsafeRotation(before: ClusterInitInputs, after: ClusterInitInputs): void {
  if (!isHighlyAvailable(before.roster) && !after.rules.allowApiDowntime)
    throw new UserError(downtimeRefusal({ distribution: "kubeadm" }));
  const staying = new Set(nodesIn(after.roster).map(({ node }) => node));
  const leaving = nodesIn(before.roster).filter(({ node }) => !staying.has(node));
  if (leaving.length > 0)
    throw new UserError(
      `Nodes leave last, and the new CAs would shut out ${leaving.map(({ node }) => node).join(" and ")} before the drain. Remove nodes in one \`pulumi up\`, and replace the CAs in the next.`,
    );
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
    if (state === undefined) return NO_PLAN;
    const controlPlanes = Object.keys(inputs.cluster.controlPlanes);
    if (!mayRotate(state, inputs)) return needsRenewal(state, inputs) ? planRenewal(controlPlanes) : NO_PLAN;
    const isRaised = raisesAuthorities(state, inputs);
    if (isRaised) refuseUnsafeRotation(state, inputs);
    const joined = controlPlanes.filter((name) => Object.hasOwn(state.cluster.controlPlanes, name));
    return planRotation(joined, isRaised);
  },

  compared: ({ cluster, spec, authoritiesEdit }) => ({
    ...comparedAccess(cluster),
    authorityRevision: spec.authorityRevision,
    authoritiesEdit,
  }),
  isDue: needsRenewal,
  id: ({ spec }) => spec.name,

  async create(inputs) {
    await bootstrap(inputs.cluster, inputs, inputs.taints);
    return credentialsOf(ClusterLink.to(inputs.cluster));
  },

  async update(before, after, _id, plan) {
    const { kubeconfig, certificatesExpire } = before;
    const rotates = mayRotate(before, after);
    const renews = needsRenewal(before, after);
    if (!rotates && !renews) return { kubeconfig, certificatesExpire };
    const cluster = managedCluster(after.cluster, after, after.rules, plan);
    const revision = raisesAuthorities(before, after) ? after.spec.authorityRevision : undefined;
    const isRenewed = rotates && (await beginRotation(cluster, revision));
    if (renews && !isRenewed) await renewCertificates(cluster, after.renewBeforeDays);
    return credentialsOf(cluster.link);
  },

  async read({ cluster, spec }) {
    const link = await linkIfAnswering(cluster, spec.name);
    return link === undefined ? {} : credentialsOf(link);
  },
};
