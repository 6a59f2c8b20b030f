import { AddressRange, isAddress } from "../../addresses";
import { CONFIG_KEY } from "../../config/cluster";
import { type ConfigPath, formatPath, UserError } from "../../errors";
import type { Role } from "../../machine";
import { canonical } from "../../objects";
import type { Draft } from "../stack-text";
import { type ClusterKind, clusterSettings, kindOf } from "./cluster";
import { combinedRole, needsNoRole, plain, roleOfGroup } from "./groups";
import type { InventoryHost } from "./inventory";
import { type Login, loginOf, reader } from "./login";
import { nodeNames } from "./node-names";

export interface ImportOptions {
  /** By group. */
  roles?: Record<string, Role>;
  kind?: ClusterKind;
}

/** Reserved for benchmarks, so never a real host's. */
const PLACEHOLDERS = AddressRange.parse("198.18.0.0/16");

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
}

export function fromInventory(everyone: InventoryHost[], options: ImportOptions = {}): Draft {
  const drafting = new Drafting();
  const rolesOf = ({ groups }: InventoryHost): Role[] =>
    groups.flatMap((group) => roleOfGroup(group, options.roles) ?? []);
  const jump = everyone.find(
    (host) => [host.name, ...host.groups].map(plain).includes("bastion") && rolesOf(host).length === 0,
  );
  const hosts = everyone.filter((host) => host !== jump);
  const unknown = [...new Set(hosts.flatMap(({ groups }) => groups))].filter(
    (group) => roleOfGroup(group, options.roles) === undefined && !needsNoRole(group),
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
    const role = combinedRole(roles, kind === "k3s" || kind === "microk8s");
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
  const cluster = clusterSettings(kind, first.variables, (path, text) => drafting.decide(path, text));
  return {
    settings: { name: "imported", ...cluster, hosts: { ssh, nodes } },
    comments: drafting.comments,
  };
}
