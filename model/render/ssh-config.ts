import { hostAndPort } from "../addresses";
import { forwardingCommand, type Route, type SshAccess, type SshLogin } from "../machine";
import { quote } from "../scripts/shell";

/** A node as the outputs show it: with its verified host keys, and without secrets. */
export interface ListedNode {
  name: string;
  address: string;
  ssh: SshAccess;
  route?: Route;
}

export type Option = [name: string, value: string];

const bareKey = (key: string): string => key.split(/ +/).slice(0, 2).join(" ");

export const quotedPath = (path: string): string => `"${path.replaceAll("\\", "\\\\").replaceAll("%", "%%")}"`;

export function identityOptions({ privateKeyFile, agentSocket }: SshLogin): Option[] {
  const options: Option[] = [];
  if (privateKeyFile !== undefined)
    options.push(["IdentityFile", quotedPath(privateKeyFile)], ["IdentitiesOnly", "yes"]);
  if (agentSocket !== undefined) options.push(["IdentityAgent", quotedPath(agentSocket)]);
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
    [
      "ProxyCommand",
      forwardingCommand(jumpCommand, hostAndPort(host, port)).map(quote).join(" ").replaceAll("%", "%%"),
    ],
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

function routedBlock({ name, ssh }: ListedNode, route: Route, jump: Option[]): string {
  const { hostName: host, port, user, identityFiles } = route;
  const proxies = Object.entries({ ProxyJump: route.proxyJump, ProxyCommand: route.proxyCommand });
  return block(name, { ...ssh, host, port, user }, [
    ...identityFiles.map((file): Option => ["IdentityFile", quotedPath(file)]),
    ...proxies.filter((option): option is Option => option[1] !== undefined),
    ...jump,
  ]);
}

/** For `ssh -F FILE NODE`. */
export function sshConfig(nodes: ListedNode[]): string {
  // Keyed by their settings. A node's name has no underscore, so an alias never clashes with one.
  const bastions = new Map<string, { alias: string; login: SshLogin }>();
  const blocks = nodes.map((node) => {
    const { name, ssh, route } = node;
    const blockWith = (jump: Option[]): string => (route ? routedBlock(node, route, jump) : block(name, ssh, jump));
    if (ssh.bastion === undefined) return blockWith(jumpOptions(ssh));
    const key = block("", ssh.bastion);
    const bastion = bastions.get(key) ?? { alias: `bastion_${bastions.size + 1}`, login: ssh.bastion };
    bastions.set(key, bastion);
    return blockWith([["ProxyJump", bastion.alias]]);
  });
  const jumpHosts = [...bastions.values()].map(({ alias, login }) => block(alias, login));
  // A jump host may be an alias of the user's own.
  const ownFiles = new Set(nodes.filter(({ route }) => route).map(({ ssh }) => ssh.configFile ?? "~/.ssh/config"));
  const includes = [...ownFiles].map((file) => `Match all\n  Include ${quotedPath(file)}\n`);
  return [...blocks, ...jumpHosts, ...includes].join("\n");
}
