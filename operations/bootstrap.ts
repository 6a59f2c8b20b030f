import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { report, step } from "../clients/progress";
import { Host } from "../clients/ssh/host";
import type { ClusterSpec } from "../model/cluster-spec";
import type { Taint } from "../model/config/fields";
import { UserError } from "../model/errors";
import type { ClusterAccess } from "../model/machine";
import { initConfig, patchFiles } from "../model/render/kubeadm";
import { kubeadmScript } from "../model/scripts/kubeadm";
import { forAll } from "./concurrency";
import { hasLeftovers, nodeState, resetNode } from "./node-state";

/** Runs `kubeadm init` on one control plane, unless any has a cluster already. Returns the admin's kubeconfig. */
export async function bootstrap(
  cluster: ClusterAccess,
  spec: ClusterSpec,
  taints: Record<string, Taint[]>,
): Promise<string> {
  // Every one must answer: a silent one could be holding the cluster.
  const found = await forAll(Object.values(cluster.controlPlanes), async (machine) => ({
    machine,
    state: await nodeState(machine),
  }));
  const founded = found.find(({ state }) => state.membership?.stage === "joined");
  const [first] = found;
  if (first === undefined) throw new UserError("There is no control plane.");

  if (founded !== undefined) {
    report(founded.machine.name, "has the cluster already; adopting it");
  } else {
    const { machine, state } = first;
    const { name, address } = machine;
    if (hasLeftovers(state)) await resetNode(machine, cluster.id);
    const config = initConfig(spec, { name, address, controlPlane: true, taints: taints[name] ?? [] });
    const script = kubeadmScript({
      action: "init",
      member: { node: name, cluster: cluster.id },
      config,
      patches: patchFiles(spec),
    });
    await step(name, "running kubeadm init", () => Host.of(machine).run("kubeadm init", script, { seconds: 3600 }));
  }
  return (await ClusterLink.to(cluster).server()).kubeconfig;
}
