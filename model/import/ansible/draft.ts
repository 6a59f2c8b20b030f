import { AddressRange, isAddress } from "../../addresses";
import { CONFIG_KEY } from "../../config/cluster";
import { type ConfigPath, formatPath, UserError } from "../../errors";
import { isControlPlane, type Role, runsWorkloads } from "../../machine";
import { canonical, groupBy, type Tree } from "../../objects";
import type { Draft } from "../stack-text";
import type { InventoryHost } from "./inventory";
import { type Login, loginOf, reader } from "./login";

export type ClusterKind = "kubeadm" | "k3s" | "microk8s" | "existing";

export interface ImportOptions {
  /** By group. */
  roles?: Record<string, Role>;
  kind?: ClusterKind;
}

const CONTROL = /^(kube_master|kube_control_plane|k8s_control_?planes?|servers?|masters?|control_?planes?)$/;
const WORKER = /^(kube_node|k8s_workers?|agents?|workers?|nodes?)$/;
const WITHOUT_ROLE = /^(all|ungrouped|etcd|bastion|k8s_cluster|k3s_cluster)$/;
/** Reserved for benchmarks, so never a real host's. */
const PLACEHOLDERS = AddressRange.parse("198.18.0.0/16");

const plain = (group: string): string => group.toLowerCase().replaceAll("-", "_");

function roleOfGroup(group: string, { roles = {} }: ImportOptions): Role | undefined {
  const [, chosen] = Object.entries(roles).find(([name]) => plain(name) === plain(group)) ?? [];
  return chosen ?? (CONTROL.test(plain(group)) ? "control-plane" : WORKER.test(plain(group)) ? "worker" : undefined);
}

function kindOf(hosts: InventoryHost[]): ClusterKind {
  const names = hosts.flatMap(({ groups, variables }) => [...groups, ...Object.keys(variables)]).map(plain);
  const has = (pattern: RegExp): boolean => names.some((name) => pattern.test(name));
  if (has(/^microk8s/)) return "microk8s";
  return has(/^k3s_version$/) ? "k3s" : has(/^kube_(master|control_plane|version)$/) ? "kubeadm" : "existing";
}

/** Nodes are known by their short names, as long as those differ. */
function nodeNames(hosts: InventoryHost[]): string[] {
  const valid = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^a-z\d]+/g, "-")
      .slice(0, 56)
      .replace(/^-|-$/g, "") || "node";
  const short = hosts.map(({ name }) => valid(isAddress(name) ? `node-${name}` : name.replace(/\..*/s, "")));
  const distinct = (names: string[], otherwise: (index: number) => string): string[] => {
    const uses = groupBy(names, String);
    return names.map((name, index) => (uses.get(name)?.length === 1 ? name : otherwise(index)));
  };
  const long = distinct(short, (index) => valid(hosts[index]?.name ?? ""));
  return distinct(long, (index) => `${long[index] ?? ""}-${index + 1}`);
}

class Drafting {
  readonly comments: Draft["comments"] = [];
  private readonly addresses = new Set<string>();

  decide(path: ConfigPath, text: string): void {
    this.comments.push([path, `DECIDE: ${text}`]);
  }

  /** `at` is the setting that the comments go above. */
  noteLogin(at: ConfigPath, ssh: ConfigPath, { secrets, doubts }: Omit<Login, "ssh">): void {
    for (const doubt of doubts) this.decide(at, doubt);
    for (const key of secrets)
      this.decide(
        at,
        `a password was not copied. Run: pulumi config set --secret --path '${formatPath([CONFIG_KEY, ...ssh, key])}'`,
      );
  }

  placeOf({ name, variables }: InventoryHost, path: ConfigPath): { address: string; host?: string } {
    const doubts: string[] = [];
    const read = reader(variables, doubts);
    const host = read("ansible_host", "ansible_ssh_host") ?? name;
    const known = [read("ip"), host].find(
      (each = "") => isAddress(each) && !each.startsWith("127.") && !this.addresses.has(each),
    );
    const address = known ?? PLACEHOLDERS.at(this.addresses.size + 1);
    this.addresses.add(address);
    if (known === undefined)
      doubts.push(`${address} is a placeholder. Give the address that other nodes reach ${name} on.`);
    for (const doubt of doubts) this.decide(path, doubt);
    return { address, host: host === address ? undefined : host };
  }

