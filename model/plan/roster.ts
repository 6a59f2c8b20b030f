import { HIGHLY_AVAILABLE, inRollOrder, type PlannedNode } from "./plan";

/** A cluster's nodes by name, separated by spaces. Unlike its machines, these are always known at preview. */
export interface Roster {
  controlPlanes: string;
  workers: string;
  /** They are no nodes. */
  etcdHosts?: string;
}

export function rosterOf(nodes: PlannedNode[]): Roster {
  const ordered = inRollOrder(nodes);
  const names = (ofControlPlanes: boolean): string =>
    ordered
      .filter(({ controlPlane }) => controlPlane === ofControlPlanes)
      .map(({ node }) => node)
      .join(" ");
  return { controlPlanes: names(true), workers: names(false) };
}

const namesIn = (text: string): string[] => text.split(" ").filter(Boolean);

export const etcdHostsIn = ({ etcdHosts = "" }: Roster): string[] => namesIn(etcdHosts);

/** In the order of a roll. */
export const nodesIn = ({ controlPlanes, workers }: Roster): PlannedNode[] => [
  ...namesIn(controlPlanes).map((node) => ({ node, controlPlane: true })),
  ...namesIn(workers).map((node) => ({ node, controlPlane: false })),
];

export const isHighlyAvailable = (roster: Roster): boolean => namesIn(roster.controlPlanes).length >= HIGHLY_AVAILABLE;

/** For a step that restarts the node's API server, if it has one. */
export const stopsApi = ({ controlPlane }: PlannedNode, roster: Roster): true | undefined =>
  (controlPlane && !isHighlyAvailable(roster)) || undefined;
