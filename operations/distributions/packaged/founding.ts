import { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { report, step } from "../../../clients/progress";
import type { DisruptionRules } from "../../../model/config/kubernetes";
import { authorityOf, type DistributionSpec } from "../../../model/distributions/spec";
import { UserError } from "../../../model/errors";
import type { ClusterAccess } from "../../../model/machine";
import { forAll } from "../../concurrency";
import { k3s } from "./k3s";
import { microk8s } from "./microk8s";
import { installationOn, withLog } from "./packaging";

export interface Founding {
  cluster: ClusterAccess;
  spec: DistributionSpec;
  rules: DisruptionRules;
}

/** Adopts the cluster that the control planes have, or founds one. */
export async function establish({
  cluster,
  spec,
  rules,
}: Founding): Promise<{ authority: string; kubeconfig: string }> {
  const packaging = { k3s, microk8s }[spec.distribution];
  // Every one must answer: a silent one could be holding the cluster.
  const hosts = await forAll(Object.values(cluster.controlPlanes), async (machine) => ({
    machine,
    found: await installationOn(machine, packaging),
  }));
  const installed = hosts.filter(({ found }) => found.version !== undefined && found.controlPlane);
  const holders = installed.filter(({ found }) => !packaging.isBlank(found));
  if (new Set(holders.map(({ found }) => found.authority)).size > 1)
    throw new UserError(
      `${holders.map(({ machine }) => machine.name).join(", ")} are not all in one cluster. Nothing was changed.`,
    );

  const first = holders[0] ?? installed[0] ?? hosts[0];
  if (first === undefined) throw new UserError("There is no control plane.");
  const { machine, found } = first;
  const target = { machine, controlPlane: true, clusterId: cluster.id, spec, rules };
  if (installed.includes(first)) report(machine.name, "has the cluster already; adopting it");
  else if (found.version !== undefined && found.membership === undefined)
    throw new UserError(`${machine.name}: it is a worker of some cluster. List that cluster's control planes.`);
  else await step(machine.name, `installing ${packaging.title} ${spec.version}`, () => packaging.bootstrap(target));

  const through = Object.fromEntries([first, ...holders].map((each) => [each.machine.name, each.machine]));
  const link = ClusterLink.to({ ...cluster, controlPlanes: through });
  const { caCertificate, kubeconfig } = await withLog(machine, packaging, () => link.server(rules.timeoutSeconds));
  return { authority: authorityOf(caCertificate), kubeconfig };
}
