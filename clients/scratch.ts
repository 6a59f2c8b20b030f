import { createHash } from "node:crypto";
import { existsSync, lstatSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";

const PID_NAMESPACE = "/proc/self/ns/pid";

const inUse = new Set<string>();
const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
process.once("exit", () => inUse.forEach(remove));

/** Removes a file or folder when `work` ends, or when the process exits before that. */
export async function removingAfterwards<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  inUse.add(path);
  try {
    return await work();
  } finally {
    inUse.delete(path);
    remove(path);
  }
}

/** Machines and containers can share a folder, but cannot see each other's processes. */
function namePrefix(): string {
  const scope = hostname() + (existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : "");
  return `kubestead-${createHash("sha256").update(scope).digest("hex").slice(0, 8)}-`;
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** A process that was killed could not remove its folders, and they may hold keys. */
function removeAbandoned(parent: string, prefix: string): void {
  for (const name of readdirSync(parent).filter((each) => each.startsWith(prefix))) {
    const path = join(parent, name);
    const isOurs = lstatSync(path, { throwIfNoEntry: false })?.uid === process.getuid?.();
    if (isOurs && hasEnded(parseInt(name.slice(prefix.length)))) remove(path);
  }
}

function makeFolder(parent: string): string {
  const prefix = namePrefix();
  removeAbandoned(parent, prefix);
  return mkdtempSync(join(parent, `${prefix}${process.pid}-`));
}

/** Lends a private folder for as long as `work` takes. */
export async function withScratchFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  // /tmp is often in memory, and images are large.
  const folder = makeFolder(process.env.TMPDIR ?? (existsSync("/var/tmp") ? "/var/tmp" : tmpdir()));
  return removingAfterwards(folder, () => work(folder));
}

let socketFolder: string | undefined;
let sockets = 0;

/** A new path that only this user can reach, until the process exits. A socket's must be short, which TMPDIR may not be. */
export function socketPath(): string {
  socketFolder ??= makeFolder("/tmp");
  inUse.add(socketFolder);
  return join(socketFolder, `${++sockets}`);
}

export function withScratchFile<Result>(
  content: string | Buffer,
  work: (file: string) => Promise<Result>,
): Promise<Result> {
  return withScratchFolder(async (folder) => {
    await writeFile(join(folder, "file"), content);
    return work(join(folder, "file"));
  });
}
