// Patches the machines that are no nodes. They have nothing to drain.
import { readFirstFile } from "../../clients/local-files";
import { report } from "../../clients/progress";
import type { PatchingConfig } from "../../model/config/patching";
import { UserError } from "../../model/errors";
import type { KnownMachine, OtherMachine } from "../../model/machine";
import { describeIdle, describeOutcome, mergedChanges, type PatchOutcome } from "../../model/patching/updates";
import { whyClosed } from "../../model/patching/window";
import type { PatchSource } from "../../model/os/family";
import { keepingEtcdQuorum } from "../etcd-hosts/member";
import { reach } from "../machines/first-contact";
import { installUpdates, pendingUpdates } from "./packages";
import type { RunHistory } from "./history";
import { bootMarkOf, reboot } from "./reboot";

export interface OtherPatching {
  source: PatchSource;
  patching: PatchingConfig;
  history: RunHistory;
  rebootSeconds: number;
}

/** A site's depot is often where Pulumi runs. */
const isThisMachine = async ({ trust }: KnownMachine): Promise<boolean> =>
  (await readFirstFile(["/etc/machine-id"]))?.text.trim() === trust.machineId;

export async function patchOther(other: OtherMachine, context: OtherPatching): Promise<PatchOutcome> {
  const { patching, history, rebootSeconds } = context;
  const source = { ...context.source, ownsRuntime: false };
  const machine = await reach(other);
  const node = machine.name;
  const started = Date.now();
  const last = history.lastOf(node);
  const unfinished = last?.isFinished === false ? last : undefined;
  const time = unfinished?.time ?? new Date(started).toISOString();
  let updates = await pendingUpdates(machine, source);
  const mayReboot = patching.reboot !== "never" && !(await isThisMachine(machine));
  const wantsReboot = (): boolean =>
    mayReboot && (updates.reboot !== undefined || (patching.reboot === "always" && !last?.isFinished));
  const installs = updates.packages.length > 0 || updates.isInterrupted;
  const outcomeOf = (packages: PatchOutcome["packages"], rebooted: boolean): PatchOutcome => ({
    packages,
    rebooted,
    rebootDue: rebooted ? undefined : updates.reboot,
    unchecked: updates.coverage?.unchecked.length || undefined,
    seconds: Math.round((Date.now() - started) / 1000),
  });

  if (!installs && !wantsReboot() && unfinished === undefined) {
    const outcome = outcomeOf([], false);
    const { packages, rebooted, rebootDue } = outcome;
    if (last === undefined) await history.write([{ time, node, packages, rebooted, rebootDue, isFinished: true }]);
    report(node, rebootDue ? describeOutcome(outcome) : describeIdle(updates, source.securityOnly));
    return outcome;
  }
  const closed = patching.window && unfinished === undefined && whyClosed(patching.window, new Date());
  if (closed) throw new UserError(`${node}: not started, since ${closed}.`);

  const packages = mergedChanges(unfinished?.packages ?? [], updates.packages);
  const bootMark = unfinished?.bootMark ?? (await bootMarkOf(machine));
  await history.write([{ time, node, packages, rebooted: false, isFinished: false, bootMark }]);
  const hasRebooted = async (): Promise<boolean> => (await bootMarkOf(machine)) !== bootMark;
  await keepingEtcdQuorum(machine, rebootSeconds, async () => {
    if (installs) updates = await installUpdates(machine, source);
    if (wantsReboot() && (installs || !(await hasRebooted()))) await reboot(machine, rebootSeconds);
  });
  const outcome = outcomeOf(packages, await hasRebooted());
  const { rebooted, rebootDue } = outcome;
  await history.write([{ time, node, packages, rebooted, rebootDue, isFinished: true }]);
  report(node, describeOutcome(outcome));
  return outcome;
}
