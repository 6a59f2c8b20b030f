import { type AnyAuthMethod, type ParsedKey, utils } from "ssh2";
import { UserError } from "../../model/errors";
import type { SshLogin } from "../../model/machine";
import { localPath, readLocalFile } from "../local-files";

async function privateKeyOf({ privateKey, privateKeyFile, passphrase }: SshLogin): Promise<ParsedKey | undefined> {
  const text = privateKey ?? (privateKeyFile && (await readLocalFile(privateKeyFile, "ssh.privateKeyFile")));
  if (text === undefined) return undefined;
  const source = privateKey === undefined ? `the key in ${privateKeyFile ?? ""}` : "ssh.privateKey";
  const key = utils.parseKey(text.trim().replaceAll("\r\n", "\n"), passphrase);
  if (key instanceof Error)
    throw new UserError(`cannot use ${source}: ${key.message}. An encrypted key needs ssh.passphrase.`);
  if (!key.isPrivateKey()) throw new UserError(`${source} is a public key; give the private one.`);
  return key;
}

function agentOf(login: SshLogin): string | undefined {
  if (login.agentSocket !== undefined) return localPath(login.agentSocket);
  return (login.privateKey ?? login.privateKeyFile ?? login.password) === undefined
    ? process.env.SSH_AUTH_SOCK || undefined
    : undefined;
}

/** The ways to log in, in the order to try them. */
export async function authMethods(login: SshLogin): Promise<AnyAuthMethod[]> {
  const { user: username = "root", password } = login;
  const [key, agent] = [await privateKeyOf(login), agentOf(login)];
  const methods: AnyAuthMethod[] = [];
  if (key !== undefined) methods.push({ type: "publickey", username, key });
  if (agent !== undefined) methods.push({ type: "agent", username, agent });
  if (password !== undefined) {
    methods.push(
      { type: "password", username, password },
      {
        type: "keyboard-interactive",
        username,
        prompt: (_name, _text, _language, prompts, finish) => finish(prompts.map(() => password)),
      },
    );
  }
  if (methods.length === 0) {
    throw new UserError(
      "there is nothing to log in with. Set ssh.privateKeyFile or ssh.password, or start an SSH agent.",
    );
  }
  return methods;
}
