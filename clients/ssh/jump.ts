import { spawn } from "node:child_process";
import { Duplex } from "node:stream";
import { lastLines } from "../../model/errors";
import { forwardingCommand } from "../../model/machine";

/** A TCP connection made by the user's own `ssh`, which has their config, keys and known hosts, as virsh does. */
export function jump(command: string[], host: string, port: number): Duplex {
  const [program = "ssh", ...args] = forwardingCommand(command, `${host}:${port}`);
  const child = spawn(program, args);
  const socket = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk: Buffer, _encoding, written) => child.stdin.write(chunk, () => written()),
    final: (ended) => child.stdin.end(ended),
    destroy(error, destroyed) {
      child.kill();
      destroyed(error);
    },
  });
  let complaint = "";
  child.stdin.on("error", () => undefined);
  child.stdout.on("data", (chunk: Buffer) => socket.push(chunk) || child.stdout.pause());
  child.stderr.on("data", (chunk: Buffer) => (complaint += chunk.toString()));
  child.on("error", (error) => socket.destroy(error));
  child.on("close", () =>
    socket.destroy(
      new Error(`through ${args.at(-1) ?? ""}: ${lastLines(complaint, 2).replace(/\s+/g, " ") || "closed"}`),
    ),
  );
  return socket;
}
