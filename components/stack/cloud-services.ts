// Stacks whose nodes another program makes.
import * as pulumi from "@pulumi/pulumi";
import { DEFAULT_WORKERS, type MagnumConfig } from "../../model/config/magnum";
import type { OpenShiftConfig } from "../../model/config/openshift";
import { mapValues } from "../../model/objects";
import { listMachines } from "../listing";
import * as magnum from "../magnum";
import { Site } from "../openshift";
import { Cloud } from "../openstack/cloud";
import { networkOutput } from "./machines";
import type { ClusterOutputs } from "./outputs";

export function declareMagnum(id: string, name: string, config: MagnumConfig, parent: pulumi.Resource): ClusterOutputs {
  const { cloud: cloudName, region, nodeGroups, ...settings } = config;
  const cloud = new Cloud(id, { name: cloudName, region }, { parent });
  const cluster = new magnum.Cluster(
    id,
    { ...settings, cloud, name, initialWorkers: nodeGroups[DEFAULT_WORKERS]?.count },
    { parent },
  );
  const groups = pulumi.output(
    mapValues(
      nodeGroups,
      (group, key) => new magnum.NodeGroup(`${id}/${key}`, { ...group, cluster, name: key }, { parent }).summary,
    ),
  );
  const nodes = groups.apply((all) =>
    Object.values(all).flatMap(({ servers }) =>
      servers.map(({ name, address }) => ({ name, role: "worker" as const, address })),
    ),
  );
  return { ...listMachines([]), nodes, nodeGroups: groups, kubeconfig: cluster.kubeconfig, endpoint: cluster.endpoint };
}

export function declareOpenShift(
  id: string,
  name: string,
  config: OpenShiftConfig,
  parent: pulumi.Resource,
): ClusterOutputs {
  const site = new Site(id, { ...config, name, cloud: new Cloud(id, { name: config.cloud }, { parent }) }, { parent });
  const { dnsRecords, installConfig, manifests, endpoint, bastion, kubeconfig, kubeadminPassword } = site;
  return {
    ...listMachines([]),
    network: networkOutput(site.network),
    dnsRecords,
    installConfig,
    manifests,
    endpoint,
    bastion,
    kubeconfig,
    kubeadminPassword,
  };
}
