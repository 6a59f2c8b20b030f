// How a login runs commands as root.
import { UserError } from "../../model/errors";
import { redact } from "../../model/redact";
import { OUTPUT_MARKER, quote } from "../../model/scripts/shell";
import { whyNoRoot } from "../../model/ssh/failures";
import type { Connection } from "./connection";
import { afterMarker } from "./marker";

const INPUT_MARKER = "kubestead-input-follows";
/** sudo may or may not read the password, so all before the marker is skipped. */
const SKIP_INPUT = `while IFS= read -r line && [ "$line" != ${INPUT_MARKER} ]; do :; done`;

export interface RootShell {
  /** The command that has root's bash run `code`, which reads what follows the preamble. */
  commandFor(code: string): string;
  preamble: string;
  password?: string;
}

function shellWith(sudo: string, password?: string): RootShell {
  const prologue = password === undefined ? "" : `${SKIP_INPUT}; `;
  return {
    commandFor: (code) => `${sudo}bash -c ${quote(`echo ${OUTPUT_MARKER}; ${prologue}${code}`)}`,
    preamble: password === undefined ? "" : `${INPUT_MARKER}\n`,
    password,
  };
}

/** No script and no password is sent until a command is seen to run: a start-up file can hand the input to another shell. */
export async function findRootShell(connection: Connection, given: string | undefined): Promise<RootShell> {
  const { user } = connection;
  async function complaintOf(shell: RootShell, input: string): Promise<string | undefined> {
    const { code, stdout, stderr } = await connection.exec(shell.commandFor(":"), input, 60);
    if (code === 0) return void afterMarker("its first command", stdout);
    const obstacle = whyNoRoot(user, redact(stderr || stdout, [given]));
    if (obstacle !== undefined) throw new UserError(obstacle);
    return stderr;
  }

  // -k ignores a cached password, so that sudo asks always or never.
  const free = shellWith(user === "root" ? "" : "sudo -k -n ");
  if ((await complaintOf(free, "")) === undefined) return free;
  const password = given?.replace(/\r?\n$/, "");
  if (password === undefined)
    throw new UserError(`sudo asks ${user} for a password. Set ssh.sudoPassword, or log in as root.`);
  if (password.includes("\n"))
    throw new UserError("the password for sudo has more than one line. Check ssh.sudoPassword.");
  const asking = shellWith("sudo -k -S -p '' ", password);
  if ((await complaintOf(asking, `${password}\n`)) === undefined) return asking;
  throw new UserError(`sudo refused the password of ${user}. Check ssh.sudoPassword.`);
}
