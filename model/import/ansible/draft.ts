import { AddressRange, isAddress } from "../../addresses";
import { CONFIG_KEY } from "../../config/cluster";
import { type ConfigPath, formatPath, UserError } from "../../errors";
import { isControlPlane, isNodeRole, type Role, type SshAccess } from "../../machine";
import { canonical } from "../../objects";
import type { Draft } from "../stack-text";
import { type ClusterKind, clusterDraft, kindOf } from "./cluster";
import { combinedRole, needsNoRole, plain, rolesOfGroups } from "./groups";
import type { InventoryHost } from "./inventory";
import { hostOf, type Login, loginOf, passwordsOf, reader } from "./login";
import { nodeNames } from "./node-names";

export interface ImportOptions {
  /** By group. */
  roles?: Record<string, Role>;
  kind?: ClusterKind;
}

/** Reserved for benchmarks, so never a real host's. */
const PLACEHOLDERS = AddressRange.parse("198.18.0.0/16");

const GIVE_ROLES = "Give a group its role with --role GROUP=control-plane, worker, both, etcd or none.";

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
    const host = hostOf({ name, variables }, doubts);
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
}

interface Listed {
  host: InventoryHost;
  roles: Role[];
  login: Login;
}

/** The hosts with their roles and logins, and the bastion apart from them. */
function listHosts(
  everyone: InventoryHost[],
  options: ImportOptions,
): { listed: Listed[]; unknownGroups: string[]; jump?: InventoryHost } {
  const groups = [...new Set(everyone.flatMap((host) => host.groups))];
  const known = rolesOfGroups(groups, options.roles);
  const rolesOf = (host: InventoryHost): Role[] => host.groups.flatMap((group) => known.get(group) ?? []);
  const jump = everyone.find(
    (host) => [host.name, ...host.groups].map(plain).includes("bastion") && rolesOf(host).length === 0,
  );
  const hosts = everyone.filter((host) => host !== jump);
  const unknownGroups = [...new Set(hosts.flatMap((host) => host.groups))].filter(
    (group) => !known.has(group) && !needsNoRole(group),
  );
  if (hosts.length === 0) throw new UserError("it lists no hosts.");
  if (!hosts.some((host) => rolesOf(host).length > 0))
    throw new UserError(`no group says what its hosts are: ${unknownGroups.join(", ") || "ungrouped"}. ${GIVE_ROLES}`);
  const { bastion: furtherJump, ...jumpLogin } = loginOf(jump?.variables ?? {}).ssh;
  const bastion = jump && { host: hostOf(jump), ...jumpLogin };
  const listed = hosts.map((host) => {
    const login = loginOf(host.variables);
    return {
      host,
      roles: rolesOf(host),
      login: { ...login, ssh: { ...login.ssh, bastion: login.ssh.bastion ?? bastion } },
    };
  });
  return { listed, unknownGroups, jump };
}

/** The hosts that the inventory takes for nodes, and how Ansible logs in to them. */
export const loginsIn = (
  everyone: InventoryHost[],
  options: ImportOptions,
): { name: string; groups: string[]; ssh: SshAccess; secrets: object }[] =>
  listHosts(everyone, options)
    .listed.filter(({ roles }) => roles.some((role) => role !== "none"))
    .map(({ host, login }) => ({
      name: host.name,
      groups: host.groups,
      ssh: { host: hostOf(host), ...login.ssh } as SshAccess,
      secrets: passwordsOf(host.variables),
    }));

/** k3s and MicroK8s run workloads on their control planes, unless those are tainted. */
function roleOf({ host, roles }: Listed, kind: ClusterKind): Role {
  const isTainted = /^(true|yes)$/i.test(reader(host.variables, [])("k3s_master_taint") ?? "");
  return combinedRole(roles, (kind === "k3s" || kind === "microk8s") && !isTainted);
}

function whyEtcdMoves(listed: Listed[]): string | undefined {
  const names = (holds: (each: Listed) => boolean): string =>
    listed
      .filter(holds)
      .map(({ host }) => host.name)
      .join(", ");
  const members = names(({ host }) => host.groups.includes("etcd"));
  const controlPlanes = names(({ roles }) => roles.some(isControlPlane));
  if (members === "" || members === controlPlanes) return undefined;
  return `the etcd group (${members}) is not the control planes (${controlPlanes}), but this file has etcd on those. For a new cluster, give hosts of its own the role etcd.`;
}

export function fromInventory(everyone: InventoryHost[], options: ImportOptions = {}): Draft {
  const drafting = new Drafting();
  const { listed, unknownGroups, jump } = listHosts(everyone, options);
  const hosts = listed.map(({ host }) => host);
  const logins = listed.map(({ login }) => login);
  if (unknownGroups.length > 0)
    drafting.decide([], `these groups give no role: ${unknownGroups.join(", ")}. ${GIVE_ROLES}`);
  const kind = options.kind ?? kindOf(hosts);
  const ofEtcd = kind === "kubeadm" ? whyEtcdMoves(listed) : undefined;
  if (ofEtcd !== undefined) drafting.decide(["hosts"], ofEtcd);

  const common = <Item>(itemsOf: (login: Login) => Item[]): Item[] =>
    itemsOf(logins[0] as Login).filter((item) =>
      logins.every((login) => itemsOf(login).map(canonical).includes(canonical(item))),
    );
  const shared = Object.fromEntries(
    common(({ ssh }) => Object.entries(ssh).filter(([, value]) => value !== undefined)),
  );
  const secrets = common((login) => login.secrets);
  const doubts = common((login) => login.doubts);
  drafting.noteLogin(["hosts"], ["hosts", "ssh"], { secrets, doubts });
  if (jump)
    drafting.noteLogin(["hosts"], ["hosts", "ssh", "bastion"], {
      secrets: loginOf(jump.variables).secrets.filter((key) => key === "password"),
      doubts: [],
    });

  const names = nodeNames(hosts);
  const members = listed.map((each, index) => ({
    name: names[index] ?? "",
    role: roleOf(each, kind),
    host: each.host,
  }));
  const clustered = members.filter(({ role }) => isNodeRole(role));
  if (clustered.length === 0) throw new UserError("none of its hosts is a node.");
  const cluster = clusterDraft(kind, clustered, (path, text) => drafting.decide(path, text));
  const nodes = members.map(({ name, role, host }, index) => {
    const path = ["hosts", "nodes", index];
    const { login, roles } = listed[index] as Listed;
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
    return {
      name,
      address,
      ...(cluster.hosts?.get(name) ?? { role }),
      ssh: own.length > 0 ? Object.fromEntries(own) : undefined,
    };
  });
  const ssh = Object.keys(shared).length > 0 ? shared : undefined;
  return {
    settings: { name: "imported", ...cluster.settings, hosts: { ssh, nodes } },
    comments: drafting.comments,
  };
}
