import { type ClusterSpec, refusedSpecChanges } from "../model/cluster-spec";
import type { Taint } from "../model/config/fields";
import { mapValues } from "../model/objects";
import { bootstrap } from "../operations/bootstrap";
import { linkIfAnswering } from "../operations/observe";
import { type ClusterHandle, declare } from "../operations/service";
import { type Provider, withoutTrust } from "./provider";

export interface ClusterInitInputs {
  cluster: ClusterHandle;
  spec: ClusterSpec;
  /** By control plane, for whichever one is first. */
  taints: Record<string, Taint[]>;
}

export function lastControlPlanes(before: ClusterHandle, after: ClusterHandle): string[] {
  const old = Object.keys(before.controlPlanes);
  if (old.some((name) => Object.hasOwn(after.controlPlanes, name))) return [];
  return [`This would remove every control plane (${old.join(", ")}). Add the new ones, run \`pulumi up\`, then remove the old.`];
}

/** `kubeadm init`. It belongs to the cluster and to no node, so the first control plane can leave like any other. */
export const clusterInit: Provider<ClusterInitInputs, { kubeconfig: string }> = {
  declared: ({ cluster }) => declare(cluster),

  refusals: (before, after) => [...refusedSpecChanges(before.spec, after.spec), ...lastControlPlanes(before.cluster, after.cluster)],

  compared: ({ cluster, spec }) => ({
    ...cluster,
    controlPlanes: mapValues(cluster.controlPlanes, withoutTrust),
    spec,
  }),
  id: ({ spec }) => spec.name,
  create: async ({ cluster, spec, taints }) => ({ kubeconfig: await bootstrap(cluster, spec, taints) }),
  update: ({ kubeconfig }) => Promise.resolve({ kubeconfig }),

  async read({ cluster, spec }) {
    const link = await linkIfAnswering(cluster, spec.name);
    return link === undefined ? {} : { kubeconfig: (await link.server()).kubeconfig };
  },
};
