// A running kubeadm cluster, as a stack file that adopts it.
import { cidrsIn, familyOf, isAddress } from "../../addresses";
import type { SurveyedHost } from "../../adoption/agreement";
import type { ClusterSurvey } from "../../adoption/survey";
import { isSame, orNothing, shared } from "../../adoption/trees";
import type { ConfigPath } from "../../errors";
import type { HostFacts } from "../../host-facts";
import { nodeAddresses, type Node } from "../../kubernetes-objects";
import { merge, type Tree, valueAt } from "../../objects";
import { pooled } from "../pools";
import type { Draft } from "../stack-text";
import { recordedSettings } from "./control-plane";
import { nodeDraft } from "./nodes";

export interface LiveHost extends SurveyedHost {
  node: Node;
  facts: HostFacts;
  groups: string[];
  /** As it goes in the file. */
  ssh: Tree;
}

/** One that is the system's own package is left to that. One that differs between the nodes is left to each. */
function runtimeReleases(hosts: LiveHost[]): Tree | undefined {
  const upstream = (program?: { version: string; isPackaged: boolean }): string | undefined =>
    program?.isPackaged ? undefined : program?.version;
  const common = shared(
    hosts.map(({ survey }) => ({ version: upstream(survey.containerd), runcVersion: upstream(survey.runc) })),
  );
  return Object.values(common).some(Boolean) ? common : undefined;
}

function mtuOf(hosts: LiveHost[]): number | undefined {
  const all = hosts.flatMap(({ address, facts }) =>
    facts.links.filter(({ network }) => network.has(address)).map(({ mtu }) => mtu),
  );
  return all.length === 0 ? undefined : Math.min(...all);
}

function secondAddressOf({ address, node }: LiveHost): string | undefined {
  return nodeAddresses(node).find((other) => isAddress(other) && familyOf(other) !== familyOf(address));
}

function* notesOn(cluster: ClusterSurvey, hosts: LiveHost[]): Generator<[ConfigPath, string]> {
  yield [["kubernetes"], "The nodes keep whatever this file does not name. An edit changes only its own keys."];
  const daemons = cluster.daemonSets.filter((name) =>
    /^(calico-node|cilium|kube-flannel(-ds)?|node-?local-?dns)$/.test(name),
  );
  if (daemons.length > 0)
    yield [
      ["kubernetes", "cni"],
      `These go on running as they are, and reach new nodes by themselves: ${daemons.join(", ")}.`,
    ];
  const services = hosts.flatMap(({ survey }) => survey.etcdService ?? []);
  const etcd = ["kubernetes", "kubeadm", "cluster", "etcd"];
  if (services.length > 0)
    yield [
      etcd,
      "etcd runs as a service. Before you add or remove a control plane, set kubernetes.moveEtcdToPods. It then gets `local`.",
    ];
  if (services.length > 0 && !services.some(({ caKeyFile }) => caKeyFile))
    yield [
      etcd,
      "DECIDE: no control plane has the key of etcd's CA beside its certificate. Without it etcd cannot be moved, and so not grown.",
    ];
}

export function liveDraft(name: string, cluster: ClusterSurvey, hosts: LiveHost[]): Draft {
  const {
    kubernetes: tuning,
    pools,
    hosts: placed,
  } = pooled(hosts.map((host) => nodeDraft(host, host.node, host.groups)));
  const ofHosts = {
    swap: hosts.some(({ facts }) => facts.swap.length > 0) ? "keep" : undefined,
    containerd: runtimeReleases(hosts),
  };
  const ssh = Object.fromEntries(
    Object.entries(hosts[0]?.ssh ?? {}).filter(
      ([key, value]) => key !== "host" && hosts.every((each) => isSame(each.ssh[key], value)),
    ),
  );
  const isDualStack = cidrsIn(String(valueAt(cluster.record, ["networking", "podSubnet"]))).length > 1;
  const nodes = hosts.map((each) => ({
    name: each.name,
    address: each.address,
    secondAddress: isDualStack ? secondAddressOf(each) : undefined,
    ...placed.get(each.name),
    ssh: orNothing(
      Object.fromEntries(Object.entries(each.ssh).filter(([key, value]) => value !== undefined && !(key in ssh))),
    ),
  }));
  return {
    settings: {
      name,
      kubernetes: merge({ ...recordedSettings(cluster, hosts), ...ofHosts }, tuning),
      pools,
      hosts: { mtu: mtuOf(hosts), ssh: Object.values(ssh).some(Boolean) ? ssh : undefined, nodes },
    },
    comments: [...notesOn(cluster, hosts)],
  };
}
