import { type Command } from "commander";
import { CLUSTER, STACK } from "./options";

const PASSPHRASE = ["--passphrase-file <file>", "the passphrase that the backup is encrypted with"] as const;
const BACKUP = ["<backup>", "a file, or NODE:NAME as `list` prints it"] as const;

export function addEtcdCommands(program: Command): void {
  const etcd = program.command("etcd").description("back up and restore a kubeadm cluster's etcd and PKI");

  etcd
    .command("backup")
    .description("make a backup and save it here")
    .argument("<file>")
    .option(...STACK)
    .option(...CLUSTER)
    .option(...PASSPHRASE)
    .action(async (file: string, options: object) => (await import("../etcd")).backup(file, options));

  etcd
    .command("list")
    .description("list the backups on the control planes")
    .option(...STACK)
    .option(...CLUSTER)
    .option("--json", "print them as JSON")
    .action(async (options: object) => (await import("../etcd")).list(options));

  etcd
    .command("verify")
    .description("check every byte of a backup, and restore it in a scratch folder on a control plane")
    .option("--offline", "only check the file")
    .option("--json", "print the result as JSON")
    .argument(...BACKUP)
    .option(...STACK)
    .option(...CLUSTER)
    .option(...PASSPHRASE)
    .action(async (name: string, options: object) => (await import("../etcd")).verify(name, options));

  etcd
    .command("restore")
    .description("put the cluster back to a backup; all that was written since is lost")
    .argument(...BACKUP)
    .option(...STACK)
    .option(...CLUSTER)
    .option(...PASSPHRASE)
    .option("--yes", "do it; without this, it only says what it would do")
    .action(async (name: string, options: object) => (await import("../etcd")).restore(name, options));

  etcd
    .command("defrag")
    .description("give back the disk space of the members that need it, one at a time")
    .option(...STACK)
    .option(...CLUSTER)
    .action(async (options: object) => (await import("../etcd")).defrag(options));
}
