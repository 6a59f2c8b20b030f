import { keyedLines } from "../host-facts";

export interface PackageChange {
  name: string;
  /** Absent for a new package, such as a kernel. */
  from?: string;
  to: string;
}

/** What a host is waiting for. */
export interface Updates {
  packages: PackageChange[];
  /** Why a reboot is due. */
  reboot?: string;
  /** The package manager was cut off, or a package's script failed. */
  isInterrupted: boolean;
  /** The packages that have a security fix. Only `status` asks. */
  fixes: string[];
  coverage?: Coverage;
}

/** How much an offline host can know of its updates. */
export interface Coverage {
  /** The day on which upstream was asked for the bundle. */
  date?: string;
  /** The installed packages that it was not asked about. */
  unchecked: string[];
}

/** What patching did to one node. */
export interface PatchOutcome {
  packages: PackageChange[];
  rebooted: boolean;
  /** Why a reboot is still due. */
  rebootDue?: string;
  /** Offline: how many of its packages the bundle knows nothing of. */
  unchecked?: number;
  seconds: number;
}

const flavourOf = (kernel: string): string => kernel.slice(kernel.lastIndexOf("-") + 1);

/** Debian writes no marker for a new kernel. A board can have several flavours, of which only the running one counts. */
function newerKernel(running: string, installed: string[]): string | undefined {
  const byVersion = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true });
  const rivals = installed.filter((each) => flavourOf(each) === flavourOf(running) && byVersion(each, running) > 0);
  return rivals.sort(byVersion).at(-1);
}

export function parseUpdates(output: string): Updates {
  const found = keyedLines(output);
  const packages = found("Inst").flatMap((line) => {
    const [, name, from, to] = /^(\S+) (?:\[(\S+)\] )?\(([^\s)]+)/.exec(line) ?? [];
    return name === undefined || to === undefined ? [] : [{ name, from, to }];
  });
  const kernel = newerKernel(found("running")[0] ?? "", found("kernel"));
  const marked = found("marker").length > 0 ? "a package asks for it" : undefined;
  const [checked] = found("checked");
  return {
    packages,
    reboot: kernel === undefined ? marked : `kernel ${kernel} is installed`,
    isInterrupted: found("interrupted").length > 0,
    fixes: found("Fix").map((line) => line.replace(/ .*/, "")),
    coverage:
      checked === undefined ? undefined : { date: checked.slice(3) || undefined, unchecked: found("unchecked") },
  };
}

/** What a run that was cut off set out to install, and what is pending now. */
export const mergedChanges = (earlier: PackageChange[], pending: PackageChange[]): PackageChange[] => [
  ...new Map([...earlier, ...pending].map((each) => [each.name, each])).values(),
];

export const describeUnchecked = (count: number): string =>
  `the bundle knows nothing of ${count} of its packages, which may have updates. Make the next one from \`kubestead bundle request\``;

/** Of a machine that has nothing to install. */
export function describeIdle({ coverage }: Updates, securityOnly: boolean): string {
  if (coverage === undefined) return securityOnly ? "is up to date with security updates" : "is up to date";
  if (coverage.unchecked.length > 0)
    return `has nothing to install, but ${describeUnchecked(coverage.unchecked.length)}`;
  return `has every ${securityOnly ? "security " : ""}update that upstream had on ${coverage.date}`;
}

export function describeOutcome({ packages, rebooted, rebootDue, unchecked, seconds }: PatchOutcome): string {
  const names = packages.map(({ name }) => name);
  const listed = `${names.slice(0, 8).join(", ")}${names.length > 8 ? ", ..." : ""}`;
  const changed =
    names.length === 0 ? "no packages" : `${names.length} package${names.length > 1 ? "s" : ""} (${listed})`;
  const due = rebootDue === undefined ? "" : `; a reboot is due, as ${rebootDue}`;
  return `${changed} changed, ${rebooted ? "rebooted" : "not rebooted"}, ${seconds} s${due}${unchecked ? `; ${describeUnchecked(unchecked)}` : ""}`;
}
