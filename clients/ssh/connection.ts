import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { UserError } from "../../model/errors";
import { forwardingCommand, type SshAccess } from "../../model/machine";
import { type Option, quotedPath } from "../../model/render/ssh-config";
import { quote } from "../../model/scripts/shell";
import { type Failure, loginFailure } from "../../model/ssh/failures";
import { algorithmsFor, fingerprint, plainKey } from "../../model/ssh/host-keys";
import type { Chunks } from "../bytes";
import { socketPath } from "../scratch";
import { changedKey, HostKeyError, LoginError, UnreachableError } from "./errors";
import { identityOf } from "./identity";
import { markerFrom } from "./marker";
import { type Child, type Daemon, finish, type Finished, HOST_KEY_PROGRAM, start, startDaemon } from "./programs";
import { givenArguments, hasAuthority, type HostConfig, usersToTry } from "./user-config";

const CONNECT_SECONDS = 20;
/** A command prints a marker first. One that has not done so by then is on a connection that has died. */
const FIRST_OUTPUT_SECONDS = 60;
/** `ssh` itself exits with this. */
const SSH_FAILED = 255;

const ERRORS = { unreachable: UnreachableError, login: LoginError, hostKey: HostKeyError, unusable: UserError };
const errorFor = ({ kind, message }: Failure): UserError => new ERRORS[kind](message);

/** What a user's configuration may have for logins by hand, and what would spoil these. */
const UNATTENDED: Option[] = Object.entries({
  RequestTTY: "no",
  RemoteCommand: "none",
  ClearAllForwardings: "yes",
  ForwardAgent: "no",
  ForwardX11: "no",
  AddKeysToAgent: "no",
  UpdateHostKeys: "no",
  CheckHostIP: "no",
  ControlPersist: "no",
  NumberOfPasswordPrompts: "1",
  ConnectTimeout: `${CONNECT_SECONDS}`,
  ServerAliveInterval: "10",
  ServerAliveCountMax: "6",
});

function methodsFor({ password, privateKey, privateKeyFile }: SshAccess): string {
  const byPassword = "password,keyboard-interactive";
  if (password === undefined) return "publickey,gssapi-with-mic,hostbased";
  // An agent's many keys could use up the tries that sshd allows.
  return (privateKey ?? privateKeyFile) === undefined ? `${byPassword},publickey` : `publickey,${byPassword}`;
}

/** One login to a host, by OpenSSH. Every command and tunnel shares it, or logs in again if sshd allows no more sessions. */
export class Connection {
  hostKey = "";
  user = "";
  isOpen = true;
  openChannels = 0;
  private readonly socket = socketPath();
  private master?: Daemon;

  private constructor(
    private readonly access: SshAccess,
    readonly config: HostConfig,
    private readonly identity: Option[],
    readonly bastion?: Connection,
  ) {}

  static async open(access: SshAccess, config: HostConfig, bastion?: Connection): Promise<Connection> {
    const connection = new Connection(access, config, await identityOf(access), bastion);
    const refusals: LoginError[] = [];
    for (const user of usersToTry(access, config)) {
      try {
        return await connection.logIn(user);
      } catch (error) {
        if (!(error instanceof LoginError)) throw error;
        refusals.push(error);
      }
    }
    throw new LoginError(refusals.map(({ message }) => message).join(" "));
  }

  /** As USER@HOST:PORT. */
  get target(): string {
    return `${this.user}@${this.access.host}:${this.config("port")[0] ?? ""}`;
  }

  close(): void {
    this.isOpen = false;
    this.master?.stop();
  }

  /** Starts a command and hands over its streams. */
  start(command: string): Child {
    const [algorithms = ""] = algorithmsFor(this.hostKey);
    const options: Option[] = [
      ["ControlMaster", "no"],
      ["LogLevel", "ERROR"],
      ["HostKeyAlgorithms", algorithms],
    ];
    const child = start([...this.ssh(options), command], this.variables(this.hostKey, "/dev/null"));
    this.openChannels += 1;
    return child.once("close", () => (this.openChannels -= 1));
  }

