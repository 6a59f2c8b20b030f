import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type BackupFacts, readBackup, verifyBackup, writeBackup } from "../clients/archive/backup-file";
import type { Chunks } from "../clients/bytes";
import { withScratchFolder } from "../clients/scratch";
import type { KubeadmDeployment } from "../model/deployment";
import { bulleted, messageOf, UserError } from "../model/errors";
import type { ClusterAccess, KnownMachine } from "../model/machine";
import {
  deploymentFor,
  refuseUnlessRestorable,
  restore as restoreCluster,
} from "../operations/distributions/kubeadm/restore";
import { fetchBackup, listBackups, takeBackup } from "../operations/datastore/backups";
import { settleAll } from "../operations/concurrency";
import { type ClusterChoice, loadDeployment } from "./deployed";
import { table } from "./table";
import { inFile, readUserFile } from "./user-file";

interface Options extends ClusterChoice {
  passphraseFile?: string;
}

interface Target extends KubeadmDeployment {
  cluster: ClusterAccess;
  controlPlanes: KnownMachine[];
}

async function kubeadmOf(options: Options): Promise<Target> {
  const { cluster, kubeadm } = await loadDeployment(options);
  if (kubeadm === undefined)
    throw new UserError("Backups are for kubeadm clusters. k3s and MicroK8s have tools of their own.");
  return { ...kubeadm, cluster, controlPlanes: Object.values(cluster.controlPlanes) };
}

async function passphraseOf({ passphraseFile: file }: Options): Promise<string | undefined> {
  if (file === undefined) return undefined;
  const text = (await inFile(file, () => readUserFile(file))).replace(/\n+$/, "");
  if (text === "") throw new UserError(`${file}: it is empty.`);
  return text;
}

const describe = ({ created, node, kubernetes }: BackupFacts): string =>
  `Kubernetes ${kubernetes} at ${created}, from ${node}`;
const verified = (name: string, file: string, passphrase?: string): Promise<BackupFacts> =>
  inFile(name, () => verifyBackup(readBackup(file, passphrase)));

/** A backup is a local file, or NODE:NAME as `list` prints it. */
function withLocalCopy<Result>(
  backup: string,
  options: Options,
  work: (file: string) => Promise<Result>,
): Promise<Result> {
  const [, node, name = ""] = /^([^:/]+):([^/]+)$/.exec(backup) ?? [];
  if (node === undefined || existsSync(backup)) return work(backup);
  return withScratchFolder(async (scratch) => {
    const { controlPlanes, backupFolder } = await kubeadmOf(options);
    const machine = controlPlanes.find((each) => each.name === node);
    if (machine === undefined) throw new UserError(`${backup}: there is no such file, and no control plane ${node}.`);
    await writeBackup(join(scratch, "backup"), fetchBackup(machine, `${backupFolder}/${name}`));
    return work(join(scratch, "backup"));
  });
}

async function backUpOnAny({ controlPlanes, backupFolder }: Target): Promise<Chunks> {
  const failures: string[] = [];
  for (const machine of controlPlanes) {
    try {
      return fetchBackup(machine, await takeBackup(machine, backupFolder));
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw new UserError(`No control plane could make a backup:\n${bulleted(failures)}`);
}

export async function backup(file: string, options: Options): Promise<void> {
  if (existsSync(file)) throw new UserError(`${file} is there already. Choose another name.`);
  const passphrase = await passphraseOf(options);
  await writeBackup(file, await backUpOnAny(await kubeadmOf(options)), passphrase);
  try {
    console.log(`${file}: ${describe(await verified(file, file, passphrase))}.`);
  } catch (error) {
    // It would pass for a backup, and hold the keys all the same.
    await rm(file);
    throw error;
  }
  if (passphrase === undefined)
    console.error("It holds the cluster's keys and Secrets. --passphrase-file encrypts it.");
}

export async function list(options: Options & { json?: boolean }): Promise<void> {
  const { controlPlanes, backupFolder } = await kubeadmOf(options);
  const { results, errors } = await settleAll(controlPlanes, (machine) => listBackups(machine, backupFolder));
  const rows = results.flat().map(({ name, bytes }) => [name, `${(bytes / 2 ** 20).toFixed(1)} MiB`]);
  console.log(options.json ? JSON.stringify(results.flat(), null, 2) : table([["BACKUP", "SIZE"], ...rows]).join("\n"));
  if (errors.length > 0) throw new UserError(`The list is incomplete:\n${bulleted(errors.map(messageOf))}`);
}

export async function verify(name: string, options: Options): Promise<void> {
  const passphrase = await passphraseOf(options);
  console.log(
    `${name} is whole: ${describe(await withLocalCopy(name, options, (file) => verified(name, file, passphrase)))}.`,
  );
}

export async function restore(name: string, options: Options & { yes?: boolean }): Promise<void> {
  const passphrase = await passphraseOf(options);
  await withLocalCopy(name, options, async (file) => {
    const facts = await verified(name, file, passphrase);
    const kubeadm = await kubeadmOf(options);
    refuseUnlessRestorable(kubeadm, facts);
    const restored = await deploymentFor(kubeadm, facts);
    const names = kubeadm.controlPlanes.map((machine) => machine.name).join(", ");
    if (!options.yes)
      throw new UserError(
        `This resets ${names}, and puts ${kubeadm.spec.name} back to ${describe(facts)}. Add --yes to do it.`,
      );
    await restoreCluster(kubeadm.cluster, restored, facts, () => readBackup(file, passphrase));
  });
  console.log("Now run `pulumi up --refresh`.");
}
