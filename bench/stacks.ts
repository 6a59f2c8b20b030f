import * as fs from "node:fs";
import * as path from "node:path";
import { stringify } from "yaml";
import { Lab } from "../lab/lab";
import { CHECKOUT } from "../lab/paths";
import { type Command, run } from "../lab/processes";
import { seconds } from "./measure";

const UP = ["up", "--yes", "--skip-preview"];

export const benchLab = new Lab("bench");

export async function inLab<Result>(work: () => Promise<Result>): Promise<Result> {
  await benchLab.down();
  await benchLab.up();
  return work().finally(() => process.env.KUBESTEAD_LAB_KEEP ?? benchLab.down());
}

/** Runs a command inside the lab, with its tools and its key. */
export const runInLab = async (command: Command, { cwd = benchLab.folder, env = {} } = {}): Promise<string> =>
  run(benchLab.network.inside(command), { cwd, env: { ...(await benchLab.environment()), ...env } });

/** A project of its own with one stack. Each command returns the seconds that it took. */
export class BenchStack {
  readonly folder: string;

  private constructor(private readonly name: string) {
    this.folder = path.join(benchLab.folder, "projects", name);
  }

  static async open(name: string, program = 'module.exports = require("kubestead/program");'): Promise<BenchStack> {
    const stack = new BenchStack(name);
    const modules = path.join(stack.folder, "node_modules");
    fs.mkdirSync(path.join(modules, "@pulumi"), { recursive: true });
    fs.symlinkSync(CHECKOUT, path.join(modules, "kubestead"));
    fs.symlinkSync(path.join(CHECKOUT, "node_modules/@pulumi/pulumi"), path.join(modules, "@pulumi/pulumi"));
    fs.copyFileSync(path.join(CHECKOUT, "Pulumi.yaml"), path.join(stack.folder, "Pulumi.yaml"));
    fs.writeFileSync(path.join(stack.folder, "package.json"), "{}");
    fs.writeFileSync(path.join(stack.folder, "program.js"), program);
    await stack.pulumi(["stack", "init", name]);
    return stack;
  }

  get stateBytes(): number {
    return fs.statSync(this.stateFile).size;
  }

  /** Without the stack itself and its provider. */
  async resourceCount(): Promise<number> {
    const state = JSON.parse(await this.read("stack", "export")) as { deployment: { resources: unknown[] } };
    return state.deployment.resources.length - 2;
  }

  write(cluster: object): this {
    const file = path.join(this.folder, `Pulumi.${this.name}.yaml`);
    const salt = /^encryptionsalt.*\n/m.exec(fs.readFileSync(file, "utf8"))?.[0] ?? "";
    const config = stringify({ config: { "kubestead:cluster": cluster } }, { aliasDuplicateObjects: false });
    fs.writeFileSync(file, salt + config);
    return this;
  }

  up(...flags: string[]): Promise<number> {
    return this.pulumi([...UP, ...flags]);
  }

  preview(...flags: string[]): Promise<number> {
    return this.pulumi(["preview", ...flags]);
  }

  read(...args: string[]): Promise<string> {
    return runInLab(["pulumi", "--non-interactive", ...args], { cwd: this.folder });
  }

  private get stateFile(): string {
    return path.join(benchLab.stateFolder, `.pulumi/stacks/kubestead/${this.name}.json`);
  }

  private pulumi(args: string[]): Promise<number> {
    return seconds(async () => {
      const output = await runInLab(["pulumi", "--non-interactive", ...args], { cwd: this.folder });
      fs.appendFileSync(path.join(benchLab.folder, "pulumi.log"), output);
    });
  }
}
