import { forwardingCommand, type SshAccess, type SshLogin } from "../machine";
import { quote } from "../scripts/shell";

/** A node as the outputs show it: with its verified host keys, and without secrets. */
export interface ListedNode {
  name: string;
  address: string;
  ssh: SshAccess;
}

type Option = [name: string, value: string];

const bareKey = (key: string): string => key.split(/ +/).slice(0, 2).join(" ");

const quoted = (path: string): string => `"${path.replaceAll("\\", "\\\\").replaceAll("%", "%%")}"`;

export function identityOptions({ privateKeyFile, agentSocket }: SshLogin): Option[] {
  const options: Option[] = [];
  if (privateKeyFile !== undefined) options.push(["IdentityFile", quoted(privateKeyFile)], ["IdentitiesOnly", "yes"]);
  if (agentSocket !== undefined) options.push(["IdentityAgent", quoted(agentSocket)]);
  return options;
}

/** Pins the host key with no second file. KnownHostsCommand needs OpenSSH 8.5. */
export function hostKeyOptions(alias: string, { hostKey }: SshLogin): Option[] {
  if (hostKey === undefined) return [];
  return [
    ["HostKeyAlias", alias],
    ["KnownHostsCommand", `/usr/bin/env echo ${alias} ${bareKey(hostKey)}`],
    ["UserKnownHostsFile", "/dev/null"],
    ["StrictHostKeyChecking", "yes"],
  ];
}

export function jumpOptions({ host, port = 22, jumpCommand }: SshAccess): Option[] {
  if (jumpCommand === undefined) return [];
  return [
    ["ProxyCommand", forwardingCommand(jumpCommand, `${host}:${port}`).map(quote).join(" ").replaceAll("%", "%%")],
  ];
}

function block(alias: string, login: SshLogin, more: Option[] = []): string {
  const options: Option[] = [
    ["HostName", login.host],
    ["Port", `${login.port ?? 22}`],
    ["User", login.user ?? "root"],
    ...identityOptions(login),
    ...hostKeyOptions(alias, login),
    ...more,
  ];
  return [`Host ${alias}`, ...options.map(([name, value]) => `  ${name} ${value}`), ""].join("\n");
}

/** For `ssh -F FILE NODE`. */
export function sshConfig(nodes: ListedNode[]): string {
  // Keyed by their settings. A node's name has no underscore, so an alias never clashes with one.
  const bastions = new Map<string, { alias: string; login: SshLogin }>();
  const blocks = nodes.map(({ name, ssh }) => {
    if (ssh.bastion === undefined) return block(name, ssh, jumpOptions(ssh));
    const key = block("", ssh.bastion);
    const bastion = bastions.get(key) ?? { alias: `bastion_${bastions.size + 1}`, login: ssh.bastion };
    bastions.set(key, bastion);
    return block(name, ssh, [["ProxyJump", bastion.alias]]);
  });
  return [...blocks, ...[...bastions.values()].map(({ alias, login }) => block(alias, login))].join("\n");
}
