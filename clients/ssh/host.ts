import type { Duplex } from "node:stream";
import { Semaphore } from "async-mutex";
import { unbracketed } from "../../model/addresses";
import { lastLines, UserError } from "../../model/errors";
import { type KnownMachine, type SshAccess, type Trust, trustedAccess } from "../../model/machine";
import { redact } from "../../model/redact";
import { OUTPUT_MARKER, quote, type Script, wrapScript } from "../../model/scripts/shell";
import type { Chunks } from "../bytes";
import type { Connection } from "./connection";
import { UnreachableError } from "./errors";
import { afterMarker, skipToMarker } from "./marker";
import { withConnection } from "./pool";
import { findRootShell, type RootShell } from "./root-shell";
import { routeOf } from "./user-config";

export interface RunOptions {
  seconds?: number;
  /** To keep out of an error's text, besides the host's own passwords. */
  secrets?: string[];
}

const rootShells = new WeakMap<Connection, Map<string | undefined, Promise<RootShell>>>();

/**
 * sshd allows ten sessions by default, of which the API's tunnels take four. Beyond that each script would log in anew,
 * and sshd drops logins that come in a crowd, as when many joining nodes ask one control plane.
 */
const MAX_SCRIPTS_AT_ONCE = 5;
/** A seed has more tunnels than sshd has sessions. With the scripts, their logins must stay below its ten at once. */
const MAX_OPENING_TUNNELS = 4;

interface Slots {
  scripts: Semaphore;
  openingTunnels: Semaphore;
}

const slotsByHost = new Map<string, Slots>();

function slotsOf({ host, port, bastion }: SshAccess): Slots {
  const key = JSON.stringify([host, port, bastion?.host]);
  const slots = slotsByHost.get(key) ?? {
    scripts: new Semaphore(MAX_SCRIPTS_AT_ONCE),
    openingTunnels: new Semaphore(MAX_OPENING_TUNNELS),
  };
  slotsByHost.set(key, slots);
  return slots;
}

/** Runs scripts on a host as root. Scripts and passwords travel on stdin, never on a command line. */
export class Host {
  constructor(
    readonly name: string,
    private readonly access: SshAccess,
  ) {}

  static of(machine: KnownMachine): Host {
    return new Host(machine.name, trustedAccess(machine));
  }

  /** Logs in, and returns the keys that were presented. */
  connect(): Promise<Omit<Trust, "machineId">> {
    return this.connected(({ hostKey, bastion, config, user }) =>
      Promise.resolve({ hostKey, bastionKey: bastion?.hostKey, route: routeOf(this.access, config, user) }),
    );
  }

  /** As the login's own user, and not as root. */
  attach(command: string[]): Promise<number> {
    return this.connected((connection) => connection.attach(command));
  }

  /** Returns what the script printed. `doing` completes "failed at ...". */
  run(doing: string, script: Script, options: RunOptions = {}): Promise<string> {
    return slotsOf(this.access).scripts.runExclusive(() => this.runNow(doing, script, options));
  }

  private runNow(doing: string, script: Script, { seconds = 120, secrets = [] }: RunOptions): Promise<string> {
    return this.connected(async (connection) => {
      const shell = await this.rootShell(connection);
      const input = shell.preamble + wrapScript(script);
      const command = shell.commandFor("exec bash -s");
      const { code, stdout, stderr } = await connection.exec(command, input, seconds, shell.password);
      if (code === 0) return afterMarker(doing, stdout);
      const log = redact(stderr, [...secrets, this.access.password, this.access.sudoPassword]);
      throw new UserError(`${doing} failed (exit code ${code}):\n${lastLines(log).replace(/^/gm, "    ")}`);
    });
  }

  /** Runs a script that reads `data`. This one goes on the command line, so it must hold no secret. */
  feed(doing: string, script: Script, data: Chunks): Promise<void> {
    return this.connected(async (connection) => {
      const shell = await this.rootShell(connection);
      async function* input(): Chunks {
        if (shell.preamble !== "") yield Buffer.from(shell.preamble);
        yield* data;
      }
      const command = shell.commandFor(script.text.trim());
      const { code, stderr } = await connection.exec(command, input(), 6 * 3600, shell.password);
      const log = redact(stderr, [this.access.password, this.access.sudoPassword]);
      if (code !== 0) throw new UserError(`${doing} failed (exit code ${code}): ${lastLines(log, 5)}`);
    });
  }

  /** A TCP connection made from the host, by default to its own loopback. */
  tunnel(port: number, target = "127.0.0.1"): Promise<Duplex> {
    // A hardened sshd forwards nothing, but bash can.
    const relay = `exec 3<>/dev/tcp/${quote(unbracketed(target))}/${port} || exit; echo ${OUTPUT_MARKER}; { cat >&3; kill $$; } <&0 & exec cat <&3`;
    return this.connected((connection) =>
      slotsOf(this.access).openingTunnels.runExclusive(() =>
        skipToMarker(connection.start(`bash -c ${quote(relay)}`), `${target}:${port}`),
      ),
    );
  }

  private rootShell(connection: Connection): Promise<RootShell> {
    const { password, sudoPassword = password } = this.access;
    const known = rootShells.get(connection) ?? new Map<string | undefined, Promise<RootShell>>();
    const shell =
      known.get(sudoPassword) ??
      findRootShell(connection, sudoPassword).catch((error: unknown) => {
        if (error instanceof UnreachableError) known.delete(sudoPassword);
        throw error;
      });
    rootShells.set(connection, known.set(sudoPassword, shell));
    return shell;
  }

  /** Puts the node's name before an error's message. The error is copied, since callers share a connection's. */
  private async connected<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    try {
      return await withConnection(this.access, work);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new (error.constructor as typeof UserError)(`${this.name}: ${error.message}`);
    }
  }
}
