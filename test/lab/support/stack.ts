import { spawn } from "node:child_process";
import * as fs from "node:fs";
import * as path from "node:path";
import { parse, stringify } from "yaml";
import { CHECKOUT } from "../../../lab/paths";
import { attempt, run, type Command } from "../../../lab/processes";
import { testLab } from "../../../lab/suites";

export const lab = testLab;

export { devSettings } from "../../../lab/dev";

/** A copy of a checkout as a clone would have it, with nothing compiled. */
export async function cloneCheckout(name: string, checkout = CHECKOUT) {
  const folder = path.join(lab.folder, "projects", name);
  fs.rmSync(folder, { recursive: true, force: true });
  const files = await run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: checkout });
  for (const file of files.split("\0").filter((each) => each && fs.existsSync(path.join(checkout, each)))) {
    fs.cpSync(path.join(checkout, file), path.join(folder, file));
  }
  fs.symlinkSync(path.join(checkout, "node_modules"), path.join(folder, "node_modules"));
  return folder;
}

/** A copy of a checkout with its compiled code, so that each stack need not compile it again. */
export async function copyCheckout(name: string, checkout = CHECKOUT) {
  await run([process.execPath, "entry/compile.js"], { cwd: checkout });
  const folder = await cloneCheckout(name, checkout);
  fs.cpSync(path.join(checkout, "dist"), path.join(folder, "dist"), { recursive: true });
  return folder;
}

/** An example as a project of its own, with kubestead installed from its packed tarball. */
export async function copyExample(name: string) {
  const folder = path.join(lab.folder, "projects", name);
  const modules = path.join(folder, "node_modules");
  fs.rmSync(folder, { recursive: true, force: true });
  fs.cpSync(path.join(CHECKOUT, "examples", name), folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ name, private: true }));
  fs.mkdirSync(path.join(modules, "kubestead"), { recursive: true });
  for (const each of fs.readdirSync(path.join(CHECKOUT, "node_modules"))) {
    fs.symlinkSync(path.join(CHECKOUT, "node_modules", each), path.join(modules, each));
  }
  const tarball = (await run(["npm", "pack", "--silent", "--pack-destination", folder], { cwd: CHECKOUT })).trim();
  await run(["tar", "-xzf", path.join(folder, tarball), "--strip-components=1", "-C", path.join(modules, "kubestead")]);
  return folder;
}

/** A stack driven through the real `pulumi`, inside the lab's network. */
export class Stack {
  /** All that Pulumi has printed, but for what `read` fetched. */
  log = "";
  readonly file: string;

  private constructor(
    readonly name: string,
    readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.file = path.join(folder, `Pulumi.${name}.yaml`);
  }

  static async open(name: string, folder?: string, env: NodeJS.ProcessEnv = {}) {
    const stack = new Stack(name, folder ?? (await copyCheckout(name)), { ...(await lab.environment()), ...env });
    await stack.pulumi("stack", "select", "--create", name);
    return stack;
  }

  write(cluster: unknown) {
    this.writeConfig({ "kubestead:cluster": cluster });
  }

  writeConfig(config: unknown) {
    const { encryptionsalt } = parse(fs.readFileSync(this.file, "utf8"));
    fs.writeFileSync(this.file, stringify({ encryptionsalt, config }, { aliasDuplicateObjects: false }));
  }

  /** Returns the `{ secure }` value that stands for `text` in this stack's file. */
  async encrypt(text: string) {
    await run(this.command(["config", "set", "--secret", "scratch:value", "--", text]), this.options());
    return parse(fs.readFileSync(this.file, "utf8")).config["scratch:value"];
  }

  async attempt(args: string[], env: NodeJS.ProcessEnv = {}) {
    const result = await attempt(this.command(args), this.options(env));
    this.record(`$ pulumi ${args.join(" ")}\n${result.output}`);
    return result;
  }

  async pulumi(...args: string[]) {
    const { code, output } = await this.attempt(args);
    if (code !== 0) throw new Error(`pulumi ${args.join(" ")} failed:\n${diagnostics(output)}`);
    return output;
  }

  /** Returns the diagnostics of a command that must fail. */
  async failing(...args: string[]) {
    const { code, output } = await this.attempt(args);
    if (code === 0) throw new Error(`pulumi ${args.join(" ")} should have failed:\n${diagnostics(output)}`);
    return diagnostics(output);
  }

  up = (...flags: string[]) => this.pulumi(...UP, ...flags);
  failingUp = (...flags: string[]) => this.failing(...UP, ...flags);
  expectNoChanges = (...flags: string[]) => this.pulumi("preview", "--diff", "--expect-no-changes", ...flags);
  destroy = () => this.pulumi(...DESTROY);

