// What OpenSSH and sudo mean by their complaints, and what helps.
import { lastLines } from "../errors";

export interface Failure {
  /** `unusable`: the host is there, and no waiting will help. */
  kind: "unreachable" | "login" | "hostKey" | "unusable";
  message: string;
}

const oneLine = (text: string, lines: number): string =>
  lastLines(text, lines).replace(/\s+/g, " ").trim().replace(/\.$/, "");

/** OpenSSH's last words about any connection that a proxy has ended. */
const NOISE =
  /^(kex_exchange_identification|Connection closed by UNKNOWN|Warning: Permanently added|stdio forwarding).*\n?/gm;

/** `target` is as USER@HOST:PORT, and `name` what OpenSSH calls the host. */
export function loginFailure(target: string, name: string, stderr: string): Failure {
  const complaint = stderr.replaceAll("\r", "");
  // A jump host's complaints come first, and its failure says nothing of the host behind it.
  const isOfJumpHost =
    /Connection closed by UNKNOWN/.test(complaint) && /kex_exchange_identification|^.+\n.+/.test(complaint);
  const said = (pattern: RegExp): RegExpExecArray | null => (isOfJumpHost ? null : pattern.exec(complaint));

  if (said(/REVOKED HOST KEY|revoked by file/))
    return {
      kind: "hostKey",
      message: `the host key of ${target} is revoked in your known_hosts. Nothing was sent to it.`,
    };
  if (said(/HOST IDENTIFICATION HAS CHANGED|Certificate invalid/)) {
    const place = /^Offending \S+ key in (.+)$/m.exec(complaint)?.[1] ?? "your known_hosts";
    return {
      kind: "hostKey",
      message: `the host key of ${target} is not the one in ${place}. Nothing was sent to it. If you know why, check the key on the host's console, and correct that file or pin the key as hostKey under its ssh settings.`,
    };
  }
  if (said(/you have requested strict checking/))
    return {
      kind: "hostKey",
      message: `${target} has no certificate from the authority that your known_hosts names for it. Nothing was sent to it. Have its key signed, or pin the key as hostKey under its ssh settings.`,
    };
  if (said(/Too many authentication failures/))
    return {
      kind: "login",
      message: `${target} ended the login after too many keys were offered. Set ssh.privateKeyFile to the right key, or to its .pub file if the agent holds it.`,
    };
  const denial = said(/Permission denied \((.*)\)/);
  if (denial) return { kind: "login", message: `${target} refused the login (it takes: ${denial[1]}).` };
  if (said(/Bad configuration option: knownhostscommand/i))
    return { kind: "unusable", message: "this machine's ssh is too old. Install OpenSSH 8.5 or later." };
  if (said(/Unable to negotiate|[Bb]ad configuration option|Bad owner or permissions|Can't open user config/))
    return { kind: "unusable", message: `ssh cannot log in to ${name}: ${oneLine(complaint, 2)}.` };
  const cause = oneLine(complaint.replace(NOISE, ""), 2).replace(/^ssh: connect to host \S+ port \d+: /, "");
  return { kind: "unreachable", message: `cannot reach ${target} by SSH: ${cause || "it closed the connection"}.` };
}

/** What sudo, or the login before it, has said. Undefined if only a password is lacking. */
export function whyNoRoot(user: string, stderr: string): string | undefined {
  const cause = oneLine(stderr, 2);
  if (/password (has|is) expired|change your password|Password change required/i.test(stderr))
    return `the password of ${user} has expired. Log in with ssh once, and change it.`;
  if (/must have a tty/.test(stderr))
    return `sudo wants a terminal for ${user}. Add "Defaults:${user} !requiretty" to its sudoers.`;
  if (/not in the sudoers|not allowed to (execute|run)|may not run sudo|I'm afraid I can't/.test(stderr))
    return `${user} may not run bash with sudo. Allow that in its sudoers, or log in as root.`;
  if (/(sudo|bash): (command )?not found/.test(stderr)) return `${cause}. Install it.`;
  if (/password is required|authentication is required|incorrect password|try again|no password was/i.test(stderr))
    return undefined;
  return `${user} cannot run a command as root: ${cause}.`;
}
