import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import type { NodeMarks } from "../../model/config/fields";
import type { DisruptionRules } from "../../model/config/kubernetes";
import type { ClusterAccess } from "../../model/machine";
import type { NodeSettings } from "../../model/node-settings";
import type { Plan } from "../../model/plan/plan";
import { Disruptor } from "../disruption/disruptor";
import { distributionOf } from "../distributions";
import type { Entrant, ManagedCluster } from "../distributions/distribution";
import { liftBan } from "./ban";
import { mark } from "./mark";

/** Without a plan, no node may be taken out. */
export function managedCluster<Settings extends NodeSettings>(
  access: ClusterAccess,
  settings: Settings,
  rules: DisruptionRules,
  plan?: Plan,
): ManagedCluster<Settings> {
  const link = ClusterLink.to(access);
  return { link, settings, rules, disruptor: new Disruptor(link, rules, plan) };
}

/** Makes a machine a node that takes pods, from whatever state it is in. Returns its name in Kubernetes. */
export async function enterNode(
  cluster: ManagedCluster,
  entrant: Omit<Entrant, "taints">,
  marks: NodeMarks,
): Promise<string> {
  const { link, disruptor } = cluster;
  await liftBan(link.api, entrant.machine.name);
  const name = await distributionOf(link.access).enter(cluster, { ...entrant, taints: marks.taints });
  await mark(link.api, name, marks);
  // A removal that was cut off, and then taken back, has left it cordoned.
  await disruptor.readmit(name);
  return name;
}
