// The backups on the control planes.
import type { Chunks } from "../../clients/bytes";
import { warn } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { BACKUP_FOLDER, type BackupConfig } from "../../model/config/day-two";
import { messageOf, UserError } from "../../model/errors";
import { keyedLines } from "../../model/host-facts";
import type { KnownMachine } from "../../model/machine";
import {
  archiveScript,
  type BackupRequest,
  COLLECT_ETCD,
  downloadScript,
  listBucketScript,
  listScript,
  OUTGOING,
  readPieceScript,
} from "../../model/scripts/backup";
import { type Script, sh } from "../../model/scripts/shell";

const SNAPSHOTS_KEPT = 3;
/** Stands in a node's place in a backup's name. No node can have it, since it is in capitals. */
export const BUCKET = "S3";

type S3 = NonNullable<BackupConfig["s3"]>;

export interface ListedBackup {
  name: string;
  bytes: number;
}

async function saveArchive(machine: KnownMachine, request: BackupRequest, collect: Script): Promise<string> {
  const script = archiveScript(request, collect);
  const found = keyedLines(await Host.of(machine).run("backing up the datastore", script, { seconds: 3600 }));
  const [path] = found("saved");
  if (path === undefined) throw new UserError(`${machine.name}: it did not say where the backup is.`);
  for (const lack of found("without")) warn(machine.name, `the backup is without ${lack}. Back that up yourself.`);
  return path;
}

/** A `Datastore`'s snapshot. Returns HOST:PATH. */
export async function snapshotOn(
  machine: KnownMachine,
  collect: Script,
  reason: string,
  folder = BACKUP_FOLDER,
): Promise<string> {
  // A MicroK8s channel has a slash.
  const request = { folder, reason: reason.replace(/[^\w.+-]/g, "-"), keep: SNAPSHOTS_KEPT };
  return `${machine.name}:${await saveArchive(machine, request, collect)}`;
}

/** No copy stays on the control plane. */
async function* fetchOutgoing(machine: KnownMachine, make: () => Promise<string>): Chunks {
  try {
    yield* fetchBackup(machine, await make());
  } finally {
    await Host.of(machine)
      .run("removing its copy of the backup", sh`rm -rf ${OUTGOING}`)
      .catch((error: unknown) => warn(machine.name, `may still have a backup in ${OUTGOING}: ${messageOf(error)}`));
  }
}

/** Needs only one member of etcd, so it works without a quorum too. */
export const takeBackup = (machine: KnownMachine): Chunks =>
  fetchOutgoing(machine, () =>
    saveArchive(machine, { folder: OUTGOING, reason: "manual", keep: 1, isPlain: true }, COLLECT_ETCD),
  );

/** Through a control plane, since the operator's machine need have no route to the storage. */
export const fetchFromBucket = (machine: KnownMachine, s3: S3, name: string): Chunks =>
  fetchOutgoing(machine, async () => {
    await Host.of(machine).run("downloading the backup", downloadScript(s3, name), {
      seconds: 3600,
      secrets: [s3.secretAccessKey],
    });
    return `${OUTGOING}/${name}`;
  });

async function listed(machine: KnownMachine, place: string, script: Script): Promise<ListedBackup[]> {
  const lines = keyedLines(await Host.of(machine).run("listing the backups", script))("backup");
  return lines.map((line) => ({ name: `${place}:${line.replace(/^\d+ /, "")}`, bytes: parseInt(line) }));
}

export const listBackups = (machine: KnownMachine, folder: string): Promise<ListedBackup[]> =>
  listed(machine, machine.name, listScript(folder));

export const listBucket = (machine: KnownMachine, s3: S3): Promise<ListedBackup[]> =>
  listed(machine, BUCKET, listBucketScript(s3));

export async function* fetchBackup(machine: KnownMachine, path: string): Chunks {
  for (let index = 0; ; index++) {
    const piece = await Host.of(machine).run("reading the backup", readPieceScript(path, index), { seconds: 600 });
    if (piece === "") return;
    yield Buffer.from(piece, "base64");
  }
}
