// The key that a login offers. One that the settings give goes into an agent of this process, and never into a file.
import { existsSync } from "node:fs";
import { lastLines, UserError } from "../../model/errors";
import type { SshLogin } from "../../model/machine";
import { canonical } from "../../model/objects";
import { identityOptions, type Option, quotedPath } from "../../model/render/ssh-config";
import { localPath, readLocalFile } from "../local-files";
import { socketPath } from "../scratch";
import { run, startDaemon } from "./programs";

/** By key and passphrase. */
const agents = new Map<string, Promise<{ socket?: string; complaint: string }>>();

async function agentWith(key: string, passphrase = ""): Promise<{ socket?: string; complaint: string }> {
  const socket = socketPath();
  const agent = startDaemon(["ssh-agent", "-D", "-a", socket]);
  const failure = await agent.started;
  if (failure !== undefined) throw new UserError(`ssh-agent did not start: ${lastLines(failure, 1)}`);
  const text = `${key.trim().replaceAll("\r\n", "\n")}\n`;
  const variables = { SSH_AUTH_SOCK: socket, KUBESTEAD_SSH_PASSPHRASE: passphrase };
  const { code, stderr } = await run(["ssh-add", "-q", "-"], text, variables);
  if (code === 0) return { socket, complaint: "" };
  agent.stop();
  return { complaint: lastLines(stderr, 1).replace(/^Error loading key "[^"]*": /, "") };
}

function loaded(key: string, passphrase?: string): ReturnType<typeof agentWith> {
  const id = canonical([key, passphrase]);
  const agent = agents.get(id) ?? agentWith(key, passphrase);
  agents.set(id, agent);
  return agent;
}

/** `ssh-add` says nothing of a key that it could not unlock. */
function unusable(source: string, complaint: string, passphrase?: string): UserError {
  if (complaint !== "")
    return new UserError(`cannot use ${source}: it is no private key that OpenSSH reads (${complaint}).`);
  const advice =
    passphrase === undefined ? "Set ssh.passphrase, or add it to your agent" : "ssh.passphrase does not open it";
  return new UserError(`cannot use ${source}: it is encrypted. ${advice}.`);
}

function usersAgent({ agentSocket }: SshLogin): string | undefined {
  const socket = agentSocket && localPath(agentSocket);
  if (socket && !existsSync(socket)) throw new UserError(`there is no agent at ${socket}. Check ssh.agentSocket.`);
  return socket;
}

const onlyFrom = (socket: string): Option[] => [
  ["IdentityAgent", quotedPath(socket)],
  ["IdentitiesOnly", "no"],
  ["IdentityFile", "none"],
];

/** Without a key in the settings, OpenSSH chooses as it does for the user. */
export async function identityOf(login: SshLogin): Promise<Option[]> {
  const { host, privateKey, passphrase } = login;
  const agentSocket = usersAgent(login);
  if (privateKey !== undefined) {
    const { socket, complaint } = await loaded(privateKey, passphrase);
    if (socket === undefined) throw unusable("ssh.privateKey", complaint, passphrase);
    return onlyFrom(socket);
  }
  if (login.privateKeyFile === undefined) return identityOptions({ host, agentSocket });

  const privateKeyFile = localPath(login.privateKeyFile);
  const text = await readLocalFile(login.privateKeyFile, "ssh.privateKeyFile");
  // These only say which of the agent's keys to use.
  const fromUsersAgent = identityOptions({ host, privateKeyFile, agentSocket });
  if (/^(sk-)?(ssh|ecdsa)-/.test(text.trim())) return fromUsersAgent;
  const { socket, complaint } = await loaded(text, passphrase);
  const isLocked = socket === undefined && complaint === "" && passphrase === undefined;
  if (isLocked && (agentSocket ?? process.env.SSH_AUTH_SOCK)) return fromUsersAgent;
  if (socket === undefined) throw unusable(`the key in ${login.privateKeyFile}`, complaint, passphrase);
  const certificate = `${privateKeyFile}-cert.pub`;
  return [
    ...onlyFrom(socket),
    ...(existsSync(certificate) ? [["CertificateFile", quotedPath(certificate)] as Option] : []),
  ];
}
