// What the user's own SSH configuration says of a host, as OpenSSH reads it.
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { lastLines, UserError } from "../../model/errors";
import { keyedLines } from "../../model/host-facts";
import type { Route, SshAccess, SshLogin } from "../../model/machine";
import { localPath } from "../local-files";
import { run } from "./programs";

/** Gives the values of an option, by its name in lower case. */
export type HostConfig = (option: string) => string[];

/** The arguments of `ssh` for what the settings say themselves, which comes before the configuration. */
export const givenArguments = ({ configFile, port }: SshLogin): string[] => [
  ...(configFile === undefined ? [] : ["-F", localPath(configFile)]),
  ...(port === undefined ? [] : ["-p", `${port}`]),
];

export async function configFor(login: SshLogin): Promise<HostConfig> {
  const user = login.user === undefined ? [] : ["-l", login.user];
  const { code, stdout, stderr } = await run(["ssh", "-G", "-T", ...givenArguments(login), ...user, "--", login.host]);
  if (code !== 0) throw new UserError(`ssh cannot read its configuration: ${lastLines(stderr, 2)}`);
  return keyedLines(stdout);
}

/** Where the settings name no user: the configuration's, then root, and then the user's own name, as `ssh` has it. */
export function usersToTry({ user }: SshLogin, config: HostConfig): string[] {
  if (user !== undefined) return [user];
  const [configured = "root"] = config("user");
  return [...new Set(configured === userInfo().username ? ["root", configured] : [configured, "root"])];
}

/** Whether known_hosts has an authority for the host. OpenSSH would take a key without its certificate for a new one. */
export async function hasAuthority({ isNewMachine }: SshAccess, config: HostConfig): Promise<boolean> {
  if (isNewMachine) return false;
  const [hostName = ""] = config("hostname");
  const [port] = config("port");
  const name = config("hostkeyalias")[0] ?? (port === "22" ? hostName : `[${hostName}]:${port}`);
  const files = ["userknownhostsfile", "globalknownhostsfile"].flatMap(config).flatMap((list) => list.split(" "));
  for (const file of files.map(localPath).filter((each) => existsSync(each)))
    if (/^@cert-authority/m.test((await run(["ssh-keygen", "-F", name, "-f", file])).stdout)) return true;
  return false;
}

/** Where a login went, if the configuration had a say in it. */
export function routeOf(access: SshAccess, config: HostConfig, user: string): Route | undefined {
  const { host, port = 22, bastion, jumpCommand } = access;
  const [hostName = host] = config("hostname");
  const [configuredPort = ""] = config("port");
  const [proxyJump, proxyCommand] = (bastion ?? jumpCommand) ? [] : [config("proxyjump")[0], config("proxycommand")[0]];
  const isAsGiven = hostName === host.toLowerCase() && configuredPort === `${port}` && user === (access.user ?? "root");
  if (isAsGiven && (proxyJump ?? proxyCommand) === undefined) return undefined;
  const identityFiles = config("identityfile").filter((file) => existsSync(localPath(file)));
  return { hostName, port: Number(configuredPort), user, proxyJump, proxyCommand, identityFiles };
}
