import { setTimeout as sleep } from "node:timers/promises";
import { report, step } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import type { Taint } from "../../../model/config/fields";
import { UserError } from "../../../model/errors";
import type { ClusterAccess } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { settingsOfNode } from "../../../model/node-tuning";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import { kubeadmScript } from "../../../model/scripts/kubeadm";
import { forAll } from "../../concurrency";
import { pullAhead } from "./images";
import { hasLeftovers, nodeState, resetNode } from "./node-state";
import { firstEncryptionFile } from "./encryption";
import { prepareIfStale } from "./prepare";

/** After this, kubeadm takes over and reports a registry that is stalled. */
const HEAD_START_SECONDS = 60;

/** Runs `kubeadm init` on one control plane, unless any has a cluster already. */
export async function bootstrap(
  cluster: ClusterAccess,
  { spec, hostSettings }: KubeadmSettings,
  taints: Record<string, Taint[]>,
): Promise<void> {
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
    const { name } = machine;
    await prepareIfStale(machine, state, cluster.id, settingsOfNode(hostSettings, { name, controlPlane: true }));
    if (hasLeftovers(state)) await resetNode(machine, cluster.id);
    const pki = firstEncryptionFile(spec);
    const member = { node: name, cluster: cluster.id };
    const script = kubeadmScript({ ...kubeadmFiles(spec, machine, taints[name]), action: "init", spec, member, pki });
    await step(name, "running kubeadm init", async () => {
      // This one's images first: the others may share its network, and have time while its API server starts.
      await Promise.race([pullAhead(machine, spec, true), sleep(HEAD_START_SECONDS * 1000)]);
      for (const other of found.slice(1)) void pullAhead(other.machine, spec, true);
      await Host.of(machine).run("kubeadm init", script, { seconds: 3600 });
    });
  }
}
