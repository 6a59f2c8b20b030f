// Settings under `kubernetes` for a cluster that is running.
import { z } from "zod";
import { passedThrough, secret, shaped } from "./fields";

export const BACKUP_FOLDER = "/var/backups/kubestead";

const s3 = z.strictObject({
  url: shaped(/^https?:\/\/[\w.:-]+(\/[\w.-]+)*$/, "a URL with no query, login or final slash").describe(
    "The service, with the bucket as its path: `https://s3.example.com/BUCKET`.",
  ),
  region: shaped(/^[\w-]+$/, "a region")
    .default("us-east-1")
    .describe("The region that requests are signed for."),
  prefix: shaped(/^[\w.-]+$/, "a name of letters, digits and . _ -")
    .optional()
    .describe("A folder in the bucket. The cluster's name by default."),
  accessKeyId: secret("The key's id."),
  secretAccessKey: secret("Its secret."),
});

const NO_SCHEDULE = "never";

const backup = z
  .strictObject({
    schedule: shaped(/^[\w ,.:*/~+-]+$/, 'a systemd calendar event, such as daily or "*-*-* 02:00"')
      .default("daily")
      .describe(`When, as a systemd calendar event, or \`${NO_SCHEDULE}\`.`),
    keep: z.int().min(1).default(7).describe("How many scheduled backups each control plane keeps."),
    folder: shaped(/^(\/[\w.@-]+)+$/, "an absolute path of letters, digits and . _ @ -")
      .default(BACKUP_FOLDER)
      .describe("Where, on each control plane. Shared storage needs `passphrase`."),
    passphrase: secret("Encrypts each backup. Keep a copy outside the stack.").optional(),
    s3: s3.optional().describe("S3-compatible storage that gets each scheduled backup too."),
  })
  .superRefine(({ s3, passphrase }, context) => {
    if (s3 !== undefined && passphrase === undefined)
      context.addIssue("s3 needs passphrase, since a backup holds the cluster's keys");
    if (passphrase !== undefined && !/^[^\r\n]{1,1000}\n*$/.test(passphrase))
      context.addIssue("passphrase must be one line of at most 1000 characters");
  });
export type BackupConfig = z.output<typeof backup>;
export const DEFAULT_BACKUP: BackupConfig = backup.parse({});

export const isScheduled = (config: BackupConfig | undefined): boolean =>
  (config?.schedule ?? NO_SCHEDULE) !== NO_SCHEDULE;

export const secretsOf = (config: BackupConfig | undefined): string[] =>
  [config?.passphrase, config?.s3?.secretAccessKey].filter((each) => each !== undefined);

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
  backup: backup
    .optional()
    .describe("Scheduled backups of etcd and the PKI. A new cluster has them, and `{}` gives them to an older one."),
  renewBeforeDays: z.int().min(0).default(30).describe("`up` renews certificates that expire within this many days."),
  encryptSecrets: z
    .boolean()
    .optional()
    .describe("Encrypts Secrets in etcd, as a new cluster does by default. It cannot be turned off again."),
  rotation: z
    .strictObject({
      encryptionKey: z.int().min(0).optional().describe("Raise it to give the Secrets a new key."),
      certificateAuthorities: z
        .int()
        .min(0)
        .max(9999)
        .optional()
        .describe("Raise it to replace the CAs, and with them every certificate and kubeconfig."),
    })
    .optional()
    .describe("Replaces keys."),
  auditLog: auditLog.optional().describe("Writes /var/log/kubernetes/audit.log on each control plane."),
};
