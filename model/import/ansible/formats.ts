// Ansible's two inventory formats. No message quotes a line, since it may hold a password.
import { readYaml } from "../../config/yaml-file";
import { messageOf, show, UserError } from "../../errors";
import { isTree, type Tree } from "../../objects";
import { addImpliedGroups } from "./groups";
import { Inventory } from "./inventory";

/** As a shell splits them, up to a comment. */
export function words(line: string): string[] {
  const found: (string | undefined)[] = [undefined];
  for (const [token, single, double] of line.matchAll(/'([^']*)'|"((?:[^"\\]|\\.)*)"|\\.|\s+|[^\s'"\\#]+|./gs)) {
    if (token === "#") break;
    if (token === "'" || token === '"') throw new UserError("a quote is not closed");
    if (token.trim() === "") found.push(undefined);
    else found.push((found.pop() ?? "") + (single ?? double?.replace(/\\(["\\])/g, "$1") ?? token.replace(/^\\/, "")));
  }
  return found.filter((word) => word !== undefined);
}

function assignment(text: string): [string, unknown] {
  const at = text.indexOf("=");
  if (at < 1) throw new UserError("expected NAME=VALUE");
  const value = text.slice(at + 1).trim();
  const [, , quoted] = /^(["'])(.*)\1(?:\s*#.*)?$/s.exec(value) ?? [];
  const [, number] = /^([1-9]\d*)(?:\s*#.*)?$/.exec(value) ?? [];
  return [text.slice(0, at).trim(), quoted ?? (number === undefined ? value : Number(number))];
}

function fromIni(text: string): Inventory {
  const inventory = new Inventory();
  let group = "ungrouped";
  let kind = "hosts";
  for (const [index, written] of text.split("\n").entries()) {
    const line = written.trim();
    if (/^([#;]|$)/.test(line)) continue;
    try {
      const [, name, suffix = "hosts"] = /^\[\s*([^:\]\s]+)(?::(\w+))?\s*\]\s*(?:[#;].*)?$/.exec(line) ?? [];
      if (name !== undefined) {
        group = name;
        kind = suffix.toLowerCase();
        if (!["hosts", "vars", "children"].includes(kind))
          throw new UserError(`${show(suffix)} is not vars or children`);
        inventory.group(group);
      } else if (kind === "vars") {
        const [key, value] = assignment(line);
        inventory.group(group).variables[key] = value;
      } else {
        const [first = "", ...rest] = words(line);
        if (/^\[[^\]]*\]?$|=|:$/.test(first)) throw new UserError("expected a host, or a group such as [workers]");
        if (kind === "children") inventory.addChild(group, first);
        else inventory.addHosts(group, first, Object.fromEntries(rest.map(assignment)));
      }
    } catch (error) {
      throw new UserError(`line ${index + 1}: ${messageOf(error)}.`);
    }
  }
  return inventory;
}

function fromYaml(text: string): Inventory {
  const file = readYaml(text);
  const inventory = new Inventory();
  const refuse = (path: string[], cause: string): never => {
    throw new UserError(`line ${file.lineOf(path)}: ${cause}.`);
  };
  const mapAt = (path: string[], value: unknown): Tree => {
    if (typeof value === "string" && ["hosts", "children"].includes(path.at(-1) ?? "")) return { [value]: null };
    if (value === undefined || value === null) return {};
    return isTree(value) ? value : refuse(path, `${show(path.at(-1) ?? "the file")} must be a map`);
  };
  const read = (name: string, path: string[], written: unknown): void => {
    const { hosts, vars, children, ...others } = mapAt(path, written);
    for (const key of Object.keys(others)) refuse([...path, key], `${show(key)} is not hosts, vars or children`);
    const group = inventory.group(name);
    group.variables = { ...group.variables, ...mapAt([...path, "vars"], vars) };
    for (const [host, variables] of Object.entries(mapAt([...path, "hosts"], hosts)))
      inventory.addHosts(name, host, mapAt([...path, "hosts", host], variables));
    for (const [child, body] of Object.entries(mapAt([...path, "children"], children))) {
      inventory.addChild(name, child);
      read(child, [...path, "children", child], body);
    }
  };
  for (const [name, body] of Object.entries(mapAt([], file.root))) read(name, [name], body);
  return inventory;
}

/** By its content, since an inventory is often just called `hosts`. */
export function readInventory(text: string): Inventory {
  if (text.startsWith("$ANSIBLE_VAULT"))
    throw new UserError("it is encrypted. Import a copy from `ansible-vault view`.");
  const first = text.split("\n").find((line) => !/^\s*([#;]|$)/.test(line)) ?? "";
  return addImpliedGroups(/^\s*(---|\{|[^\s[=:]+\s*:(\s|$))/.test(first) ? fromYaml(text) : fromIni(text));
}