  /** Gives this process's terminal to a shell or a command on the host. Returns its exit code. */
  async attach(command: string[]): Promise<number> {
    const options: Option[] = [
      ["ControlMaster", "no"],
      ["LogLevel", "ERROR"],
      ["RequestTTY", "auto"],
    ];
    const [program = "", ...args] = [...this.ssh(options), ...command];
    const env = { ...process.env, ...this.variables(this.hostKey, "/dev/null") };
    const [code] = (await once(spawn(program, args, { stdio: "inherit", env }), "exit")) as [number | null];
    return code ?? SSH_FAILED;
  }

  /** With a `password`, only that is sent until the command has printed its marker. sudo-rs would swallow what follows it. */
  async exec(command: string, input: string | Chunks, seconds: number, password?: string): Promise<Finished> {
    // So that the command's own status cannot pass for that of `ssh`.
    const child = this.start(
      `sh -c ${quote(`${command}; status=$?; exit $((status == ${SSH_FAILED} ? 254 : status))`)}`,
    );
    let verdict: "silent" | "late" | undefined;
    const after = (delay: number, reached: typeof verdict): NodeJS.Timeout =>
      setTimeout(() => {
        verdict ??= reached;
        child.kill();
      }, delay * 1000);
    const silence = after(Math.min(seconds, FIRST_OUTPUT_SECONDS), "silent");
    const deadline = after(seconds, "late");
    child.stdout.once("data", () => clearTimeout(silence));
    const send = async (): Promise<void> => {
      if (password !== undefined) {
        child.stdin.write(`${password}\n`);
        await markerFrom(child);
      }
      await writeInput(input, child);
    };
    try {
      const [finished] = await Promise.all([finish(child), send()]);
      if (verdict === "late")
        return { ...finished, code: 124, stderr: `${finished.stderr}\nIt had not ended after ${seconds} s.` };
      if (verdict === "silent") this.close();
      if (verdict === undefined && finished.code !== SSH_FAILED)
        return { ...finished, stderr: withoutOwnLines(finished.stderr) };
      throw verdict === "silent" ? this.lost("no answer") : this.whyLost(finished);
    } finally {
      clearTimeout(silence);
      clearTimeout(deadline);
      child.kill();
    }
  }

  private lost(cause: string): UnreachableError {
    return new UnreachableError(`cannot reach ${this.target} by SSH: ${cause}.`);
  }

  private whyLost({ stdout, stderr }: Finished): UserError {
    if (stdout !== "") return this.lost("the connection was lost during a command");
    if (/Session open refused/.test(stderr) && withoutOwnLines(stderr).trim() === "")
      return new UserError(
        `${this.target} lets us log in, but starts no command. Check MaxSessions in its sshd_config.`,
      );
    if (/KnownHostsCommand failed/.test(stderr)) return changedKey(this.target, this.hostKey);
    return errorFor(loginFailure(this.target, this.access.host, withoutOwnLines(stderr)));
  }

  private async logIn(user: string): Promise<this> {
    const { hostKey: expected, host } = this.access;
    const record = `${this.socket}.key`;
    const mismatches: string[] = [];
    const needsCertificate = expected === undefined && (await hasAuthority(this.access, this.config));
    this.user = user;
    for (const algorithms of expected === undefined ? [undefined] : algorithmsFor(expected)) {
      const options: Option[] = [
        ["ControlMaster", "yes"],
        ["LogLevel", "INFO"],
        ["PermitLocalCommand", "yes"],
        ["LocalCommand", "echo ready"],
        ["StrictHostKeyChecking", needsCertificate ? "yes" : "accept-new"],
        ...(algorithms === undefined ? [] : [["HostKeyAlgorithms", algorithms] as Option]),
      ];
      const master = startDaemon(this.ssh(options, "-N"), this.variables(expected, record));
      const complaint = await master.started;
      const presented = existsSync(record) ? plainKey(readFileSync(record, "utf8").trim()) : undefined;
      rmSync(record, { force: true });
      if (complaint === undefined) {
        this.master = master;
        this.hostKey = presented ?? "";
        if (this.bastion) this.bastion.openChannels += 1;
        void master.ended.then(() => this.ended());
        return this;
      }
      const isOtherKey =
        expected !== undefined && presented !== undefined && fingerprint(presented) !== fingerprint(expected);
      if (!isOtherKey) throw errorFor(loginFailure(this.target, host, complaint));
      mismatches.push(presented);
    }
    throw changedKey(this.target, expected ?? "", mismatches[0]);
  }

