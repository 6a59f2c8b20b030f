// The record of patching, in ConfigMaps. It outlives the nodes, the stack's state and a killed run.
import type { Metadata } from "../kubernetes-objects";
import { shortDigest } from "../objects";
import type { PackageChange } from "./updates";

export const HISTORY_LABEL = "kubestead/history";

/** What one run did to one machine. */
export interface PatchRecord {
  /** When it began there. */
  time: string;
  revision: string;
  /** The id of the bundle that the packages came from. */
  bundle?: string;
  node: string;
  packages: PackageChange[];
  rebooted: boolean;
  rebootDue?: string;
  /** False after a failure or a kill: the packages are then those that it set out to install. */
  isFinished: boolean;
  /** Until it is finished: which boot the machine was in. */
  bootMark?: string;
}

export interface HistoryMap {
  metadata: Pick<Metadata, "name" | "labels">;
  data?: Record<string, string>;
}

type Stored = Omit<PatchRecord, "packages"> & { version: 1; packages?: string };

const mapNamed = (kind: string, content: unknown): HistoryMap => ({
  metadata: { name: `kubestead-${kind}-${shortDigest(content)}`, labels: { [HISTORY_LABEL]: kind } },
});

/** One for each time that a revision is set. */
export const runMap = (revision: string, serial = 0): HistoryMap => mapNamed("patches", [revision, serial]);

/** Apart from the run's, and once for all machines that share it, since a ConfigMap holds 1 MiB. */
export const packagesMap = (packages: PackageChange[]): HistoryMap => ({
  ...mapNamed("packages", packages),
  data: { packages: JSON.stringify(packages) },
});

/** A machine that is patched again gets another key, so nothing is overwritten but a record that was not finished. */
export function entryOf({ packages, ...record }: PatchRecord): Record<string, string> {
  const list = packages.length === 0 ? undefined : packagesMap(packages).metadata.name;
  const stored: Stored = { version: 1, ...record, packages: list };
  return { [`${record.node}.${Date.parse(record.time)}`]: JSON.stringify(stored) };
}

/** The oldest first. */
export function recordsIn(maps: HistoryMap[]): PatchRecord[] {
  const lists = new Map(maps.map(({ metadata, data }) => [metadata.name, data?.packages]));
  const runs = maps.filter(({ metadata }) => metadata.labels?.[HISTORY_LABEL] === "patches");
  const records = runs.flatMap(({ data = {} }) =>
    Object.values(data).map((text) => {
      const { version, packages = "", ...record } = JSON.parse(text) as Stored;
      return { ...record, packages: JSON.parse(lists.get(packages) ?? "[]") as PackageChange[] };
    }),
  );
  return records.sort((a, b) => a.time.localeCompare(b.time) || a.node.localeCompare(b.node));
}
