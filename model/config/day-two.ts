// Settings under `kubernetes` for a cluster that is running.
import { z } from "zod";
import { passedThrough, shaped } from "./fields";

export const BACKUP_FOLDER = "/var/backups/kubestead";

const backup = z.strictObject({
  schedule: shaped(/^[\w ,.:*/~+-]+$/, 'a systemd calendar event, such as daily or "*-*-* 02:00"')
    .default("daily")
    .describe("When, as a systemd calendar event."),
  keep: z.int().min(1).default(7).describe("How many scheduled backups each control plane keeps."),
  folder: shaped(/^(\/[\w.@-]+)+$/, "an absolute path of letters, digits and . _ @ -")
    .default(BACKUP_FOLDER)
    .describe("Where, on each control plane. Mount other storage there to keep them off the machine."),
});
export type BackupConfig = z.output<typeof backup>;

const auditLog = z.strictObject({
  policy: passedThrough("An audit Policy, without apiVersion and kind. By default, the metadata of every change."),
  maxAgeDays: z.int().min(1).default(30).describe("How long old logs are kept."),
});
export type AuditLogConfig = z.output<typeof auditLog>;

export const dayTwoFields = {
  adopt: z.boolean().default(false).describe("Takes over a running kubeadm cluster on these hosts, with no restart."),
  resetOnDestroy: z.boolean().default(false).describe("Lets `pulumi destroy` reset the nodes of an adopted cluster."),
  moveEtcdToPods: z
    .boolean()
    .default(false)
    .describe("Moves an etcd that runs as a service on the control planes into static pods, so that it can grow."),
  backup: backup.optional().describe("Scheduled backups of etcd and the PKI. `{}` takes the defaults."),
  renewBeforeDays: z.int().min(0).default(30).describe("`up` renews certificates that expire within this many days."),
  encryptSecrets: z.boolean().default(false).describe("Encrypts Secrets in etcd. It cannot be turned off again."),
  auditLog: auditLog.optional().describe("Writes /var/log/kubernetes/audit.log on each control plane."),
};
