import { newCertificateRequest } from "../../clients/certificates";
import { Magnum } from "../../clients/openstack/magnum";
import { Session } from "../../clients/openstack/session";
import { waitFor } from "../../clients/progress";
import { asObstacle } from "../../clients/retry";
import { DEFAULT_WORKERS } from "../../model/config/magnum";
import { UserError } from "../../model/errors";
import { kubeconfigFor } from "../../model/kubeconfig";
import { FIXED_SETTINGS, inEffect, ongoingSettings } from "../../model/magnum/node-group";
import { isBusy } from "../../model/magnum/objects";
import { mapValues } from "../../model/objects";
import type { CloudSelector } from "../../model/openstack/credentials";
import { type ListedGroup, planGroup, planGroupDeletions, planNewGroup } from "../../model/plan/magnum";
import { NO_PLAN } from "../../model/plan/plan";
import { differs, isKnown } from "../../model/unknown";
import {
  changeGroup,
  deleteGroup,
  establishGroup,
  factsOf,
  type GroupFacts,
  type GroupRequest,
  viewOf,
} from "../../operations/magnum/node-group";
import type { DrainRules } from "../../operations/magnum/nodes";
import type { Provider } from "../provider";

export interface AccessInputs {
  cloud: CloudSelector;
  /** Its name or id. */
  cluster: string;
  timeoutSeconds: number;
}

export interface Access {
  clusterId: string;
  endpoint: string;
  kubeconfig: string;
}

async function issueKubeconfig({ cloud, cluster, timeoutSeconds }: AccessInputs): Promise<Access> {
  const magnum = new Magnum(await Session.of(cloud), cluster);
  const isMade = async (): Promise<string | undefined> => {
    const { status, api_address } = await magnum.cluster();
    return isBusy(status) && !api_address ? `it is ${status}` : undefined;
  };
  await waitFor(cluster, "its API's address", timeoutSeconds, () => isMade().catch(asObstacle), 5);
  const { uuid, name, api_address: server, status, status_reason } = await magnum.cluster();
  if (!server)
    throw new UserError(`${name}: the cluster has no API. It is ${status}: ${status_reason ?? "no reason given"}`);
  const { request, key } = await newCertificateRequest("CN=admin, O=system:masters");
  const user = { "client-certificate-data": btoa(await magnum.sign(uuid, request)), "client-key-data": btoa(key) };
  const trust = { server, "certificate-authority-data": btoa(await magnum.caCertificate(uuid)) };
  return { clusterId: uuid, endpoint: server, kubeconfig: kubeconfigFor(name, trust, `${name}-admin`, user) };
}

/** A Magnum cluster's id and kubeconfig. A lookup would have a new certificate signed at every preview. */
export const magnumAccess: Provider<AccessInputs, Access> = {
  compared: ({ cloud, cluster }) => ({ cloud, cluster }),
  id: () => "access",
  create: issueKubeconfig,
  update: (_before, after) => issueKubeconfig(after),

  async read({ cloud, cluster, clusterId, endpoint, kubeconfig }) {
    const magnum = new Magnum(await Session.of(cloud), cluster);
    const found = await magnum.findCluster();
    if (found?.uuid !== clusterId) return "gone";
    const isCurrent =
      found.api_address === endpoint && kubeconfig.includes(btoa(await magnum.caCertificate(clusterId)));
    return { drift: isCurrent ? undefined : "its address or CA has changed" };
  },
};

export interface RosterInputs extends DrainRules {
  clusterId: string;
  groups: Record<string, ListedGroup>;
}

/** Today's rules for the clusters that the running program has. A deleted group knows only its stored ones. */
const declared = new Map<string, DrainRules>();

/** Lists a cluster's groups, since a preview asks no provider about one that is to be deleted. */
export const magnumRoster: Provider<RosterInputs> = {
  declared: ({ clusterId, drain, allowUndrained }) => void declared.set(clusterId, { drain, allowUndrained }),
  plan: (state, { groups }) => (state ? planGroupDeletions(state.groups, groups) : NO_PLAN),
  // An autoscaler's doings are no change.
  compared: ({ groups }) => mapValues(groups, ({ autoscaled, servers }) => (autoscaled ? [] : servers)),
  id: () => "roster",
  create: () => Promise.resolve({}),
  update: () => Promise.resolve({}),
};

const ending = new Set<string>();

/** Depends on the cluster and on no group, so deleting groups by --target leaves it, and destroy does not. */
export const magnumLifetime: Provider<{ clusterId: string }> = {
  compared: ({ clusterId }) => clusterId,
  id: () => "lifetime",
  create: () => Promise.resolve({}),
  update: () => Promise.resolve({}),
  delete: ({ clusterId }) => Promise.resolve(void ending.add(clusterId)),
};

export interface NodeGroupInputs extends GroupRequest {
  /** The stack made the cluster, and so deletes it on destroy. */
  ownsCluster: boolean;
  /** Rises with each edit, also with one that is taken back. */
  serial?: number;
  /** Rises with each upgrade, which may replace its servers. */
  upgradeSerial?: number;
}

export const magnumNodeGroup: Provider<NodeGroupInputs, { facts: GroupFacts }> = {
  refusals({ name, wanted: before }, { wanted }) {
    const changed = FIXED_SETTINGS.filter((key) => differs(before[key], wanted[key]));
    const consent = "Raise the group's rebuild: a new group then comes up, and the old one is drained and deleted";
    return changed.length === 0 ? [] : [`${name}: Magnum cannot change a group's ${changed.join(" or ")}. ${consent}.`];
  },

  plan(state, inputs) {
    if (state !== undefined && !differs(state.clusterId, inputs.clusterId)) return planGroup(state, inputs);
    const hasNewCluster = inputs.ownsCluster && !isKnown(inputs.clusterId);
    return planNewGroup(inputs, !hasNewCluster && (inputs.wanted.adopt || inputs.name === DEFAULT_WORKERS));
  },

  compared: ({ cloud, clusterId, kubeconfig, drain, allowUndrained, serial, upgradeSerial, wanted }) => ({
    cloud,
    clusterId,
    kubeconfig,
    drain,
    allowUndrained: allowUndrained ?? false,
    serial,
    upgradeSerial,
    wanted: ongoingSettings(wanted),
  }),
  id: ({ name }) => name,
  create: async (inputs, _id, plan) => ({ facts: await establishGroup(inputs, plan) }),

  async update(before, after, _id, plan) {
    if (before.clusterId !== after.clusterId) return { facts: await establishGroup(after, plan) };
    return { facts: await changeGroup(after, before.wanted.remove, plan) };
  },

  async read(state) {
    const view = await viewOf(state);
    const group = await view.find();
    if (group?.uuid !== state.facts.uuid) return "gone";
    const facts = await factsOf(view, group, state.wanted);
    const { suspended } = state.wanted;
    const { count, autoscaled, min = 0, max = null } = inEffect(state.wanted);
    const isAsWanted =
      (autoscaled || facts.count === count) && facts.min === min && facts.max === max && facts.suspended === suspended;
    return { facts, drift: isAsWanted ? undefined : "its size, bounds or suspension was changed" };
  },

  delete(state) {
    const rules = declared.get(state.clusterId);
    // With its whole cluster going, there is nowhere for pods to move to.
    const endsWithCluster = state.ownsCluster && rules === undefined && ending.has(state.clusterId);
    return deleteGroup({ ...state, ...rules }, { drains: !endsWithCluster });
  },
};
