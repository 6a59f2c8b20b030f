import { spawn } from "node:child_process";
import { Duplex } from "node:stream";
import { hostAndPort } from "../../model/addresses";
import { lastLines } from "../../model/errors";
import { forwardingCommand } from "../../model/machine";
import type { Child } from "./programs";

/** On the terminal, where it can ask for a passphrase. */
const spawnAttached = ([program = "ssh", ...args]: string[]): Child => spawn(program, args);

/** A program's input and output as one socket. `failure` makes the error for one that ends badly, from its complaint. */
export function socketOf(child: Child, failure?: (complaint: string) => Error): Duplex {
  const socket = new Duplex({
    // Or one that the server has closed for being idle would be used again, and the request never answered.
    allowHalfOpen: false,
    read: () => child.stdout.resume(),
    write: (chunk: Buffer, _encoding, written) => child.stdin.write(chunk, () => written()),
    final: (ended) => child.stdin.end(() => ended()),
    destroy(error, destroyed) {
      // The far end must see its input close, or it would hold a session.
      child.stdin.destroy();
      child.stdout.destroy();
      child.kill();
      destroyed(error);
    },
  });
  let complaint = "";
  child.stdin.on("error", () => undefined);
  child.stdout.on("data", (chunk: Buffer) => socket.push(chunk) || child.stdout.pause());
  child.stderr.on("data", (chunk: Buffer) => (complaint += chunk.toString()));
  child.on("error", (error) => socket.destroy(error));
  child.on("close", (code) => (code !== 0 && failure ? socket.destroy(failure(complaint)) : socket.push(null)));
  return socket;
}

/** A TCP connection made by the user's own `ssh` command. */
export const jump = (command: string[], host: string, port: number): Duplex =>
  socketOf(
    spawnAttached(forwardingCommand(command, hostAndPort(host, port))),
    (complaint) =>
      new Error(`through ${command.at(-1) ?? ""}: ${lastLines(complaint, 2).replace(/\s+/g, " ") || "closed"}`),
  );
