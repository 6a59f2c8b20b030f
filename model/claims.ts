// A cluster's first check of its hosts runs once. If they carry this stack's marks by then, the cluster has another name in the state.
import { abridged, show } from "./errors";
import type { Membership } from "./membership";

export const RECLAIM = "KUBESTEAD_RECLAIM_CLUSTER";
const MAX_NAMES = 5;

export interface MarkedHost {
  name: string;
  disposable?: boolean;
  membership: Membership | undefined;
  /** It is a control plane of a cluster that some stack manages. An adopted k3s or MicroK8s host has no other mark. */
  isInService: boolean;
}

/** Of an id, which is PROJECT/STACK/CLUSTER. */
const clusterNameOf = (id: string): string => id.split("/").slice(2).join("/");
const stackOf = (id: string): string => id.split("/").slice(0, 2).join("/");

export const isOfSameStack = (id: string, otherId: string): boolean => stackOf(id) === stackOf(otherId);

/** Why a cluster that is new to the state may not take these hosts. `reclaimed` names the clusters whose state was lost. */
export function whyAlreadyClaimed(id: string, hosts: MarkedHost[], reclaimed = ""): string | undefined {
  const name = clusterNameOf(id);
  if (reclaimed.split(/[\s,]+/).includes(name)) return undefined;
  // A destroy leaves its marks on VMs that it is about to delete, and may have been killed before it did.
  const isRunning = hosts.some(({ isInService }) => isInService);
  const claimed = hosts.filter(({ membership, isInService, disposable }) =>
    membership === undefined ? isInService : isOfSameStack(membership.cluster, id) && (isRunning || !disposable),
  );
  if (claimed.length === 0) return undefined;

  const names = claimed.map((host) => host.name);
  const oldName = clusterNameOf(claimed.find(({ membership }) => membership)?.membership?.cluster ?? id);
  const alias =
    oldName === name
      ? 'aliases: [{ name: "ITS OLD NAME" }]'
      : `aliases: [{ name: ${show(oldName)} }] and keep clusterName: ${show(oldName)}`;
  return [
    `kubestead already manages ${abridged(names, MAX_NAMES)}, but the cluster ${show(name)} is new to this stack's state. No host was changed.`,
    `If its component was renamed or moved, Pulumi would go on to destroy the cluster under its old name. Give the component ${alias}. \`pulumi preview --json | npx kubestead report\` prints the exact alias, also for a move.`,
    `If the state was lost, run \`pulumi up\` once with ${RECLAIM}=${name}.`,
  ].join("\n");
}
