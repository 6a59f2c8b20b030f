import { isControlPlane, type Role, runsWorkloads, type SshLogin } from "../machine";
import { quote } from "../scripts/shell";
import { hostKeyOptions, identityOptions, jumpOptions, type ListedNode } from "./ssh-config";

export interface InventoryNode extends ListedNode {
  role: Role;
}

const flags = (options: [string, string][]): string[] =>
  options.flatMap(([name, value]) => ["-o", quote(`${name}=${value}`)]);

function proxyCommand(bastion: SshLogin): [string, string] {
  const options = flags([...identityOptions(bastion), ...hostKeyOptions("bastion", bastion)]);
  const login = ["-p", bastion.port ?? 22, "-l", bastion.user ?? "root", bastion.host];
  return ["ProxyCommand", `ssh ${options.join(" ").replaceAll("%", "%%")} -W '[%h]:%p' ${login.join(" ")}`];
}

/** Ansible splits a line as a shell does, then expands Jinja in each value. */
function variable(name: string, value: string | number): string {
  const raw = `{% raw %}${`${value}`.replaceAll("endraw", "end{% endraw %}{% raw %}raw")}{% endraw %}`;
  const text = /\{[{%#]/.test(`${value}`) ? raw : `${value}`;
  return `${name}=${/^[\w./:@~-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`}`;
}

function hostLine({ name, address, ssh, route }: InventoryNode): string {
  const {
    host,
    port = route?.port ?? 22,
    user = route?.user ?? "root",
    privateKeyFile,
    agentSocket,
    bastion,
    configFile,
  } = ssh;
  const options = [
    ...identityOptions({ host, agentSocket }),
    ...hostKeyOptions(name, ssh),
    ...(bastion ? [proxyCommand(bastion)] : jumpOptions(ssh)),
  ];
  const variables = {
    ansible_host: host,
    ansible_port: port,
    ansible_user: user,
    ip: address,
    ansible_ssh_private_key_file: privateKeyFile,
    ansible_ssh_common_args:
      [...(configFile ? ["-F", quote(configFile)] : []), ...flags(options)].join(" ") || undefined,
  };
  const assignments = Object.entries(variables).flatMap(([key, value]) =>
    value === undefined ? [] : [variable(key, value)],
  );
  return [name, ...assignments].join(" ");
}

/** An INI inventory with Kubespray's groups. It holds no password and no private key. */
export function ansibleInventory(nodes: InventoryNode[]): string {
  const names = (has: (role: Role) => boolean): string[] =>
    nodes.filter(({ role }) => has(role)).map(({ name }) => name);
  const etcdHosts = names((role) => role === "etcd");
  const groups = {
    all: nodes.map(hostLine),
    kube_control_plane: names(isControlPlane),
    etcd: etcdHosts.length > 0 ? etcdHosts : names(isControlPlane),
    kube_node: names(runsWorkloads),
    "k8s_cluster:children": ["kube_control_plane", "kube_node"],
  };
  return Object.entries(groups)
    .map(([group, lines]) => [`[${group}]`, ...lines, ""].join("\n"))
    .join("\n");
}
