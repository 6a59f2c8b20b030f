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
  /** dpkg was cut off, or a package's script failed. */
  isInterrupted: boolean;
}

/** What patching did to one node. */
export interface PatchOutcome {
  packages: PackageChange[];
  rebooted: boolean;
  /** Why a reboot is still due. */
  rebootDue?: string;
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
    const [, name, from, to] = /^(\S+) (?:\[(\S+)\] )?\((\S+)/.exec(line) ?? [];
    return name === undefined || to === undefined ? [] : [{ name, from, to }];
  });
  const kernel = newerKernel(found("running")[0] ?? "", found("kernel"));
  const marked = found("marker").length > 0 ? "a package asks for it" : undefined;
  return {
    packages,
    reboot: kernel === undefined ? marked : `kernel ${kernel} is installed`,
    isInterrupted: found("interrupted").length > 0,
  };
}

export function describeOutcome({ packages, rebooted, rebootDue, seconds }: PatchOutcome): string {
  const names = packages.map(({ name }) => name);
  const listed = `${names.slice(0, 8).join(", ")}${names.length > 8 ? ", ..." : ""}`;
  const changed =
    names.length === 0 ? "no packages" : `${names.length} package${names.length > 1 ? "s" : ""} (${listed})`;
  const due = rebootDue === undefined ? "" : `; a reboot is due, as ${rebootDue}`;
  return `${changed} changed, ${rebooted ? "rebooted" : "not rebooted"}, ${seconds} s${due}`;
}
