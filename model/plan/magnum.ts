// What an edit costs the nodes of a Magnum cluster, judged by the servers that the last run or refresh saw.
import type { NodeGroupConfig } from "../config/magnum";
import { UserError } from "../errors";
import { type Driver, driverOf, whyDriverCannot } from "../magnum/drivers";
import { type GroupServer, inEffect, isNamed, planResize } from "../magnum/node-group";
import type { Plan, Step } from "./plan";

export interface PlannedGroup {
  /** In Magnum. */
  name: string;
  wanted: NodeGroupConfig;
}

export interface StoredGroup extends PlannedGroup {
  facts: { count: number; suspended: boolean; servers: GroupServer[]; stackId: string; driver?: Driver };
}

/** A group as its cluster lists it, so that a preview can say what its deletion costs. */
export interface ListedGroup {
  /** In the stack file. A rebuild keeps it. */
  key: string;
  autoscaled: boolean;
  servers: string[];
}

const REMOVED = "its server is deleted";
const SUSPENDED = "its server is suspended";

/** In a step, for the servers that only the cloud can name. */
const anyServerOf = (group: string): string => `any server of ${group}`;

function settingOf({ name, wanted }: PlannedGroup, key: string): string {
  const written = wanted.rebuild === 0 ? name : name.replace(/-r\d+$/, "");
  return `nodeGroups.${written}.${key}`;
}

function removal(node: string, why: string, certain: boolean): Step {
  return { node, controlPlane: false, stage: "removals", loss: "membership", effect: REMOVED, why: [why], certain };
}

function suspension(node: string, why: string, certain: boolean): Step {
  return { node, controlPlane: false, stage: "machines", loss: "pods", effect: SUSPENDED, why: [why], certain };
}

/** `mayExist` is for one that is adopted, and so may have more servers than it is to keep. */
export function planNewGroup(group: PlannedGroup, mayExist: boolean): Plan {
  const { name } = group;
  const wanted = inEffect(group.wanted);
  const steps: Step[] = [];
  const shrinks = !wanted.autoscaled || wanted.max !== undefined || wanted.remove.length > 0;
  if (mayExist && shrinks) steps.push(removal(anyServerOf(name), settingOf(group, "count"), false));
  if (wanted.suspended) steps.push(suspension(anyServerOf(name), settingOf(group, "suspended"), false));
  return { steps };
}

export function planGroup({ facts, wanted: before }: StoredGroup, group: PlannedGroup): Plan {
  const { name } = group;
  const wanted = inEffect(group.wanted);
  const asked = wanted.remove.filter((entry) => !before.remove.includes(entry));
  const refusal = facts.driver && whyDriverCannot(facts.driver, wanted, asked.length > 0);
  if (refusal) throw new UserError(`${name}: ${refusal}`);
  const strangers = asked.filter((entry) => !facts.servers.some((server) => isNamed(server, entry)));
  const found = { name, node_count: facts.count };
  const { count, leaving } = planResize(found, facts.servers, wanted, [...before.remove, ...strangers]);

  const ownSize = wanted.autoscaled ? "max" : "count";
  const sizeSetting = settingOf(group, wanted === group.wanted ? ownSize : "suspended");
  const cloudChooses =
    (facts.driver ?? driverOf({ stack_id: facts.stackId })) === "capi-helm" && count > 0 && leaving.length > 0;
  const steps = (cloudChooses ? facts.servers : leaving).map((server) =>
    asked.some((entry) => isNamed(server, entry))
      ? removal(server.name, settingOf(group, "remove"), true)
      : removal(server.name, sizeSetting, !wanted.autoscaled && !cloudChooses),
  );
  steps.push(...strangers.map((entry) => removal(entry, settingOf(group, "remove"), false)));
  // An autoscaler has been free to add servers since they were last seen.
  const lowersLimit = !wanted.autoscaled || (wanted.max ?? Infinity) < (before.max ?? Infinity);
  if (before.autoscaled && lowersLimit) steps.push(removal(anyServerOf(name), sizeSetting, false));

  const resizes = count !== facts.count || steps.length > 0;
  if (wanted.suspended && (!facts.suspended || resizes)) {
    const why = settingOf(group, "suspended");
    const staying = facts.servers.filter((server) => !leaving.includes(server));
    steps.push(...staying.map((server) => suspension(server.name, why, !before.autoscaled)));
    if (before.autoscaled || count > staying.length) steps.push(suspension(anyServerOf(name), why, false));
  }
  const notes = strangers.map(
    (entry) => `${name} had no server ${entry} at the last run. Unless it has now, \`up\` will refuse.`,
  );
  if (cloudChooses) notes.push(`The cloud chooses, drains and deletes ${leaving.length} of the servers of ${name}.`);
  return { steps, notes };
}

/** Magnum does the work, on servers that this stack need not know. `driver` is unknown before the first run. */
export function planUpgrade(setting: string, driver: Driver | undefined, certain: boolean): Plan {
  const steps = [true, false].map((controlPlane): Step => ({
    node: controlPlane ? "each control plane" : "each worker",
    controlPlane,
    stage: "settings",
    loss: driver === "heat" ? "pods" : "disk",
    effect: driver === "heat" ? "Magnum upgrades it in place" : "Magnum replaces its server with an upgraded one",
    why: [setting],
    certain,
  }));
  const notes = driver === "heat" ? ["With one control plane, the API is away while that is upgraded."] : [];
  return { steps, notes, irreversible: ["Kubernetes cannot go back after an upgrade."] };
}

/** For the groups that are no longer listed. */
export function planGroupDeletions(before: Record<string, ListedGroup>, after: Record<string, ListedGroup>): Plan {
  const deleted = Object.entries(before).filter(([name]) => !Object.hasOwn(after, name));
  const steps = deleted.flatMap(([name, { key, autoscaled, servers }]) => {
    const isRebuilt = Object.values(after).some((group) => group.key === key);
    const why = isRebuilt ? `nodeGroups.${key}.rebuild` : `nodeGroups.${key} is taken out`;
    const nodes = autoscaled ? [...servers, anyServerOf(name)] : servers;
    return nodes.map((node) => removal(node, why, !autoscaled));
  });
  return { steps, irreversible: deleted.map(([name]) => `The node group ${name} will be deleted, with its servers.`) };
}

/** All of a group's servers go with it. */
export const planGroupDeletion = (name: string): Plan => ({
  steps: [removal(anyServerOf(name), "its group is deleted", true)],
});

/** The plan for these servers, once the cloud has named them. */
export function namingServers({ steps }: Plan, group: string, servers: GroupServer[]): Plan {
  const stepsOf = (server: GroupServer): Step[] =>
    steps
      .filter(({ node }) => node === anyServerOf(group) || isNamed(server, node))
      .map((step) => ({ ...step, node: server.name }));
  return { steps: servers.flatMap(stepsOf) };
}
