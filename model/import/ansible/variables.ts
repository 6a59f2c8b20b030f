// A host's Ansible variables, which remember which of them have been carried over.
import { isTree, type Tree } from "../../objects";
import { reader } from "./login";

const TEMPLATE = /\{[{%]|^\$ANSIBLE_VAULT/;
const WORDS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

function asFlag(value: unknown): boolean | undefined {
  if (typeof value === "boolean") return value;
  return typeof value === "string" ? WORDS[value.trim().toLowerCase()] : undefined;
}

const isEmpty = (value: unknown): boolean =>
  value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);

export class Variables {
  private readonly carried = new Set<string>();

  constructor(private readonly all: Tree) {}

  /** The first of these that is set, unless it is a template that cannot be filled in. */
  text(...names: string[]): string | undefined {
    const value = reader(this.all, [])(...names);
    if (value !== undefined) for (const name of names) this.carried.add(name);
    return value;
  }

  number(name: string): number | undefined {
    return /^\d+$/.test(this.peek(name) ?? "") ? Number(this.text(name)) : undefined;
  }

  flag(name: string): boolean | undefined {
    const value = asFlag(this.peek(name));
    if (value !== undefined) this.carried.add(name);
    return value;
  }

  list(name: string): unknown[] | undefined {
    return this.structure(name, Array.isArray) as unknown[] | undefined;
  }

  map(name: string): Tree | undefined {
    return this.structure(name, isTree) as Tree | undefined;
  }

  /** Without counting it as carried. */
  peek(name: string): string | undefined {
    return reader(this.all, [])(name);
  }

  /** The names of those that are switched on, and that nothing has carried. */
  leftOver(isHarmless: (name: string, value: unknown) => boolean): string[] {
    return Object.entries(this.all)
      .filter(([name, value]) => !this.carried.has(name) && !/^(ansible_.*|ip)$/.test(name) && !isHarmless(name, value))
      .filter(([, value]) => !isEmpty(value) && asFlag(value) !== false)
      .map(([name]) => name);
  }

  private structure(name: string, fits: (value: unknown) => boolean): unknown {
    const value = this.all[name];
    if (!fits(value) || TEMPLATE.test(JSON.stringify(value).replaceAll('{"', ""))) return undefined;
    this.carried.add(name);
    return value;
  }
}
