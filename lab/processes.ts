import { spawn } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export type Command = readonly [string, ...string[]];

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
}

export interface Finished {
  code: number;
  stdout: string;
  /** stdout and stderr, in the order they came. */
  output: string;
}

export function attempt([program, ...args]: Command, options: RunOptions = {}): Promise<Finished> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
    let stdout = "";
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      stdout += text;
      output += text;
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => (output += text));
    child.stdin.on("error", () => undefined).end(options.input);
    child.on("error", reject).on("close", (code) => resolve({ code: code ?? 1, stdout, output }));
  });
}

export async function run(command: Command, options: RunOptions = {}): Promise<string> {
  const { code, stdout, output } = await attempt(command, options);
  if (code !== 0) throw new Error(`\`${command.join(" ")}\` exited with ${code}:\n${output.slice(-6000)}`);
  return stdout;
}

/** Runs a command on this terminal and returns its exit code. */
export function runAttached([program, ...args]: Command, options: RunOptions = {}): Promise<number> {
  return new Promise((resolve, reject) => {
    // Ctrl-C reaches the child too, which decides what it means.
    const ignore = (): void => undefined;
    process.on("SIGINT", ignore);
    spawn(program, args, { cwd: options.cwd, env: { ...process.env, ...options.env }, stdio: "inherit" })
      .on("error", reject)
      .on("close", (code) => {
        process.off("SIGINT", ignore);
        resolve(code ?? 1);
      });
  });
}

export function findOnPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return folders.map((folder) => path.join(folder, program)).find((file) => fs.existsSync(file));
}

export async function until(what: string, seconds: number, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`Gave up after ${seconds} s of waiting for ${what}.`);
    await sleep(200);
  }
}

/** A process's start time tells it from a later one with the same id. Undefined once it has ended. */
function startTime(pid: number): string | undefined {
  try {
    const fields = fs
      .readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

/** A background process that outlives the command that started it, known by its recorded id. */
export class Daemon {
  readonly logFile: string;
  private readonly pidFile: string;

  constructor(folder: string, name: string) {
    this.pidFile = path.join(folder, `${name}.pid`);
    this.logFile = path.join(folder, `${name}.log`);
  }

  get pid(): number | undefined {
    if (!fs.existsSync(this.pidFile)) return undefined;
    const [pid, started] = fs.readFileSync(this.pidFile, "utf8").split(" ");
    return started !== undefined && startTime(Number(pid)) === started ? Number(pid) : undefined;
  }

  start([program, ...args]: Command, env: NodeJS.ProcessEnv = {}): void {
    if (this.pid !== undefined) return;
    const log = fs.openSync(this.logFile, "a");
    const child = spawn(program, args, {
      detached: true,
      stdio: ["ignore", log, log],
      env: { ...process.env, ...env },
    });
    fs.closeSync(log);
    if (child.pid === undefined) throw new Error(`Could not start ${program}.`);
    fs.writeFileSync(this.pidFile, `${child.pid} ${startTime(child.pid) ?? ""}`);
    child.unref();
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const pid = this.pid;
    if (pid !== undefined) process.kill(pid, signal);
    await until(`process ${pid ?? ""} to end`, 60, () => this.pid === undefined);
    fs.rmSync(this.pidFile, { force: true });
  }
}
