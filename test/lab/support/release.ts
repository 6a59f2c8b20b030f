import * as fs from "node:fs";
import * as path from "node:path";
import { CHECKOUT } from "../../../lab/paths";
import { run } from "../../../lab/processes";
import { lab } from "./stack";

const RELEASE = "cf2c6d6";

export async function checkoutOfRelease() {
  const folder = path.join(lab.folder, "projects", RELEASE);
  fs.rmSync(folder, { recursive: true, force: true });
  await run(["git", "clone", "--quiet", "--no-checkout", CHECKOUT, folder]);
  await run(["git", "checkout", "--quiet", RELEASE], { cwd: folder });
  fs.symlinkSync(path.join(CHECKOUT, "node_modules"), path.join(folder, "node_modules"));
  return folder;
}
