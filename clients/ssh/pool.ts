// One connection to each host, and a bounded number of them however many hosts there are.
import { setTimeout as sleep } from "node:timers/promises";
import { Semaphore } from "async-mutex";
import type { SshAccess, SshLogin } from "../../model/machine";
import { canonical } from "../../model/objects";
import { fingerprint } from "../../model/ssh/host-keys";
import { Connection } from "./connection";
import { changedKey, UnreachableError } from "./errors";
import { configFor } from "./user-config";

const MAX_KEPT = 64;
const MAX_NEW = 64;
export const MAX_CONNECTIONS = MAX_KEPT + MAX_NEW;
/** By default, sshd starts to drop logins once ten are under way. */
const LOGINS_AT_ONCE = 8;

interface Entry {
  opening: Promise<Connection>;
  connection?: Connection;
  users: number;
}

/** The least recently used comes first. */
const entries = new Map<string, Entry>();
const newConnectionSlots = new Semaphore(MAX_NEW);
const jumpHosts = new Map<string, Semaphore>();

function verify({ hostKey }: SshLogin, connection: Connection): void {
  if (hostKey !== undefined && fingerprint(hostKey) !== fingerprint(connection.hostKey))
    throw changedKey(connection.target, hostKey, connection.hostKey);
}

/** A bastion is logged in to once for all its hosts, but any other jump host again for each. */
async function logIn(access: SshAccess, bastion?: Connection): Promise<Connection> {
  const config = await configFor(access);
  const open = (): Promise<Connection> => Connection.open(access, config, bastion);
  const jumpHost = access.jumpCommand ?? [...config("proxyjump"), ...config("proxycommand")];
  if (bastion !== undefined || jumpHost.length === 0) return open();
  const key = canonical(jumpHost);
  const logins = jumpHosts.get(key) ?? new Semaphore(LOGINS_AT_ONCE);
  jumpHosts.set(key, logins);
  return logins.runExclusive(open);
}

function connect(access: SshAccess): Promise<Connection> {
  const attempts = (bastion?: Connection): Promise<Connection> =>
    logIn(access, bastion).catch((error: unknown) => {
      // Once more, for a busy sshd or a lost packet.
      if (!(error instanceof UnreachableError)) throw error;
      return sleep(1000).then(() => logIn(access, bastion));
    });
  return access.bastion ? use(access.bastion, attempts) : attempts();
}

// Without host keys, so that the connection that first learnt a key goes on being used.
const keyOf = ({ hostKey, sudoPassword, isNewMachine, bastion, ...login }: SshAccess): string =>
  canonical([login, bastion && keyOf(bastion)]);

function closeSpare(): void {
  for (const [key, { connection, users }] of entries) {
    if (entries.size <= MAX_KEPT) return;
    if (users > 0 || (connection?.isOpen && connection.openChannels > 0)) continue;
    connection?.close();
    entries.delete(key);
  }
}

async function use<Result>(access: SshAccess, work: (connection: Connection) => Promise<Result>): Promise<Result> {
  const key = keyOf(access);
  const known = entries.get(key);
  const entry = known && known.connection?.isOpen !== false ? known : { opening: connect(access), users: 0 };
  entries.delete(key);
  entries.set(key, entry);
  entry.users += 1;
  try {
    const connection = await entry.opening.catch((error: unknown) => {
      if (entries.get(key) === entry) entries.delete(key);
      throw error;
    });
    Object.assign(entry, { connection });
    if (access.bastion && connection.bastion) verify(access.bastion, connection.bastion);
    verify(access, connection);
    return await work(connection);
  } finally {
    entry.users -= 1;
    closeSpare();
  }
}

/** Work on an open connection never queues, so the API stays in reach while many hosts wait their turn. */
export function withConnection<Result>(
  access: SshAccess,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const isOpen = entries.get(keyOf(access))?.connection?.isOpen;
  return isOpen ? use(access, work) : newConnectionSlots.runExclusive(() => use(access, work));
}

/** For a host that is known to have gone down, which would otherwise take a minute to notice. */
export async function disconnect(access: SshAccess): Promise<void> {
  (await entries.get(keyOf(access))?.opening.catch(() => undefined))?.close();
}
