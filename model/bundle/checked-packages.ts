// The list of what was looked up upstream for a bundle, by which a host can tell which of its packages were not.
import type { System } from "./request";

export const checkedFile = (architecture: string): string => `checked-${architecture}`;

/** A name stands for any version of a package that is offered. Of the others, only the versions asked about are known. */
export function checkedList(packages: { name: string }[], systems: System[], date: string): string {
  const offered = new Set(packages.map(({ name }) => name));
  const asked = systems.flatMap((system) =>
    Object.entries(system.packages).flatMap(([name, version]) => (offered.has(name) ? [] : `${name}=${version}`)),
  );
  return [date.slice(0, 10), ...[...new Set([...offered, ...asked])].sort(), ""].join("\n");
}
