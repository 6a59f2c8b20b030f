import { reportUnchecked, warn } from "../clients/progress";
import { Host } from "../clients/ssh/host";
import { type BackupConfig, isScheduled } from "../model/config/day-two";
import { messageOf } from "../model/errors";
import { keyedLines } from "../model/host-facts";
import type { ClusterAccess, KnownMachine } from "../model/machine";
import { mapValues } from "../model/objects";
import { scheduleScript, storageScript, TIMER_STATE, UNSCHEDULE } from "../model/scripts/backup";
import { PASSPHRASE_FILE } from "../model/scripts/backup-storage";
import { sh } from "../model/scripts/shell";
import { forAll } from "../operations/concurrency";
import { runIfReachable } from "../operations/cluster/service";
import { type Provider, withoutTrust } from "./provider";

export interface BackupScheduleInputs {
  cluster: ClusterAccess;
  /** Absent for a cluster that has never asked for backups, and is older than their default. */
  backup?: BackupConfig;
  /** Raised when the timer's program changes, so that each cluster gets the new one. */
  revision?: number;
}

async function schedule({ cluster, backup }: BackupScheduleInputs): Promise<object> {
  if (backup === undefined) return {};
  const script = isScheduled(backup)
    ? scheduleScript(backup)
    : sh`${storageScript(backup)}
${UNSCHEDULE}`;
  await forAll(Object.values(cluster.controlPlanes), async (machine) => {
    // One that is down must not block the repair of the others.
    const outcome = await runIfReachable(machine, "scheduling backups", script);
    if (outcome instanceof Error)
      warn(machine.name, `gets its backups' settings at the next edit of them: ${outcome.message}`);
  });
  return {};
}

async function unschedule({ cluster, backup }: BackupScheduleInputs): Promise<object> {
  const machines = backup === undefined ? [] : Object.values(cluster.controlPlanes);
  await forAll(machines, (machine) =>
    runIfReachable(machine, "ending scheduled backups", sh`${UNSCHEDULE}; rm -f ${PASSPHRASE_FILE}`),
  );
  return {};
}

async function timerOn(machine: KnownMachine): Promise<"active" | "stopped" | "unknown"> {
  try {
    const found = keyedLines(await Host.of(machine).run("reading its timer", TIMER_STATE));
    if (found("failed").length > 0)
      warn(machine.name, "its last scheduled backup failed. See `journalctl -u kubestead-backup` there.");
    return found("timer")[0] === "active" ? "active" : "stopped";
  } catch (error) {
    reportUnchecked(machine.name, messageOf(error));
    return "unknown";
  }
}

/** A timer on each control plane. */
export const backupSchedule: Provider<BackupScheduleInputs> = {
  compared: ({ cluster, backup, revision }) => ({
    backup,
    revision,
    on: backup && mapValues(cluster.controlPlanes, withoutTrust),
  }),
  id: () => "backups",
  create: schedule,
  update: (before, after) => (after.backup ? schedule(after) : unschedule({ ...after, backup: before.backup })),

  async read({ cluster, backup }) {
    if (!isScheduled(backup)) return {};
    const timers = await forAll(Object.values(cluster.controlPlanes), timerOn);
    if (timers.includes("stopped")) return { drift: "a timer is stopped" };
    return timers.includes("unknown") ? {} : { drift: undefined };
  },

  delete: async (state) => void (await unschedule(state)),
};
