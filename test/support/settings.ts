import { planCluster } from "../../model/cluster-plan";
import { ConfigError, formatProblem } from "../../model/errors";
import { planLayout } from "../../model/layout/layout";
import { merge } from "../../model/objects";

export const SEEDED = { seed: 20261225, numRuns: 200 };

const kubernetes = { version: "1.34.3", endpoint: { virtualIp: "192.168.1.10" } };

export const host = (name: string, last: number, role = "worker", more = {}) => ({
  name,
  address: `192.168.1.${last}`,
  role,
  ...more,
});

export const onHosts = (changes = {}) =>
  merge({ name: "prod", kubernetes, hosts: { nodes: [host("cp1", 11, "control-plane"), host("w1", 21)] } }, changes);

export const onLibvirt = (changes = {}) =>
  merge(
    {
      name: "staging",
      kubernetes: { version: "1.34.3" },
      libvirt: { image: "./debian.qcow2", network: { cidr: "10.10.10.0/24", mtu: 1400 } },
      pools: { control: { role: "control-plane", count: 3 }, worker: { count: 7 } },
    },
    changes,
  );

export const onOpenStack = (changes = {}) => {
  const network = { cidr: "10.10.10.0/24", mtu: 1400, external: "public" };
  const openstack = { image: "debian", flavor: "medium", network, allowFrom: ["198.51.100.0/24"] };
  return merge({ ...onLibvirt(), libvirt: undefined, openstack }, changes);
};

export function problemsOf(settings: unknown) {
  try {
    planLayout(settings);
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map(formatProblem);
  }
}

export const planOf = (changes = {}, sources = {}) =>
  planCluster({ clusterName: "prod", kubernetes: { ...kubernetes, ...changes }, sources, mtu: 1400 }, [
    { name: "cp1", role: "both", path: [] },
  ]);
