// What is wrong with a running cluster, and what to do about it.
import { isSame, isZero, leaves } from "./adoption/trees";
import { formatPath } from "./errors";
import type { Node } from "./kubernetes-objects";
import { type Tree, valueAt } from "./objects";

const ADVICE: [RegExp, string][] = [
  [/cni|NetworkPluginNotReady/i, "Look at the pod network's pod on that node."],
  [/container runtime|PLEG/i, "Look at `journalctl -u containerd` there."],
  [/shutting down/i, "Wait for its reboot."],
];

/** `stopped` are the units that do not run, or undefined if the host does not answer. */
export function whyNotReady(node: Node | undefined, stopped: string[] | undefined): string {
  if (stopped === undefined) return "Its host does not answer. Start it, or delete it from the stack file.";
  if (stopped.length > 0)
    return `Its ${stopped.join(" and ")} ${stopped.length > 1 ? "are" : "is"} stopped. \`pulumi up --refresh\` repairs that.`;
  if (node === undefined) return "The cluster has no such Node. `pulumi up --refresh` joins it again.";
  const { message = "It has reported no status", status } =
    node.status?.conditions?.find(({ type }) => type === "Ready") ?? {};
  const silence = "Its kubelet runs, so it may not reach the API. Look at `journalctl -u kubelet` there.";
  const advice = status === "False" ? ADVICE.find(([sign]) => sign.test(message))?.[1] : silence;
  return `${message.replace(/\.$/, "")}. ${advice ?? "Look at `journalctl -u kubelet` there."}`;
}

export const pressuresOn = (node: Node): string[] =>
  (node.status?.conditions ?? [])
    .filter(({ type, status }) => type.endsWith("Pressure") && status === "True")
    .map(({ type }) => type);

const SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3 };

/** The kubelet writes 90s as 1m30s. */
function secondsIn(value: unknown): number | undefined {
  if (typeof value !== "string" || !/^([\d.]+(ms|h|m|s))+$/.test(value)) return undefined;
  return [...value.matchAll(/([\d.]+)(ms|h|m|s)/g)].reduce(
    (sum, [, count, unit = ""]) => sum + Number(count) * (SECONDS[unit] ?? 0),
    0,
  );
}

/** The keys that the stack file names, and that a kubelet has otherwise. It leaves out what is zero, and hides some. */
export function kubeletDrift(named: Tree, live: Tree): string[] {
  return [...leaves(named)].flatMap(([path, wanted]) => {
    const actual = valueAt(live, path);
    const isUntold = actual === undefined && (isZero(wanted) || path[0] === "apiVersion" || path[0] === "kind");
    const isSameTime = secondsIn(wanted) !== undefined && secondsIn(wanted) === secondsIn(actual);
    return isUntold || isSameTime || isSame(wanted, actual) || valueAt(wanted, ["secure"]) ? [] : formatPath(path);
  });
}

export function ageOf(time: Date, now: Date): string {
  const minutes = Math.max(0, Math.round((now.getTime() - time.getTime()) / 60_000));
  if (minutes < 120) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)} h` : `${Math.round(minutes / 1440)} days`;
}
