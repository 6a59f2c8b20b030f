import { existsSync, readFileSync } from "node:fs";
import * as path from "node:path";
import { CONFIG_KEY } from "../model/config/cluster";
import { readStackFile, type StackFile } from "../model/config/stack-file";
import { readYaml, textOf } from "../model/config/yaml-file";
import { messageOf, UserError } from "../model/errors";
import { valueAt } from "../model/objects";

const EXTENSIONS = ["yaml", "yml", "json"];

export type WrittenSettings = { written: unknown } | { unreadableStackFile: string };

const findFile = (folder: string, stem: string): string | undefined =>
  EXTENSIONS.map((extension) => path.join(folder, `${stem}.${extension}`)).find((file) => existsSync(file));

function readFile(file: string): unknown {
  try {
    return readYaml(textOf(readFileSync(file))).root;
  } catch (error) {
    throw new UserError(`${file} cannot be read: ${messageOf(error).replace(/\.$/, "")}.`);
  }
}

/** Pulumi tells a program neither which file it read nor what `--config-file` named, so this looks where it does by default. */
function findStackFile(stack: string, projectFolder: string): string {
  const projectFile = findFile(projectFolder, "Pulumi");
  const configured = projectFile && valueAt(readFile(projectFile), ["stackConfigDir"]);
  const folder = path.join(projectFolder, typeof configured === "string" ? configured : "");
  const file = findFile(folder, `Pulumi.${stack}`);
  if (file === undefined) throw new UserError(`there is no ${path.join(folder, `Pulumi.${stack}.yaml`)}.`);
  return file;
}

function settingsIn(file: string): unknown {
  const root = readFile(file);
  // Pulumi lets a stack file leave out its own project's name.
  const settings = valueAt(root, ["config", CONFIG_KEY]) ?? valueAt(root, ["config", "cluster"]);
  if (settings !== undefined) return settings;
  // They come from Pulumi ESC, so the file has no secret to give away.
  if (valueAt(root, ["environment"]) !== undefined) return {};
  throw new UserError(`${file} has no "${CONFIG_KEY}", so the settings come from another file.`);
}

/** A stack's settings as its file has them, or else why they are not known. */
export function writtenSettings(stack: string, projectFolder = "."): WrittenSettings {
  try {
    return { written: settingsIn(findStackFile(stack, projectFolder)) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { unreadableStackFile: error.message };
  }
}

/** What only the file's text shows. Nothing, if `settings` came from another file. */
export function slipsInStackFile(
  stack: string,
  settings: unknown,
  projectFolder = ".",
): Pick<StackFile, "losses" | "warnings"> {
  try {
    const file = readStackFile(readFileSync(findStackFile(stack, projectFolder)));
    if (valueAt(file.cluster, ["name"]) === valueAt(settings, ["name"])) return file;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
  return { losses: [], warnings: [] };
}
