import type { Role } from "../../machine";
import { merge, type Tree } from "../../objects";
import { pooled } from "../pools";
import type { Decide } from "../stack-text";
import { plain } from "./groups";
import type { InventoryHost } from "./inventory";
import { isHarmlessInK3s, k3sSettings } from "./k3s";
import { isHarmlessInKubespray, kubesprayNode, kubespraySettings } from "./kubespray";
import { Variables } from "./variables";

export type ClusterKind = "kubeadm" | "k3s" | "microk8s" | "existing";

export function kindOf(hosts: InventoryHost[]): ClusterKind {
  const names = hosts.flatMap(({ groups, variables }) => [...groups, ...Object.keys(variables)]).map(plain);
  const has = (pattern: RegExp): boolean => names.some((name) => pattern.test(name));
  if (has(/^microk8s/)) return "microk8s";
  if (has(/^k3s_version$/)) return "k3s";
  return has(/^kube_(master|control_plane|version)$/) ? "kubeadm" : "existing";
}

export interface Member {
  /** As a node. */
  name: string;
  role: Role;
  host: InventoryHost;
}

type Read = Member & { variables: Variables };

/** With what each of `hosts.nodes` gets beside its address, by name. */
export interface ClusterDraft {
  settings: Tree;
  hosts?: Map<string, Tree>;
}

function kubeadmDraft(members: Read[], decide: Decide): ClusterDraft {
  const [first] = [...members.filter(({ role }) => role !== "worker"), ...members] as [Read];
  const settings = kubespraySettings(first.variables, members.length, decide);
  const nodes = members.map(({ name, role, host, variables }) => ({
    name,
    role,
    groups: host.groups,
    ...kubesprayNode(variables),
  }));
  const { kubernetes, pools, hosts } = pooled(nodes);
  return { settings: merge(settings, { kubernetes, pools }), hosts };
}

function microk8sSettings({ variables }: Read, decide: Decide): Tree {
  const channel = variables.text("microk8s_version", "microk8s_channel");
  if (/^1\.\d+\/stable$/.test(channel ?? "")) return { microk8s: { channel } };
  decide(
    ["microk8s"],
    `the channel. For a running cluster, give the one that it has.${channel ? ` The inventory has ${channel}.` : ""}`,
  );
  return { microk8s: { channel: "1.36/stable" } };
}

/** The cluster's settings are read from one host. Another has lost a variable only if its value differs from that one's. */
function lostVariables(kind: ClusterKind, members: Read[]): string[] {
  const left = members.map(({ variables }) =>
    variables.leftOver((name, value) =>
      kind === "kubeadm" ? isHarmlessInKubespray(variables, name, value) : isHarmlessInK3s(name, value),
    ),
  );
  const carried = new Set(
    members.flatMap(({ host }, index) =>
      Object.entries(host.variables)
        .filter(([name]) => !left[index]?.includes(name))
        .map((entry) => JSON.stringify(entry)),
    ),
  );
  const lost = members.flatMap(
    ({ host }, index) =>
      left[index]?.filter((name) => !carried.has(JSON.stringify([name, host.variables[name]]))) ?? [],
  );
  return [...new Set(lost)].sort();
}

/** The settings of the cluster itself. `decide` is told of each that the variables leave open, and of each that is lost. */
export function clusterDraft(kind: ClusterKind, nodes: Member[], decide: Decide): ClusterDraft {
  if (kind === "existing") {
    decide(["existing"], "the cluster's kubeconfig. It is then only patched; to build one, import with --as.");
    return { settings: { existing: { kubeconfigFile: "~/.kube/config" } } };
  }
  const members = nodes.map((node) => ({ ...node, variables: new Variables(node.host.variables) }));
  for (const { variables } of members) variables.flag("k3s_master_taint");
  const draft =
    kind === "kubeadm"
      ? kubeadmDraft(members, decide)
      : { settings: kind === "k3s" ? k3sSettings(members, decide) : microk8sSettings(members[0] as Read, decide) };
  const lost = lostVariables(kind, members);
  if (lost.length > 0) decide([], `these variables are set, and were not carried over: ${lost.join(", ")}.`);
  return draft;
}
