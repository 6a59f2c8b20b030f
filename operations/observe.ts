import { ClusterLink, NoApiServerError } from "../clients/kubernetes/cluster-link";
import { warn } from "../clients/progress";
import type { ClusterAccess } from "../model/machine";

/** For a refresh: undefined, with a warning, when the cluster cannot be asked. */
export async function linkIfAnswering(cluster: ClusterAccess, subject: string): Promise<ClusterLink | undefined> {
  const link = ClusterLink.to(cluster);
  try {
    await link.server(0);
    return link;
  } catch (error) {
    if (!(error instanceof NoApiServerError)) throw error;
    warn(subject, "is taken to be unchanged, since no control plane answers");
    return undefined;
  }
}