  cluster(kind: ClusterKind, variables: Tree): Tree {
    const read = reader(variables, []);
    const given = (
      path: string[],
      value: string | undefined,
      pattern: RegExp,
      otherwise: string,
      what: string,
    ): string => {
      if (!pattern.test(value ?? "")) this.decide(path, `${what}${value ? ` The inventory has ${value}.` : ""}`);
      return pattern.test(value ?? "") ? (value ?? "") : otherwise;
    };
    const version = "the version. For a running cluster, give the one that it has.";
    if (kind === "existing") {
      this.decide(["existing"], "the cluster's kubeconfig. It is then only patched; to build one, import with --as.");
      return { existing: { kubeconfigFile: "~/.kube/config" } };
    }
    if (kind === "k3s")
      return {
        k3s: { version: given(["k3s"], read("k3s_version"), /^v?1\.\d+\.\d+\+k3s\d+$/, "v1.34.3+k3s1", version) },
      };
    if (kind === "microk8s")
      return {
        microk8s: {
          channel: given(
            ["microk8s"],
            read("microk8s_version", "microk8s_channel"),
            /^1\.\d+\/stable$/,
            "1.34/stable",
            version,
          ),
        },
      };
    const virtualIp = given(
      ["kubernetes", "endpoint"],
      read("kube_vip_address"),
      /^[\d.]+$/,
      "198.19.0.1",
      "a free address for the API.",
    );
    const chosen = given(
      ["kubernetes", "version"],
      read("kube_version"),
      /^v?1\.(3[1-9]|[4-9]\d)\.\d+$/,
      "1.34.3",
      version,
    );
    const [podCidr, serviceCidr] = [read("kube_pods_subnet"), read("kube_service_addresses")];
    return { kubernetes: { version: chosen, endpoint: { virtualIp }, podCidr, serviceCidr } };
  }
}

export function fromInventory(everyone: InventoryHost[], options: ImportOptions = {}): Draft {
  const drafting = new Drafting();
  const rolesOf = ({ groups }: InventoryHost): Role[] => groups.flatMap((group) => roleOfGroup(group, options) ?? []);
  const jump = everyone.find(
    (host) => [host.name, ...host.groups].map(plain).includes("bastion") && rolesOf(host).length === 0,
  );
  const hosts = everyone.filter((host) => host !== jump);
  const unknown = [...new Set(hosts.flatMap(({ groups }) => groups))].filter(
    (group) => roleOfGroup(group, options) === undefined && !WITHOUT_ROLE.test(plain(group)),
  );
  const advice = "Give a group its role with --role GROUP=control-plane, worker, both or none.";
  const [first] = hosts.filter((host) => rolesOf(host).length > 0);
  if (hosts.length === 0) throw new UserError("it lists no hosts.");
  if (first === undefined)
    throw new UserError(`no group says what its hosts are: ${unknown.join(", ") || "ungrouped"}. ${advice}`);
  if (unknown.length > 0) drafting.decide([], `these groups give no role: ${unknown.join(", ")}. ${advice}`);

  const kind = options.kind ?? kindOf(hosts);
  const bastion = jump && {
    host: reader(jump.variables, [])("ansible_host", "ansible_ssh_host") ?? jump.name,
    ...Object.fromEntries(Object.entries(loginOf(jump.variables).ssh).filter(([key]) => key !== "bastion")),
  };
  const logins = hosts
    .map(({ variables }) => loginOf(variables))
    .map((login) => ({ ...login, ssh: { ...login.ssh, bastion: login.ssh.bastion ?? bastion } }));
  const common = <Item>(itemsOf: (login: Login) => Item[]): Item[] =>
    itemsOf(logins[0] as Login).filter((item) =>
      logins.every((login) => itemsOf(login).map(canonical).includes(canonical(item))),
    );
  const shared = Object.fromEntries(
    common(({ ssh }) => Object.entries(ssh).filter(([, value]) => value !== undefined)),
  );
  const [secrets, doubts] = [common((login) => login.secrets), common((login) => login.doubts)];
  drafting.noteLogin(["hosts"], ["hosts", "ssh"], { secrets, doubts });
  if (jump)
    drafting.noteLogin(["hosts"], ["hosts", "ssh", "bastion"], {
      secrets: loginOf(jump.variables).secrets.filter((key) => key === "password"),
      doubts: [],
    });

  const names = nodeNames(hosts);
  const nodes = hosts.map((host, index) => {
    const [path, login, roles] = [["hosts", "nodes", index], logins[index] as Login, rolesOf(host)];
    // k3s and MicroK8s run workloads on their control planes.
    const works = roles.some(runsWorkloads) || kind === "k3s" || kind === "microk8s";
    const role = roles.some(isControlPlane)
      ? works
        ? "both"
        : "control-plane"
      : roles.some(runsWorkloads)
        ? "worker"
        : "none";
    if (roles.length === 0)
      drafting.decide(path, `its groups (${host.groups.join(", ")}) give no role, so it is no node.`);
    drafting.noteLogin(path, [...path, "ssh"], {
      secrets: login.secrets.filter((each) => !secrets.includes(each)),
      doubts: login.doubts.filter((each) => !doubts.includes(each)),
    });
    const { address, host: reachedAt } = drafting.placeOf(host, path);
    const own = Object.entries({ host: reachedAt, ...login.ssh }).filter(
      ([key, value]) => value !== undefined && !(key in shared),
    );
    return { name: names[index], address, role, ssh: own.length > 0 ? Object.fromEntries(own) : undefined };
  });
  const ssh = Object.keys(shared).length > 0 ? shared : undefined;
  return {
    settings: { name: "imported", ...drafting.cluster(kind, first.variables), hosts: { ssh, nodes } },
    comments: drafting.comments,
  };
}
