import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import type { ClusterAccess, KnownMachine, Trust } from "../../model/machine";
import { mapValues } from "../../model/objects";
import { identify } from "../../operations/cluster/identify";
import { recoverNodes } from "../../operations/cluster/recovery";
import { survey, type Surveyed } from "../../operations/machines/survey";
import { addressesTakenOver } from "../preflight";
import { type Provider, withoutTrust } from "../provider";
import { type SurveyAge, withAge } from "../releases";
import { type Inheriting, withInherited } from "../nodes/inherited";
import { noteHosts } from "../renames";

type SurveyInputs = Surveyed & Inheriting & SurveyAge;

/** As `Preflight`, for hosts that kubeadm does not set up. */
export const hostSurvey: Provider<SurveyInputs, { trust: Record<string, Trust> }> = {
  examine: (before, inputs) => withAge(before, withInherited(before, inputs)),
  declared: noteHosts,
  refusals: (before, after) => (after.distribution ? addressesTakenOver(before.hosts, after.hosts) : []),
  compared: ({ hosts, distribution }) => ({ hosts, distribution }),
  id: ({ owner }) => owner,
  create: async (inputs) => ({ trust: await survey(inputs) }),
  update: async (before, after) => ({ trust: await survey(after, before) }),
};

export interface ExistingInputs {
  cluster: ClusterAccess;
  machines: Record<string, KnownMachine>;
  /** The `Intent`'s. They change when `patching` is taken out of the file. */
  serials?: string;
}

async function confirm({ cluster, machines }: ExistingInputs): Promise<object> {
  await identify(ClusterLink.to(cluster).api, Object.values(machines));
  return {};
}

/** Only confirms that each host is a node of the kubeconfig's cluster. */
export const existingCluster: Provider<ExistingInputs> = {
  compared: ({ cluster, machines, serials = "" }) => ({
    cluster,
    machines: mapValues(machines, withoutTrust),
    serials,
  }),
  id: () => "existing",
  create: confirm,
  async update(before, after) {
    if (before.serials !== after.serials) await recoverNodes(after.cluster, after.machines);
    return confirm(after);
  },
};
