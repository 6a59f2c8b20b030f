// The scripts run in a real bash, with the real openssl.
import * as fs from "node:fs";
import { readBackup, verifyBackup } from "../../clients/archive/backup-file";
import { collect } from "../../clients/bytes";
import { archiveScript } from "../../model/scripts/backup";
import { PASSPHRASE_FILE, requireMarker } from "../../model/scripts/backup-storage";
import { sh } from "../../model/scripts/shell";
import { FolderHosts } from "../support/folder-hosts";

const PLAIN_BACKUP = `${__dirname}/../fixtures/cf2c6d6-backups/plain.backup`;
const folder = "/var/backups/shared";
let hosts: FolderHosts;
beforeEach(() => (hosts = new FolderHosts()));
afterEach(() => hosts.remove());

async function backUp(damage = sh`true`) {
  const script = archiveScript(
    { folder, reason: "scheduled", keep: 2 },
    sh`tar -xzf /var/source -C "$data"; ${damage}`,
  );
  fs.cpSync(PLAIN_BACKUP, hosts.path("cp1", "/var/source"));
  return /saved (.*)/.exec(await hosts.run("cp1", "backing up", script))[1];
}

const mounted = (answer: string) => hosts.write("cp1", { "/bin/findmnt": `#!/bin/sh\n${answer}` });

test("with a passphrase only ciphertext reaches the folder, and no change to it passes", async () => {
  hosts.write("cp1", { [PASSPHRASE_FILE]: "pässphrase \n" });
  const file = await backUp();
  expect(fs.readdirSync(hosts.path("cp1", folder))).toEqual([expect.stringMatching(/\.enc$/)]);
  expect(await verifyBackup(readBackup(file, "pässphrase "))).toMatchObject({ version: 1 });
  await expect(verifyBackup(readBackup(file, "another"))).rejects.toThrow(/passphrase is wrong|changed/);
  const bytes = fs.readFileSync(file);
  bytes[66] ^= 1;
  fs.writeFileSync(file, bytes);
  await expect(verifyBackup(readBackup(file, "pässphrase "))).rejects.toThrow("it has been changed");
});

test("shared storage is refused without one", async () => {
  mounted('case "$*" in *FSTYPE*) echo nfs4;; esac');
  await expect(backUp()).rejects.toThrow("Set kubernetes.backup.passphrase");
  expect(fs.readdirSync(hosts.path("cp1", folder))).toEqual([]);
});

test("a mount that is missing fails the backup, and its folder is not made", async () => {
  mounted(`echo ${hosts.path("cp1", "/var/backups")}`);
  await expect(backUp()).rejects.toThrow("is not mounted");
  await expect(hosts.run("cp1", "backing up", requireMarker(folder))).rejects.toThrow("Is its storage mounted?");
  expect(fs.existsSync(hosts.path("cp1", folder))).toBe(false);
});

test.each([
  [sh`: >"$data/pki/ca.key"`, "pki/ca.key is no key"],
  [sh`cp "$data/pki/sa.key" "$data/pki/ca.key"`, "not that of its certificate"],
  [sh`echo {} >"$data/kubestead-backup.json"`, "does not say what it is a backup of"],
])("an unusable backup is not called whole (%#)", async (damage, cause) =>
  expect(verifyBackup(readBackup(await backUp(damage)))).rejects.toThrow(cause),
);

test("a plain backup is refused where a passphrase is to prove its origin", () =>
  expect(collect(readBackup(PLAIN_BACKUP, "phrase"), "it")).rejects.toThrow("it is not encrypted"));
