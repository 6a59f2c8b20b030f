import { setTimeout as sleep } from "node:timers/promises";
import type { SshAccess, SshLogin } from "../../model/machine";
import { canonical } from "../../model/objects";
import { Connection, describeLogin } from "./connection";
import { HostKeyError, UnreachableError } from "./errors";
import { fingerprint } from "./host-keys";

const connections = new Map<string, Promise<Connection>>();

function verify(login: SshLogin, presented: string): void {
  if (login.hostKey === undefined || fingerprint(login.hostKey) === fingerprint(presented)) return;
  throw new HostKeyError(
    `the host key of ${describeLogin(login)} has changed: expected ${fingerprint(login.hostKey)}, got ${fingerprint(presented)}. ` +
      "Nothing was sent to it. If you know why, check the key on the host's console and pin it as hostKey under its ssh settings.",
  );
}

async function open(login: SshAccess, bastion?: Connection): Promise<Connection> {
  const attempt = (): Promise<Connection> => Connection.open(login, (key) => verify(login, key), bastion);
  try {
    return await attempt();
  } catch (error) {
    // Once more, for a busy sshd or a lost packet.
    if (!(error instanceof UnreachableError)) throw error;
    return sleep(1000).then(attempt);
  }
}

// Without host keys, so that the connection that first learnt a key goes on being used.
const keyOf = ({ hostKey, sudoPassword, bastion, ...login }: SshAccess): string =>
  canonical([login, bastion && keyOf(bastion)]);

/** The one connection to a host, opened or reopened as needed. */
export async function connectionTo(access: SshAccess): Promise<Connection> {
  const key = keyOf(access);
  const bastion = access.bastion && (await connectionTo(access.bastion));
  const pending = connections.get(key) ?? open(access, bastion);
  connections.set(key, pending);
  const forget = (): void => void (connections.get(key) === pending && connections.delete(key));

  const connection = await pending.catch((error: unknown) => {
    forget();
    throw error;
  });
  if (!connection.isOpen) {
    forget();
    return connectionTo(access);
  }
  verify(access, connection.hostKey);
  return connection;
}

/** For a host that is known to have gone down, which would otherwise take a minute to notice. */
export async function disconnect(access: SshAccess): Promise<void> {
  (await connections.get(keyOf(access))?.catch(() => undefined))?.close();
}
