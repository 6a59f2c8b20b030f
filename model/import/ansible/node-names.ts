import { isAddress } from "../../addresses";
import { groupBy } from "../../objects";
import type { InventoryHost } from "./inventory";

/** Nodes are known by their short names, as long as those differ. */
export function nodeNames(hosts: InventoryHost[]): string[] {
  const valid = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^a-z\d]+/g, "-")
      .slice(0, 56)
      .replace(/^-|-$/g, "") || "node";
  const short = hosts.map(({ name }) => valid(isAddress(name) ? `node-${name}` : name.replace(/\..*/s, "")));
  const distinct = (names: string[], otherwise: (index: number) => string): string[] => {
    const uses = groupBy(names, String);
    return names.map((name, index) => (uses.get(name)?.length === 1 ? name : otherwise(index)));
  };
  const long = distinct(short, (index) => valid(hosts[index]?.name ?? ""));
  return distinct(long, (index) => `${long[index] ?? ""}-${index + 1}`);
}
