import { LIMITS } from "../../config/limits";
import { show, UserError } from "../../errors";
import type { Tree } from "../../objects";

interface Group {
  hosts: Set<string>;
  children: Set<string>;
  variables: Tree;
}

/** What group_vars/ and host_vars/ have, by name. */
export interface VariableFiles {
  groups: Map<string, Tree>;
  hosts: Map<string, Tree>;
}

export interface InventoryHost {
  name: string;
  /** With their ancestors, the most general first. */
  groups: string[];
  variables: Tree;
}

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const tooMany = (): UserError => new UserError(`more than the limit of ${LIMITS.nodes} hosts`);

/** web[01:03] and db-[a:c], with an optional step. */
export function expandRange(pattern: string): string[] {
  const [, head = "", first, last = "", step = "1", tail = ""] =
    /^([^[]*)\[(\w*):(\w+)(?::(\d+))?\](.*)$/s.exec(pattern) ?? [];
  if (first === undefined) return [pattern];
  const isLetters = /^[a-z]{2}$/i.test(first + last);
  const [from = 0, to = 0] = [first, last].map((end) => (isLetters ? LETTERS.indexOf(end) : Number(end)));
  const width = /^0\d/.test(first) ? first.length : 0;
  if (!(from <= to) || Number(step) < 1 || (width > 0 && last.length !== width))
    throw new UserError(`${show(pattern)} is not a valid range of hosts`);
  const length = Math.floor((to - from) / Number(step)) + 1;
  const tails = expandRange(tail);
  if (length * tails.length > LIMITS.nodes) throw tooMany();
  return Array.from({ length }, (_, index) => from + index * Number(step))
    .map((value) => (isLetters ? LETTERS[value] : `${value}`.padStart(width, "0")))
    .flatMap((middle) => tails.map((end) => `${head}${middle}${end}`));
}

/** Hosts and groups as they are written, whatever the file's format. */
export class Inventory {
  readonly groups = new Map<string, Group>();
  readonly hosts = new Map<string, Tree>();

  group(name: string): Group {
    const group = this.groups.get(name) ?? { hosts: new Set(), children: new Set(), variables: {} };
    this.groups.set(name, group);
    return group;
  }

  addHosts(group: string, pattern: string, variables: Tree): void {
    if (pattern.length > 300) throw new UserError(`${show(pattern)} is too long for a host's name`);
    const [, hosts = pattern, port] = /^((?:[^:[]|\[[^\]]*\])+):(\d+)$/.exec(pattern) ?? [];
    for (const name of expandRange(hosts)) {
      this.hosts.set(name, { ...this.hosts.get(name), ...(port && { ansible_port: Number(port) }), ...variables });
      this.group(group).hosts.add(name);
    }
    if (this.hosts.size > LIMITS.nodes) throw tooMany();
  }

  addChild(parent: string, child: string): void {
    this.group(parent).children.add(child);
    this.group(child);
  }

  /** Each host with its variables, by Ansible's precedence. */
  resolve(files: VariableFiles): InventoryHost[] {
    const ordered = this.generalFirst();
    const members = new Map<string, Set<string>>();
    for (const name of ordered.toReversed()) {
      const { hosts, children } = this.group(name);
      const inherited = [...children].flatMap((child) => [...(members.get(child) ?? [])]);
      members.set(name, new Set(name === "all" ? this.hosts.keys() : [...hosts, ...inherited]));
    }
    return [...this.hosts].map(([name, own]) => {
      const groups = ordered.filter((group) => members.get(group)?.has(name));
      const layers = [
        ...groups.map((group) => this.group(group).variables),
        ...groups.map((group) => files.groups.get(group)),
        own,
        files.hosts.get(name),
      ];
      return { name, groups, variables: Object.fromEntries(layers.flatMap((layer) => Object.entries(layer ?? {}))) };
    });
  }

  /** By depth, then by priority, then by name. */
  private generalFirst(): string[] {
    this.group("all");
    const depths = new Map<string, number>();
    const descend = (name: string, path: string[]): void => {
      if (path.includes(name)) throw new UserError(`the group ${show(name)} is among its own children.`);
      if (path.length > LIMITS.depth) throw new UserError(`groups are nested more than ${LIMITS.depth} levels deep.`);
      if ((depths.get(name) ?? -1) >= path.length) return;
      depths.set(name, path.length);
      for (const child of this.group(name).children) descend(child, [...path, name]);
    };
    for (const name of this.groups.keys()) descend(name, name === "all" ? [] : ["all"]);
    const priority = (name: string): number => Number(this.group(name).variables.ansible_group_priority ?? 1);
    return [...this.groups.keys()].sort(
      (a, b) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0) || priority(a) - priority(b) || (a < b ? -1 : 1),
    );
  }
}
