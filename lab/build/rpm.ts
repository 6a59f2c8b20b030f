// Real RPM packages, around files that the lab has.
import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { installPackages } from "../requirements";

export interface RpmRecipe {
  name: string;
  version?: string;
  /** A folder with its files, as from the root. Without one it is empty. */
  tree?: string;
  /** Lines such as `Requires: NAME`. */
  headers?: string[];
  postInstall?: string;
}

const PLAIN_BUILD = ["__os_install_post %{nil}", "_build_id_links none", "_binary_payload w1.gzdio"];

export async function buildRpm(out: string, recipe: RpmRecipe): Promise<void> {
  const { name, version = "1", tree, headers = [], postInstall } = recipe;
  await installPackages(["rpm", "createrepo-c"]);
  const scratch = fs.mkdtempSync(`${out}.build-`);
  const files = tree === undefined ? "" : await run(["find", tree, "!", "-type", "d", "-printf", '"/%P"\\n']);
  const spec = [
    ...[`Name: ${name}`, `Version: ${version}`, "Release: 1.el9", "Summary: lab", "License: none", "AutoReqProv: no"],
    ...[...headers, "%description", "%install", tree === undefined ? ":" : `cp -a ${tree}/. %{buildroot}`],
    ...(postInstall === undefined ? [] : ["%post", postInstall]),
    ...["%files", files],
  ];
  fs.writeFileSync(path.join(scratch, "spec"), spec.join("\n"));
  const naming = ["_rpmfilename %%{NAME}-%%{VERSION}.rpm", `_topdir ${scratch}`, `_rpmdir ${out}`];
  const macros = [...PLAIN_BUILD, ...naming].flatMap((macro) => ["--define", macro]);
  await run(["rpmbuild", "--quiet", "-bb", ...macros, path.join(scratch, "spec")]);
  fs.rmSync(scratch, { recursive: true });
}
