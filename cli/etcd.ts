import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BackupFacts, isEncrypted, readBackup, verifyBackup, writeBackup } from "../clients/archive/backup-file";
import type { Chunks } from "../clients/bytes";
import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { withScratchFolder } from "../clients/scratch";
import type { KubeadmDeployment } from "../model/deployment";
import { bulleted, messageOf, UserError } from "../model/errors";
import type { ClusterAccess, KnownMachine } from "../model/machine";
import { settleAll } from "../operations/concurrency";
import {
  BUCKET,
  fetchBackup,
  fetchFromBucket,
  listBackups,
  listBucket,
  takeBackup,
} from "../operations/datastore/backups";
import { defragment, defragmentHosts } from "../operations/datastore/etcd-space";
import { rehearseRestore } from "../operations/datastore/rehearsal";
import {
  deploymentFor,
  refuseUnlessRestorable,
  restore as restoreCluster,
} from "../operations/distributions/kubeadm/restore";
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

/** A backup that has been read to its last byte. */
interface Opened {
  facts: BackupFacts;
  read(): Chunks;
}

async function onAny<Result>(
  { controlPlanes }: Target,
  doing: string,
  work: (machine: KnownMachine) => Promise<Result>,
): Promise<Result> {
  const failures: string[] = [];
  for (const machine of controlPlanes) {
    try {
      return await work(machine);
    } catch (error) {
      // This machine's own disk or folder.
      if (!(error instanceof UserError)) throw error;
      failures.push(messageOf(error));
    }
  }
  throw new UserError(`No control plane could ${doing}:\n${bulleted(failures)}`);
}

async function download(target: Target, place: string, name: string, file: string): Promise<void> {
  const s3 = target.backup?.s3;
  if (place === BUCKET && s3)
    return onAny(target, "download it", (machine) => writeBackup(file, fetchFromBucket(machine, s3, name)));
  const machine = target.controlPlanes.find((each) => each.name === place);
  if (machine === undefined)
    throw new UserError(`${place}:${name}: there is no such file, and the stack has no ${place}.`);
  await writeBackup(file, fetchBackup(machine, `${target.backupFolder}/${name}`));
}

const stacksPassphrase = ({ backup }: Target): string | undefined => backup?.passphrase?.replace(/\n+$/, "");

/** A backup is a local file, or PLACE:NAME as `list` prints it. */
function withBackup(backup: string, options: Options, work: (opened: Opened) => Promise<void>): Promise<void> {
  return withScratchFolder(async (scratch) => {
    const [, place, name = ""] = existsSync(backup) ? [] : (/^([^:/]+):([^/]+)$/.exec(backup) ?? []);
    const file = place === undefined ? backup : join(scratch, "backup");
    let passphrase = await passphraseOf(options);
    if (place !== undefined) await download(await kubeadmOf(options), place, name, file);
    // Whoever can write to the bucket must not get a plain backup of their own restored.
    if (place === BUCKET || (await inFile(backup, () => isEncrypted(file))))
      passphrase ??= await kubeadmOf(options).then(stacksPassphrase, () => undefined);
    const read = (): Chunks => readBackup(file, passphrase);
    await work({ facts: await inFile(backup, () => verifyBackup(read())), read });
  });
}

export async function backup(file: string, options: Options): Promise<void> {
  if (existsSync(file)) throw new UserError(`${file} is there already. Choose another name.`);
  if (!existsSync(dirname(file))) throw new UserError(`${dirname(file)}: there is no such folder.`);
  const given = await passphraseOf(options);
  const target = await kubeadmOf(options);
  const passphrase = given ?? stacksPassphrase(target);
  let summary = "";
  const check = async (written: string): Promise<void> => {
    summary = describe(await inFile(file, () => verifyBackup(readBackup(written, passphrase))));
  };
  await onAny(target, "make a backup", (machine) => writeBackup(file, takeBackup(machine), passphrase, check));
  console.log(`${file}: ${summary}.`);
  if (passphrase === undefined)
    console.error("It holds the cluster's keys and Secrets. --passphrase-file encrypts it.");
}

