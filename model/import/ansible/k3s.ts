// The variables of k3s-ansible, and of its best-known fork, as the settings under `k3s`.
import { isSame, orNothing, shared } from "../../adoption/trees";
import { readYaml } from "../../config/yaml-file";
import { isControlPlane, type Role } from "../../machine";
import { isTree, type Tree } from "../../objects";
import type { Decide } from "../stack-text";
import { words } from "./formats";
import type { Variables } from "./variables";

/** They are secret, or kubestead gives each node its own. */
const NOT_COPIED = /token|secret|password|^datastore-endpoint$|^server$/;
/** k3s takes each of these several times. */
const LISTS = /^(disable|tls-san|node-label|node-taint|.*-arg)$/;

export const isHarmlessInK3s = (name: string, value: unknown): boolean =>
  /^(k3s_)?(agent_)?token$|^(cluster_context|user_kubectl|systemd_dir)$/.test(name) ||
  (name === "api_port" && Number(value) === 6443);

function flagsIn(text: string): Tree {
  const all = words(text);
  const flags = new Map<string, unknown>();
  for (const [index, word] of all.entries()) {
    const [, name, given] = /^--([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name === undefined) continue;
    const next = all[index + 1];
    const value = given ?? (next === undefined || next.startsWith("--") ? true : next);
    const values = name === "disable" ? String(value).split(",") : [value];
    flags.set(name, LISTS.test(name) ? [flags.get(name) ?? [], values].flat() : value);
  }
  return Object.fromEntries(flags);
}

/** Its arguments win over its file, as they do in k3s. */
function flagsOf(variables: Variables, kind: "server" | "agent"): Tree {
  const file = variables.text(`${kind}_config_yaml`);
  const { root } = file === undefined ? { root: {} } : readYaml(file);
  return { ...(isTree(root) ? root : {}), ...flagsIn(variables.text(`extra_${kind}_args`) ?? "") };
}

export function k3sSettings(hosts: { name: string; role: Role; variables: Variables }[], decide: Decide): Tree {
  const [{ variables }] = hosts as [(typeof hosts)[number]];
  const written = variables.text("k3s_version");
  const version = /^v?1\.\d+\.\d+\+k3s\d+$/.test(written ?? "") ? written : undefined;
  if (version === undefined)
    decide(
      ["k3s"],
      `the version. For a running cluster, give the one that it has.${written ? ` The inventory has ${written}.` : ""}`,
    );
  const endpoint = variables.text("api_endpoint", "apiserver_endpoint");
  if (endpoint !== undefined)
    decide(
      ["k3s", "endpoint"],
      "kubestead does not hold this address. If nothing else does, give it as virtualIp in place of endpoint.",
    );

  const dropped = new Set<string>();
  const all = hosts.map(({ name, role, variables: own }) => {
    const kind = isControlPlane(role) ? "server" : "agent";
    const flags = Object.entries(flagsOf(own, kind));
    for (const [flag] of flags.filter(([each]) => NOT_COPIED.test(each))) dropped.add(flag);
    return { name, kind, flags: Object.fromEntries(flags.filter(([flag]) => !dropped.has(flag))) };
  });
  if (dropped.size > 0)
    decide(["k3s"], `these flags were not copied: ${[...dropped].join(", ")}. kubestead keeps the token on the hosts.`);
  const common = (kind: string): Tree => shared(all.filter((each) => each.kind === kind).map(({ flags }) => flags));
  const byKind: Record<string, Tree> = { server: common("server"), agent: common("agent") };
  const own = all.flatMap(({ name, kind, flags }) => {
    const differing = Object.entries(flags).filter(([flag, value]) => !isSame(value, byKind[kind]?.[flag]));
    return differing.length === 0 ? [] : [[name, Object.fromEntries(differing)] as const];
  });
  return {
    k3s: {
      version: version ?? "v1.36.2+k3s1",
      endpoint,
      server: orNothing(byKind.server ?? {}),
      agent: orNothing(byKind.agent ?? {}),
      nodes: orNothing(Object.fromEntries(own)),
    },
  };
}