  /** What a preview would do to kubestead's own resources, as "OP KIND NAME". `Settings` changes with every edit. */
  async preview() {
    const { code, stdout, output } = await this.attempt(["preview", "--json"]);
    if (code !== 0) throw new Error(`pulumi preview failed:\n${output.slice(-4000)}`);
    const steps: { op: string; urn: string }[] = JSON.parse(stdout).steps;
    return steps
      .filter(({ op, urn }) => op !== "same" && /pulumi-nodejs:dynamic\/kubestead:(?!Settings)/.test(urn))
      .map(({ op, urn }) => `${op} ${urn.replace(/.*kubestead:(\w+)::(cluster\/)?/, "$1 ")}`)
      .sort();
  }

  /** Starts `up`, and ends Pulumi alone with the signal once it has printed `cue` and `when` has resolved. */
  async killUp(cue: RegExp, when: () => Promise<unknown>, signal: NodeJS.Signals = "SIGKILL") {
    const [program, ...args] = this.command(UP);
    const child = spawn(program, args, { cwd: this.folder, env: { ...process.env, ...this.env } });
    let output = "";
    await new Promise((resolve, reject) => {
      child.stdout.on("data", (text) => cue.test((output += text)) && resolve(undefined));
      child.on("exit", () => reject(new Error(`pulumi up ended before ${cue}:\n${diagnostics(output)}`)));
    });
    await when().catch((error) => Promise.reject(new Error(`${error.message}\n${diagnostics(output)}`)));
    // kubestead's provider must end by itself. The installed plugins do not, and would outlive the lab.
    const plugins = await attempt(["pgrep", "--parent", String(child.pid), "--full", "/plugins/resource-"]);
    if (child.exitCode !== null) throw new Error(`pulumi up ended before it could be killed:\n${diagnostics(output)}`);
    await new Promise((resolve) => child.on("exit", resolve).kill(signal));
    if (plugins.code === 0) await attempt(["kill", "-KILL", ...plugins.stdout.trim().split("\n")]);
    this.record(`$ pulumi up (killed)\n${output}`);
    // Pulumi's own lock outlives it.
    await this.pulumi("cancel", "--yes");
  }

  /** Runs a command on a node, through the stack's own `sshConfig` and `sshPrivateKey` outputs. */
  async ssh(node: string, command: string) {
    const { sshConfig, sshPrivateKey } = await this.outputs();
    fs.writeFileSync(path.join(this.folder, "ssh_config"), sshConfig);
    fs.writeFileSync(path.join(this.folder, "ssh_key"), sshPrivateKey, { mode: 0o600 });
    const ssh = ["ssh", "-F", "ssh_config", "-i", "ssh_key", "-o", "BatchMode=yes", node, command] as const;
    return (await run(lab.network.inside(ssh), this.options())).trim();
  }

  /** Runs a command whose output may hold secrets, and so is not logged. */
  read(...args: string[]) {
    return run(this.command(args), this.options());
  }

  /** Pipes a preview into `kubestead report`. */
  async report(previewFlags: string[], ...flags: string[]) {
    const { stdout: input } = await this.attempt(["preview", "--json", ...previewFlags]);
    return reportOn(input, ...flags);
  }

  /** Runs the `kubestead` command in the stack's project. */
  kubestead(...args: string[]) {
    const command = [process.execPath, path.join(CHECKOUT, "entry/cli.js"), ...args, "--stack", this.name] as const;
    return attempt(lab.network.inside(command), this.options());
  }

  async outputs() {
    return JSON.parse(await this.read("stack", "output", "--json", "--show-secrets"));
  }

  private record(text: string) {
    this.log += text;
    fs.appendFileSync(path.join(lab.folder, "pulumi.log"), text);
  }

  private command(args: string[]): Command {
    return lab.network.inside(["pulumi", "--non-interactive", "--color=never", ...args]);
  }

  private options(env: NodeJS.ProcessEnv = {}) {
    return { cwd: this.folder, env: { ...this.env, ...env } };
  }
}

/** What `kubestead report` makes of the output of `pulumi preview --json`. */
export const reportOn = (preview: string, ...flags: string[]) =>
  attempt([process.execPath, path.join(CHECKOUT, "entry/cli.js"), "report", ...flags], { input: preview });

export const UP = ["up", "--yes", "--skip-preview"];
export const DESTROY = ["destroy", "--yes", "--skip-preview"];

const diagnostics = (output: string) =>
  output
    .slice(Math.max(0, output.indexOf("Diagnostics:")))
    .replace(/^Outputs:[^]*/m, "")
    .slice(-12000);

/** Everything that the backend has stored: checkpoints, their backups and the history. */
export function storedState() {
  const files = fs
    .readdirSync(lab.stateFolder, { recursive: true })
    .map((name) => path.join(lab.stateFolder, `${name}`));
  return files
    .filter((file) => fs.statSync(file).isFile())
    .map((file) => fs.readFileSync(file, "utf8"))
    .join("\n");
}

/** Forgets every stack, with its history. */
export function clearBackend() {
  fs.rmSync(path.join(lab.stateFolder, ".pulumi"), { recursive: true, force: true });
}
