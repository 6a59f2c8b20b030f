import { parseDocument } from "yaml";
import { isTree, type Tree } from "../../model/objects";
import { type CloudSelector, type Credentials, resolveCredentials } from "../../model/openstack/credentials";
import { dataOf } from "../../model/yaml-data";
import { readFirstFile } from "../local-files";

const FOLDERS = [".", `${process.env.XDG_CONFIG_HOME || "~/.config"}/openstack`, "/etc/openstack"];

async function load(name: string, chosen?: string): Promise<Tree | undefined> {
  const usual = FOLDERS.flatMap((folder) => [`${folder}/${name}.yaml`, `${folder}/${name}.yml`]);
  const file = await readFirstFile(chosen ? [chosen, ...usual] : usual);
  if (file === undefined) return undefined;
  // Every value but null as text, so that a password of digits keeps its zeros.
  const content = dataOf(
    parseDocument(file.text, { schema: "failsafe", customTags: ["null"], merge: true }),
    file.path,
  );
  return isTree(content) ? content : {};
}

export async function findCredentials(selector: CloudSelector): Promise<Credentials> {
  const { env } = process;
  if (!(selector.name ?? env.OS_CLOUD)) return resolveCredentials(selector, {}, env);
  const files = {
    clouds: await load("clouds", env.OS_CLIENT_CONFIG_FILE),
    secure: await load("secure", env.OS_CLIENT_SECURE_FILE),
    profiles: await load("clouds-public"),
  };
  return resolveCredentials(selector, files, env);
}
