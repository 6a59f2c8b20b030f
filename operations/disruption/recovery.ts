import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report } from "../../clients/progress";
import { isControlPlaneNode, isReady } from "../../model/kubernetes-objects";
import { whyEtcdIsUnhealthy } from "../datastore/etcd-members";
import { type Census, endOutage } from "./outages";

/**
 * Ends the outages that an unfinished run has left, of the chosen nodes that work, and takes them out of the census.
 * The caller holds the Lease, so that run is over. Unfinished work is not lost: each procedure keeps its own progress.
 */
export async function liftAbandoned(
  link: ClusterLink,
  { nodes, outages }: Census,
  isChosen: (name: string) => boolean,
): Promise<void> {
  for (const node of nodes) {
    const { name } = node.metadata;
    const outage = outages.get(name);
    if (outage === undefined || outage.isHeld || !isChosen(name) || (outage.wasReady && !isReady(node))) continue;
    if (isControlPlaneNode(node) && (await whyEtcdIsUnhealthy(link)) !== undefined) continue;
    await endOutage(link.api, name);
    outages.delete(name);
    report(name, "is back in service, after a run that did not finish");
  }
}
