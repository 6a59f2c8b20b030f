// Tells a command's own output from what the login shell printed before it.
import type { Duplex } from "node:stream";
import { lastLines, show, UserError } from "../../model/errors";
import { OUTPUT_MARKER } from "../../model/scripts/shell";
import { UnreachableError } from "./errors";
import { type Child, KEPT_OUTPUT } from "./programs";
import { socketOf } from "./streams";

const LINE = `${OUTPUT_MARKER}\n`;
const RELAY_SECONDS = 30;

export function afterMarker(doing: string, stdout: string): string {
  const start = stdout.indexOf(LINE);
  if (start >= 0) return stdout.slice(start + LINE.length);
  // Of a very long output only the end is kept.
  if (stdout.length >= KEPT_OUTPUT) return stdout;
  throw new UserError(
    `${doing} failed: the login did not run the script, and answered ${show(stdout)}. Check the user's shell, its start-up files, and any forced command.`,
  );
}

/** Resolves once the command has printed its marker, or has ended without. */
export function markerFrom(child: Child): Promise<void> {
  return new Promise((resolve) => {
    let seen = "";
    function read(text: string): void {
      seen = seen.slice(-LINE.length) + text;
      if (!seen.includes(LINE)) return;
      child.stdout.off("data", read);
      resolve();
    }
    child.stdout.on("data", read).once("close", resolve);
  });
}

/** Waits until a relay has connected to `target`, and leaves only the target's own bytes to be read. */
export function skipToMarker(relay: Child, target: string): Promise<Duplex> {
  const channel = socketOf(relay);
  return new Promise((resolve, reject) => {
    let seen = Buffer.alloc(0);
    let complaint = "";
    const timer = setTimeout(fail, RELAY_SECONDS * 1000).unref();

    function fail(): void {
      clearTimeout(timer);
      channel.destroy();
      reject(new UnreachableError(`cannot reach ${target} from it: ${lastLines(complaint, 1) || "no answer"}.`));
    }

    function read(): void {
      const chunk = channel.read() as Buffer | null;
      if (chunk === null) return;
      seen = Buffer.concat([seen, chunk]);
      const start = seen.indexOf(LINE);
      if (start < 0) return read();
      clearTimeout(timer);
      channel.off("readable", read).off("end", fail).off("error", fail);
      channel.unshift(seen.subarray(start + LINE.length));
      resolve(channel);
    }

    relay.stderr.on("data", (text: Buffer) => (complaint += text.toString()));
    channel.on("readable", read).once("end", fail).once("error", fail);
  });
}
