import * as fs from "node:fs";
import * as path from "node:path";
import { stringify } from "yaml";
import { Lab } from "../lab/lab";
import { CHECKOUT } from "../lab/paths";
import { run } from "../lab/processes";
import { installPackages } from "../lab/requirements";

export const benchLab = new Lab("bench");

export const UP = ["up", "--yes", "--skip-preview"];
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export async function inLab<Result>(work: () => Promise<Result>): Promise<Result> {
  await installPackages(["time"]);
  await run([process.execPath, path.join(CHECKOUT, "entry/compile.js")]);
  await benchLab.down();
  await benchLab.up();
  return work().finally(() => benchLab.down());
}

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** The median of `ROUNDS` runs. */
export async function typical(measure: (round: number) => Promise<number>): Promise<number> {
  const results: number[] = [];
  for (let round = 0; round < ROUNDS; round++) results.push(await measure(round));
  return median(results);
}

/** A project of its own with one stack. Without `program`, it runs kubestead's. */
export class BenchStack {
  private readonly folder: string;
  /** Of the largest process of the last command. */
  peakMb = 0;

  private constructor(private readonly name: string) {
    this.folder = path.join(benchLab.folder, "projects", name);
  }

  static async open(name: string, program = 'module.exports = require("kubestead/program");'): Promise<BenchStack> {
    const stack = new BenchStack(name);
    const modules = path.join(stack.folder, "node_modules");
    fs.mkdirSync(modules, { recursive: true });
    fs.symlinkSync(CHECKOUT, path.join(modules, "kubestead"));
    fs.symlinkSync(path.join(CHECKOUT, "node_modules/@pulumi"), path.join(modules, "@pulumi"));
    fs.copyFileSync(path.join(CHECKOUT, "Pulumi.yaml"), path.join(stack.folder, "Pulumi.yaml"));
    fs.writeFileSync(path.join(stack.folder, "package.json"), "{}");
    fs.writeFileSync(path.join(stack.folder, "program.js"), program);
    await stack.pulumi("stack", "init", name);
    return stack;
  }

  get stateBytes(): number {
    return fs.statSync(path.join(benchLab.stateFolder, `.pulumi/stacks/kubestead/${this.name}.json`)).size;
  }

  write(cluster: object): void {
    const file = path.join(this.folder, `Pulumi.${this.name}.yaml`);
    const salt = /^encryptionsalt.*\n/m.exec(fs.readFileSync(file, "utf8"))?.[0] ?? "";
    fs.writeFileSync(
      file,
      salt + stringify({ config: { "kubestead:cluster": cluster } }, { aliasDuplicateObjects: false }),
    );
  }

  /** Returns the seconds that it took. */
  async pulumi(...args: string[]): Promise<number> {
    const [report, env] = [path.join(this.folder, "peak"), await benchLab.environment()];
    const command = benchLab.network.inside([
      "/usr/bin/time",
      "--format=%M",
      `--output=${report}`,
      "pulumi",
      "--non-interactive",
      ...args,
    ]);
    const took = await seconds(() => run(command, { cwd: this.folder, env }));
    this.peakMb = Math.round((Number(fs.readFileSync(report, "utf8")) * 1024) / 1e6);
    return took;
  }
}
