import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { planCluster } from "../model/cluster-plan";
import { chooseDeployment, type Deployment } from "../model/deployment";
import { bulleted, UserError } from "../model/errors";
import { choosesEtcd } from "../model/etcd";
import type { Layout } from "../model/layout/layout";
import { isNodeRole } from "../model/machine";
import { isKubeadm, type NodeSettings } from "../model/node-settings";
import { redact } from "../model/redact";
import { type Stop, stopsOf, whyNoPath } from "../model/releases/path";
import { HOW_TO_GO_ON, upgradeObstacles } from "../operations/cluster/upgrade-checks";
import { type ClusterChoice, loadDeployments, stackFileOf } from "./deployed";
import { loadLayout } from "./stack-file";
import { table } from "./table";

/** With the sources of the last `up`: the file's may be encrypted, or be those that a bundle was made from. */
function wantedSettings({ config, nodes, endpoint }: Layout, { name, patchSource }: Deployment): NodeSettings {
  const { kubernetes, k3s, microk8s } = config;
  const sources = { ...config.sources, ...patchSource.sources, checksums: config.sources.checksums };
  if (kubernetes !== undefined) {
    const chosen = {
      ...kubernetes,
      endpoint: kubernetes.endpoint ?? (endpoint?.localProxy ? undefined : { host: endpoint?.host }),
    };
    const members = nodes.filter(({ role }) => isNodeRole(role));
    const { spec, hostSettings } = planCluster({ clusterName: name, kubernetes: chosen }, members);
    return { spec, hostSettings: { ...hostSettings, sources } };
  }
  if (k3s !== undefined) return { spec: { name, distribution: "k3s", version: k3s.version, sources } };
  if (microk8s !== undefined) return { spec: { name, distribution: "microk8s", version: microk8s.channel, sources } };
  throw new UserError("kubestead does not upgrade this stack's cluster: its file has no kubernetes, k3s or microk8s.");
}

const rowOf = ({ version, etcdFirst, withWorkers }: Stop): string[] => [
  version,
  withWorkers ? "all nodes" : "control planes",
  etcdFirst === undefined ? "-" : `etcd ${etcdFirst}, if it is older`,
];

export async function plan({ stack, cluster, json }: ClusterChoice & { json?: boolean }): Promise<void> {
  const file = await stackFileOf(stack);
  const layout = await loadLayout(file, stack);
  const deployment = chooseDeployment(await loadDeployments(stack), cluster);
  const settings = wantedSettings(layout, deployment);
  const distribution = deployment.cluster.distribution ?? "kubeadm";
  const to = settings.spec.version;
  const from = deployment.version ?? to;
  const noPath = whyNoPath(distribution, from, to);
  if (noPath !== undefined) throw new UserError(noPath);

  const stops = from === to ? [] : stopsOf(distribution, from, to, isKubeadm(settings) && choosesEtcd(settings.spec));
  const { kubernetes, k3s, microk8s } = layout.config;
  const obstacles = await upgradeObstacles(ClusterLink.to(deployment.cluster), settings, {
    from,
    stops: stops.map(({ version }) => version),
    controlPlanes: Object.values(deployment.cluster.controlPlanes),
    skipped: (kubernetes ?? k3s ?? microk8s)?.skipUpgradeChecks ?? [],
  });

  if (json) console.log(redact(JSON.stringify({ from, to, stops, obstacles }, null, 2)));
  else if (stops.length === 0) console.log(`The cluster has ${from}, as ${file} says. Raise the version there first.`);
  else {
    const verdict = obstacles.length === 0 ? ["", "The checks found nothing that would break."] : [];
    console.log(
      [`From ${from}:`, ...table([["STOP", "DRAINS", "BEFORE IT"], ...stops.map(rowOf)]), ...verdict].join("\n"),
    );
  }
  if (obstacles.length > 0) throw new UserError(`\`pulumi up\` would stop:\n${bulleted(obstacles)}\n${HOW_TO_GO_ON}`);
}
