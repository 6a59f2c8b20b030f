import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { isFolder, unlessAbsent } from "../clients/local-files";
import { readYaml } from "../model/config/yaml-file";
import type { Inventory, VariableFiles } from "../model/import/ansible/inventory";
import { isTree, type Tree } from "../model/objects";
import { inFile, readUserFile } from "./user-file";

const EXTENSIONS = ["", ".yml", ".yaml", ".json"];

/** Reads group_vars/ and host_vars/ in a folder. `encrypted` lists the files that only Ansible Vault opens. */
export async function readVariableFiles(
  folder: string,
  inventory: Inventory,
): Promise<VariableFiles & { encrypted: string[] }> {
  const encrypted: string[] = [];
  async function variablesAt(path: string): Promise<Tree> {
    if (await isFolder(path)) {
      const names = (await readdir(path))
        .sort()
        .filter((name) => /^[^.]+$|^[^.].*\.(ya?ml|json)$/.test(name) && !name.endsWith("~"));
      let all: Tree = {};
      for (const name of names) all = { ...all, ...(await variablesAt(join(path, name))) };
      return all;
    }
    return inFile(path, async () => {
      const text = await readUserFile(path);
      if (text.startsWith("$ANSIBLE_VAULT")) encrypted.push(path);
      const { root } = text.trim() === "" || encrypted.includes(path) ? { root: {} } : readYaml(text);
      return isTree(root) ? root : {};
    });
  }
  async function read(kind: string, names: string[]): Promise<Map<string, Tree>> {
    const present = new Set(await readdir(join(folder, kind)).catch(unlessAbsent));
    const found = new Map<string, Tree>();
    for (const name of names) {
      const file = EXTENSIONS.map((extension) => name + extension).find((each) => present.has(each));
      if (file !== undefined) found.set(name, await variablesAt(join(folder, kind, file)));
    }
    return found;
  }
  const groups = await read("group_vars", ["all", ...inventory.groups.keys()]);
  return { groups, hosts: await read("host_vars", [...inventory.hosts.keys()]), encrypted };
}
