import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { reportUnchecked } from "../clients/progress";
import { HostKeyError } from "../clients/ssh/errors";
import type { DisruptionRules } from "../model/config/kubernetes";
import { canonical, mapValues } from "../model/objects";
import { planEtcdHosts } from "../model/plan/etcd-hosts";
import { NO_PLAN, type Plan } from "../model/plan/plan";
import { differs } from "../model/unknown";
import { forAll } from "../operations/concurrency";
import { Disruptor } from "../operations/disruption/disruptor";
import { isNear } from "../operations/distributions/kubeadm/certificates";
import { convergeEtcd, type EtcdOutcome } from "../operations/etcd-hosts/converge";
import { apiServersOf, bootstrapEtcd } from "../operations/etcd-hosts/bootstrap";
import { dismantleEtcd } from "../operations/etcd-hosts/release";
import type { EtcdSite } from "../operations/etcd-hosts/site";
import { etcdHostStateIfReachable } from "../operations/etcd-hosts/member";
import { type Provider, withoutTrust } from "./provider";

/** `cluster` and `hosts` are unknown at preview while a host is being checked. */
export interface EtcdInputs extends EtcdSite {
  names: string[];
  rules: DisruptionRules;
  /** The `Intent`'s serials of the last edits of `names` and of `extraFlags`. */
  membersEdit?: number;
  flagsEdit?: number;
}

function plan(state: (EtcdInputs & EtcdOutcome) | undefined, inputs: EtcdInputs): Plan {
  if (state === undefined) return NO_PLAN;
  return planEtcdHosts({
    before: state.names,
    after: inputs.names,
    changesFlags: canonical(state.extraFlags) !== canonical(inputs.extraFlags),
    isTakenBack: differs(state.flagsEdit, inputs.flagsEdit) || state.behind.some((name) => inputs.names.includes(name)),
  });
}

/** The members of etcd on hosts of their own. One resource has them all, since their order matters. */
export const etcd: Provider<EtcdInputs, EtcdOutcome> = {
  plan,
  compared: ({ cluster, hosts, settings, extraFlags, membersEdit, flagsEdit }: Partial<EtcdInputs>) => ({
    machines: mapValues({ ...cluster?.controlPlanes, ...hosts }, withoutTrust),
    settings,
    extraFlags,
    membersEdit,
    flagsEdit,
  }),
  isDue: ({ behind, certificatesExpire }, { renewBeforeDays }) =>
    behind.length > 0 || (certificatesExpire !== undefined && isNear(new Date(certificatesExpire), renewBeforeDays)),
  id: () => "etcd",

  async create(site) {
    await bootstrapEtcd(site);
    return convergeEtcd(site, { restartable: site.names });
  },

  async update(before, site, _id, { steps }) {
    const disruptor = new Disruptor(ClusterLink.to(site.cluster), site.rules);
    // The first run may have ended before there was an API to take turns through.
    const hasApi = (await apiServersOf(site.cluster)).length > 0;
    return convergeEtcd(site, {
      leaving: Object.values(before.hosts).filter(({ name }) => !site.names.includes(name)),
      restartable: steps.filter(({ loss }) => loss === "services").map(({ node }) => node),
      inTurn: hasApi ? (name, work) => disruptor.exclusively(name, work) : undefined,
    });
  },

  async read({ hosts }) {
    const drifts = await forAll(Object.values(hosts), async (machine) => {
      const state = await etcdHostStateIfReachable(machine).catch((error: unknown) => {
        if (error instanceof HostKeyError) return error;
        throw error;
      });
      if (!(state instanceof Error))
        return state.hasData && state.isRunning ? [] : [`${machine.name} runs no member of etcd`];
      reportUnchecked(machine.name, state.message);
      return [];
    });
    return { drift: drifts.flat().join(", and ") || undefined };
  },

  delete: dismantleEtcd,
};