  private ended(): void {
    this.isOpen = false;
    if (this.bastion) this.bastion.openChannels -= 1;
  }

  private variables(expected: string | undefined, record: string): NodeJS.ProcessEnv {
    return {
      KUBESTEAD_SSH_HOST: this.config("hostkeyalias")[0] ?? this.config("hostname")[0],
      KUBESTEAD_SSH_PASSWORD: this.access.password?.replace(/\r?\n$/, "") ?? "",
      KUBESTEAD_SSH_PASSPHRASE: this.access.passphrase ?? "",
      KUBESTEAD_SSH_PROGRAM: HOST_KEY_PROGRAM,
      KUBESTEAD_SSH_EXPECTED: expected === undefined ? "" : fingerprint(expected),
      KUBESTEAD_SSH_PRESENTED: record,
    };
  }

  private proxyOptions(): Option[] {
    const shared = this.bastion && [
      "ssh",
      "-F",
      "/dev/null",
      "-o",
      "ProxyCommand=false",
      "-S",
      this.bastion.socket,
      "bastion",
    ];
    const jump = (this.access.jumpCommand ?? shared)?.map((word) => word.replaceAll("%", "%%"));
    return jump === undefined ? [] : [["ProxyCommand", forwardingCommand(jump, "[%h]:%p").map(quote).join(" ")]];
  }

  private ssh(own: Option[], ...flags: string[]): string[] {
    const { access } = this;
    const usersFiles = access.isNewMachine ? [] : this.config("userknownhostsfile").filter((files) => files !== "none");
    const options: Option[] = [
      ...own,
      ...UNATTENDED,
      ...this.identity,
      ...this.proxyOptions(),
      ["ControlPath", quotedPath(this.socket)],
      ["PreferredAuthentications", methodsFor(access)],
      ["StrictHostKeyChecking", "accept-new"],
      // A new key is written to the first of these.
      ["UserKnownHostsFile", ["/dev/null", ...usersFiles].join(" ")],
      ["KnownHostsCommand", "/bin/sh ${KUBESTEAD_SSH_PROGRAM} %I %H %t %K %f"],
    ];
    const given = options.flatMap(([name, value]) => ["-o", `${name}=${value}`]);
    return ["ssh", ...flags, ...given, ...givenArguments(access), "-l", this.user, "--", access.host];
  }
}

const withoutOwnLines = (stderr: string): string =>
  stderr.replace(/^(mux_client_|Control socket connect).*\r?\n/gm, "");

/** A failure to read is ours to report; one to write shows in how the command ends. */
async function writeInput(input: string | Chunks, child: Child): Promise<void> {
  if (typeof input === "string") return void child.stdin.end(input);
  let readError: Error | undefined;
  async function* copies(chunks: Chunks): Chunks {
    try {
      // A reader may use its buffer again before the pipe has taken it.
      for await (const chunk of chunks) yield Buffer.from(chunk);
    } catch (error) {
      // Or the command would take the end of its input for the end of the data.
      if (!child.stdin.destroyed) readError = error as Error;
      if (readError !== undefined) child.kill();
      throw error;
    }
  }
  await pipeline(copies(input), child.stdin).catch(() => undefined);
  if (readError !== undefined) throw readError;
}
