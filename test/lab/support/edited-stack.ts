// A stack whose file each test edits further. The file is kept beside the lab, so that a run can be resumed.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { run } from "../../../lab/processes";
import { merge } from "../../../model/objects";
import { Kubectl } from "./cluster";
import { copyCheckout, lab, Stack } from "./stack";

export class EditedStack {
  stack: Stack;
  private readonly savedFile: string;

  constructor(readonly name: string) {
    this.savedFile = path.join(lab.folder, `Pulumi.${name}.yaml`);
  }

  async open() {
    const folder = await copyCheckout(this.name);
    const isResumed = process.env.KUBESTEAD_LAB_RESUME !== undefined && fs.existsSync(this.savedFile);
    if (isResumed) fs.copyFileSync(this.savedFile, path.join(folder, path.basename(this.savedFile)));
    this.stack = await Stack.open(this.name, folder);
  }

  get settings() {
    return parse(fs.readFileSync(this.stack.file, "utf8")).config["kubestead:cluster"];
  }

  kubectl = () => Kubectl.of(this.stack);

  write(settings: object) {
    this.stack.write(settings);
    fs.copyFileSync(this.stack.file, this.savedFile);
  }

  edit(change: object) {
    this.write(merge(this.settings, change as never));
    return this.stack.up();
  }

  async createBundle(...flags: string[]) {
    const command = [process.execPath, "entry/cli.js", "bundle", "create", this.stack.file, ...flags] as const;
    return run(lab.network.inside(command), { cwd: this.stack.folder, env: await lab.environment() });
  }

  async cli(...args: string[]) {
    const { code, output } = await this.stack.kubestead(...args);
    if (code !== 0) throw new Error(`kubestead ${args.join(" ")} failed:\n${output}`);
    return output;
  }
}
