import { ClusterLink, NoApiServerError } from "../../clients/kubernetes/cluster-link";
import { reportUnchecked } from "../../clients/progress";
import { HostKeyError } from "../../clients/ssh/errors";
import type { ClusterAccess } from "../../model/machine";

/** For a refresh: undefined, which it says, when the cluster cannot be asked. */
export async function linkIfAnswering(cluster: ClusterAccess, subject: string): Promise<ClusterLink | undefined> {
  const link = ClusterLink.to(cluster);
  try {
    await link.server(0);
    return link;
  } catch (error) {
    if (!(error instanceof NoApiServerError || error instanceof HostKeyError)) throw error;
    reportUnchecked(subject, error.message);
    return undefined;
  }
}
