import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { isOutOfReach } from "../../clients/ssh/errors";
import { DEFAULT_RULES } from "../../model/config/kubernetes";
import { findMember } from "../../model/etcd";
import { isControlPlaneNode } from "../../model/kubernetes-objects";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { nodeOf } from "../../model/node-match";
import { datastoreOf } from "../datastore";
import type { KnownNode } from "../disruption/disruption";
import { Disruptor } from "../disruption/disruptor";
import { endOutage, takeCensus } from "../disruption/outages";
import { distributionOf } from "../distributions";
import { identify } from "./identify";

/** Brings back those of these machines' nodes that an unfinished run has left out. It takes no node out. */
export async function recoverNodes(cluster: ClusterAccess, machines: Record<string, KnownMachine>): Promise<void> {
  const link = ClusterLink.to(cluster);
  const { identified } = await identify(link.api, Object.values(machines), { skipsStrangers: true });
  await new Disruptor(link, DEFAULT_RULES).recover(identified.map(({ name }) => name));
}

/** A control plane loses its place in etcd before its host is reset. */
async function isStillMember(link: ClusterLink, { name, machine, controlPlane }: KnownNode): Promise<boolean> {
  if (!(await distributionOf(link.access).inspect(link, machine)).isMember) return false;
  const members = controlPlane ? await datastoreOf(link).members() : [];
  return members.length === 0 || findMember(members, { name, address: machine.address }) !== undefined;
}

/**
 * A removal that was killed and then taken back has left its node out. That would hold up every roll, since a roll comes
 * before the host joins again. So the node is put back in service if it is whole, and otherwise its removal is finished.
 */
export async function settleRemovals(link: ClusterLink, machines: KnownMachine[]): Promise<void> {
  const { outages, nodes } = await takeCensus(link.api);
  for (const machine of outages.size > 0 ? machines : []) {
    const object = nodeOf(machine, nodes);
    if (object === undefined || outages.get(object.metadata.name)?.loss !== "membership") continue;
    const node = { name: object.metadata.name, machine, controlPlane: isControlPlaneNode(object) };
    try {
      if (!(await isStillMember(link, node))) await distributionOf(link.access).depart(link, node, true);
      await endOutage(link.api, node.name);
    } catch (error) {
      if (!isOutOfReach(error)) throw error;
    }
  }
}
