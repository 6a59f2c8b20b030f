import { execFile } from "node:child_process";
import { Semaphore } from "async-mutex";
import { UserError } from "../../model/errors";
import { withoutPrompts } from "../../model/libvirt/uri";
import { Xml } from "../../model/libvirt/xml";
import { withScratchFile } from "../scratch";

/** Each call to a remote hypervisor is an SSH login, and sshd refuses too many at once. */
const CALLS_AT_ONCE = 4;

const PREFIX = { domain: "", network: "net-", pool: "pool-" };
export type ObjectKind = keyof typeof PREFIX;

/** libvirt was reached, and refused. */
export class VirshError extends UserError {}

/** For `catch`, where a refusal is as good as success. */
export function ignoreRefusal(error: unknown): undefined {
  if (error instanceof VirshError) return undefined;
  throw error;
}

/** One hypervisor, through `virsh`, which takes every libvirt URI. */
export class Virsh {
  private static readonly shared = new Map<string, Virsh>();
  private readonly calls = new Semaphore(CALLS_AT_ONCE);

  private constructor(readonly uri: string) {}

  static at(uri: string): Virsh {
    const virsh = Virsh.shared.get(uri) ?? new Virsh(uri);
    Virsh.shared.set(uri, virsh);
    return virsh;
  }

  /** Its URI without the parameters, for messages. */
  get name(): string {
    return this.uri.replace(/\?.*/, "");
  }

  run(args: string[], seconds = 300): Promise<string> {
    const command = ["--quiet", "--connect", withoutPrompts(this.uri), ...args];
    const options = { env: { ...process.env, LC_ALL: "C" }, timeout: seconds * 1000, maxBuffer: 64 * 2 ** 20 };
    const call = (): Promise<string> =>
      new Promise((resolve, reject) => {
        execFile("virsh", command, options, (error, stdout, stderr) => {
          const cause = stderr
            .replace(/^error: /gm, "")
            .trim()
            .replace(/\s*\n\s*/g, ": ");
          if (error === null) resolve(stdout.trim());
          else if (error.code === "ENOENT")
            reject(new UserError("virsh is not installed. It comes in the package libvirt-clients, or libvirt."));
          else if (error.killed)
            reject(new UserError(`${this.name}: \`virsh ${args[0] ?? ""}\` had not ended after ${seconds} s.`));
          else if (cause.includes("failed to connect to the hypervisor"))
            reject(new UserError(`Cannot reach the hypervisor ${this.name}: ${cause}`));
          else reject(new VirshError(`${this.name}: ${cause}`));
        }).stdin?.end();
      });
    return this.calls.runExclusive(call);
  }

  /** Runs a command whose last argument is a file of XML. */
  withXml(args: string[], xml: string): Promise<string> {
    return withScratchFile(xml, (file) => this.run([...args, file]));
  }

  async names(kind: ObjectKind, filter: "--all" | "--inactive" | "--autostart" = "--all"): Promise<string[]> {
    const listing = await this.run([
      `${PREFIX[kind]}list`,
      "--name",
      filter,
      ...(filter === "--autostart" ? ["--all"] : []),
    ]);
    return listing.split("\n").map((name) => name.trim());
  }

  /** Undefined only if the hypervisor itself lists no such object. A failure never passes for absence. */
  async find(kind: ObjectKind, name: string, ...flags: string[]): Promise<Xml | undefined> {
    try {
      return Xml.parse(await this.run([`${PREFIX[kind]}dumpxml`, name, ...flags]));
    } catch (error) {
      if (error instanceof VirshError && !(await this.names(kind)).includes(name)) return undefined;
      throw error;
    }
  }

  /** As `find`, but refuses an object that has the name and not the UUID. */
  async findOurs(kind: ObjectKind, name: string, uuid: string): Promise<Xml | undefined> {
    const found = await this.find(kind, name);
    if (found === undefined || found.text("uuid") === uuid) return found;
    throw new UserError(
      `${this.name} has a ${kind} named ${name} that this stack did not make. It was left alone. Remove it, or use another name.`,
    );
  }

  async isActive(kind: ObjectKind, name: string): Promise<boolean> {
    return !(await this.names(kind, "--inactive")).includes(name);
  }
}
