import { Host } from "../clients/ssh/host";
import type { ClusterSpec } from "../model/cluster-spec";
import type { KnownMachine } from "../model/machine";
import { clusterConfiguration } from "../model/render/kubeadm";
import { toYaml } from "../model/render/yaml";
import { pullImagesScript } from "../model/scripts/kubeadm";

/** Control planes join one at a time, but can all fetch their images at once. A failure is left for the join to report. */
export async function pullAhead(machine: KnownMachine, spec: ClusterSpec): Promise<void> {
  const script = pullImagesScript(toYaml(clusterConfiguration(spec)));
  await Host.of(machine)
    .run("pulling images", script, { seconds: 660 })
    .catch(() => undefined);
}
