import * as fs from "node:fs";

export interface Usage {
  /** Of Pulumi's engine. */
  engineMb: number;
  /** Of the larger of the two Node processes: the program and the providers. */
  nodeMb: number;
  openFiles: number;
}

/** A process may end at any moment. */
function ifAlive<Value>(read: () => Value[]): Value[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const childrenOf = (pid: string): string[] =>
  ifAlive(() =>
    fs
      .readdirSync(`/proc/${pid}/task`)
      .flatMap((task) => fs.readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? []),
  );

const family = (pid: string): string[] => [pid, ...childrenOf(pid).flatMap(family)];

const status = (pid: string, field: string): string =>
  ifAlive(() => [fs.readFileSync(`/proc/${pid}/status`, "utf8")])[0]?.match(`${field}:\\s+(\\S+)`)?.[1] ?? "0";

/** The peaks of the `pulumi` commands that `work` starts. */
export async function peakUsage(work: () => Promise<unknown>): Promise<Usage> {
  const peak = { engineMb: 0, nodeMb: 0, openFiles: 0 };
  const sample = (): void => {
    const engines = childrenOf(`${process.pid}`).filter((pid) => status(pid, "Name") === "pulumi");
    for (const pid of engines.flatMap(family)) {
      const part = engines.includes(pid) ? "engineMb" : "nodeMb";
      peak[part] = Math.max(peak[part], Math.round((Number(status(pid, "VmHWM")) * 1024) / 1e6));
      peak.openFiles = Math.max(peak.openFiles, ifAlive(() => fs.readdirSync(`/proc/${pid}/fd`)).length);
    }
  };
  const timer = setInterval(sample, 250);
  await work().finally(() => clearInterval(timer));
  return peak;
}