export async function list(options: Options & { json?: boolean }): Promise<void> {
  const target = await kubeadmOf(options);
  const s3 = target.backup?.s3;
  const places = [
    ...target.controlPlanes.map((machine) => () => listBackups(machine, target.backupFolder)),
    ...(s3 ? [() => onAny(target, "list the bucket", (machine) => listBucket(machine, s3))] : []),
  ];
  const { results, errors } = await settleAll(places, (listPlace) => listPlace());
  const rows = results.flat().map(({ name, bytes }) => [name, `${(bytes / 2 ** 20).toFixed(1)} MiB`]);
  console.log(options.json ? JSON.stringify(results.flat(), null, 2) : table([["BACKUP", "SIZE"], ...rows]).join("\n"));
  if (errors.length > 0) throw new UserError(`The list is incomplete:\n${bulleted(errors.map(messageOf))}`);
}

/** Returns the host on which it was restored. Undefined, which it says, where that cannot be tried. */
async function restoreOnTrial(opened: Opened, options: Options): Promise<string | undefined> {
  const unproved = (why: string): undefined => void console.error(`It was not restored on trial: ${why}`);
  const target = await kubeadmOf(options).catch((error: unknown) => unproved(messageOf(error)));
  if (target === undefined) return undefined;
  const { machine, caCertificate } = await ClusterLink.to(target.cluster, 10).server();
  // Its keys must not go to another cluster's host.
  if (!opened.facts.caCertificate.includes(caCertificate.trim())) return unproved(`it is not of ${target.spec.name}.`);
  const places = target.etcd ? Object.values(target.etcd.hosts) : [machine];
  return onAny({ ...target, controlPlanes: places }, "restore it on trial", async (each) => {
    await rehearseRestore(each, target.spec, opened.read());
    return each.name;
  });
}

export function verify(name: string, options: Options & { offline?: boolean; json?: boolean }): Promise<void> {
  return withBackup(name, options, async (opened) => {
    // Not all of them: an adopted node's settings may hold secrets.
    const { version, created, node, kubernetes, etcd, encryptsSecrets } = opened.facts;
    const facts = { version, created, node, kubernetes, etcd, encryptsSecrets };
    if (!options.json) console.log(`${name} is whole: ${describe(opened.facts)}.`);
    const restoredOn = options.offline ? undefined : await restoreOnTrial(opened, options);
    if (options.json) console.log(JSON.stringify({ ...facts, restoredOn: restoredOn ?? null }, null, 2));
    else if (restoredOn !== undefined) console.log(`Its snapshot was restored in a scratch folder on ${restoredOn}.`);
  });
}

export async function restore(name: string, options: Options & { yes?: boolean }): Promise<void> {
  await withBackup(name, options, async (opened) => {
    const { facts } = opened;
    const kubeadm = await kubeadmOf(options);
    refuseUnlessRestorable(kubeadm, facts);
    const restored = await deploymentFor(kubeadm, facts);
    const names = [...kubeadm.controlPlanes, ...Object.values(kubeadm.etcd?.hosts ?? {})]
      .map((machine) => machine.name)
      .join(", ");
    if (!options.yes)
      throw new UserError(
        `This resets ${names}, and puts ${kubeadm.spec.name} back to ${describe(facts)}. Add --yes to do it.`,
      );
    await restoreCluster(kubeadm.cluster, restored, facts, () => opened.read());
  });
  console.log("Now run `pulumi up --refresh`.");
}

export async function defrag(options: ClusterChoice): Promise<void> {
  const { cluster, rules, etcd } = await kubeadmOf(options);
  await (etcd ? defragmentHosts(Object.values(etcd.hosts), rules) : defragment(ClusterLink.to(cluster), rules));
}
