// Starts OpenSSH's programs.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { UserError } from "../../model/errors";

export type Child = ChildProcessWithoutNullStreams;

const ENTRY = join(dirname(require.resolve("kubestead/package.json")), "entry");
export const HOST_KEY_PROGRAM = join(ENTRY, "ssh-host-key");

export const KEPT_OUTPUT = 8 * 2 ** 20;

export interface Finished {
  code: number;
  stdout: string;
  stderr: string;
}

const NOT_INSTALLED = "OpenSSH's client is not on your PATH. Install it, on Debian as openssh-client.";

/** In a session of its own: it has no terminal to ask on, and Ctrl-C leaves it to finish the step that is under way. */
export function start([program = "", ...args]: string[], variables: NodeJS.ProcessEnv = {}): Child {
  const asking = { SSH_ASKPASS: join(ENTRY, "ssh-askpass"), SSH_ASKPASS_REQUIRE: "force" };
  const env = { ...process.env, ...asking, SHELL: "/bin/sh", LC_ALL: "C", ...variables };
  const child = spawn(program, args, { env, detached: true });
  child.stdin.on("error", () => undefined);
  return child;
}

export function finish(child: Child): Promise<Finished> {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const)
    child[name]
      .setEncoding("utf8")
      .on("data", (text: string) => (output[name] = (output[name] + text).slice(-KEPT_OUTPUT)));
  return new Promise((resolve, reject) => {
    child.on("error", (error: NodeJS.ErrnoException) =>
      reject(error.code === "ENOENT" ? new UserError(NOT_INSTALLED) : error),
    );
    child.on("close", (code) => resolve({ code: code ?? 255, ...output }));
  });
}

export function run(command: string[], input = "", variables?: NodeJS.ProcessEnv): Promise<Finished> {
  const child = start(command, variables);
  child.stdin.end(input);
  return finish(child);
}

/** Ends the program once its standard input closes, which it also does when this process is killed. */
const WATCHED = 'exec 3<&0; { read -r _ <&3; kill $$; } >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

export interface Daemon {
  /** Resolves with undefined once it prints something, or with its complaint if it ends first. */
  started: Promise<string | undefined>;
  ended: Promise<Finished>;
  stop(): void;
}

/** For a program that stays until it is stopped. It does not keep this process from exiting. */
export function startDaemon(command: string[], variables?: NodeJS.ProcessEnv): Daemon {
  const child = start(["sh", "-c", WATCHED, "sh", ...command], variables);
  const ended = finish(child);
  const printed = new Promise<undefined>((resolve) =>
    child.stdout.once("data", () => {
      for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket).unref();
      resolve(undefined);
    }),
  );
  const started = Promise.race([printed, ended.then(({ stderr }) => stderr)]);
  return { started, ended, stop: () => void child.stdin.destroy() };
}
