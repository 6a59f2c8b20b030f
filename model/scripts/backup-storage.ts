// What keeps a backup safe once it leaves a control plane's own disk.
import type { BackupConfig } from "../config/day-two";
import { CONFIG_FOLDER } from "../host-paths";
import { type Script, sh } from "./shell";

export const PASSPHRASE_FILE = `${CONFIG_FOLDER}/backup-passphrase`;
export const SEALED = { magic: "kubestead-backup-encrypted-v2\n", rounds: 600_000, ending: ".enc" };

/**
 * Defines `seal FILE`, which prints the magic line, two salts in hex, the file under AES-256-CTR, and an HMAC-SHA256 of all
 * that in hex. openssl would take an HMAC's key only on its command line, which every user of the host can read.
 */
export const SEAL = sh`
bytes() { printf %b "$(sed 's/../\\x&/g' <<<"$1")"; }
padded() { local i; for i in {0..126..2}; do printf %02x $((0x0\${1:i:2} ^ $2)); done; }
seal() {
  local cipher=(openssl enc -aes-256-ctr -pbkdf2 -iter ${SEALED.rounds} -md sha256 -pass file:${PASSPHRASE_FILE}) salts key inner
  salts=$(openssl rand -hex 16)
  key=$("\${cipher[@]}" -S "\${salts:16}" -P | sed -n 's/^key *= *//p')
  [ \${#key} = 64 ] || fail "openssl gave no key"
  { printf %s ${SEALED.magic} "$salts"; "\${cipher[@]}" -S "\${salts:0:16}" -in "$1"; } >"$1.sealed"
  inner=$({ bytes "$(padded "$key" 0x36)"; cat "$1.sealed"; } | sha256sum)
  bytes "$(padded "$key" 0x5c)\${inner:0:64}" | sha256sum | cut -c-64 | tr -d '\n' >>"$1.sealed"
  mv "$1.sealed" "$1"
}`;

const MARKER = ".kubestead-backups";

/** Fails if storage that should hold the folder is not mounted, or if it is shared and a backup would be plain. */
export const checkFolder = (folder: string): Script => sh`
for mount in $(findmnt --fstab --noheadings --output TARGET 2>/dev/null || true); do
  [[ ${folder}/ != "$mount"/* ]] || { ls "$mount" >/dev/null && mountpoint -q "$mount"; } || fail "$mount is not mounted, so no backup was made"
done
mkdir -p ${folder}
if [ ! -e ${PASSPHRASE_FILE} ] && [[ $(findmnt --noheadings --output FSTYPE --target ${folder} | tail -1) =~ ^(nfs|cifs|smb|ceph|fuse|gluster|lustre|9p|virtiofs|gfs|ocfs) ]]; then
  fail ${folder}" is shared storage, and a backup holds the cluster's keys. Set kubernetes.backup.passphrase"
fi`;

/** The marker is on the storage, so it goes missing with a mount that fstab does not know. */
export const markFolder = (folder: string): Script => sh`touch ${folder}/${MARKER}`;
export const requireMarker = (folder: string): Script =>
  sh`[ -e ${folder}/${MARKER} ] || fail ${folder}" is not the folder that it was. Is its storage mounted? No backup was made"`;

type S3 = NonNullable<BackupConfig["s3"]>;

/** Defines `s3 METHOD PATH [FILE]` and `s3_list`, which prints `SIZE NAME`. Older curl signs a file only as `--data-binary`. */
export const s3Functions = ({ url, region, prefix = "", accessKeyId, secretAccessKey }: S3): Script => sh`
s3() {
  local body=\${3:-/dev/null}
  curl --silent --show-error --fail-with-body --connect-timeout 20 --retry 3 --speed-limit 1000 --speed-time 60 --request "$1" \
    --config <(printf 'user = %s' ${JSON.stringify(`${accessKeyId.trim()}:${secretAccessKey.trim()}`)}) --aws-sigv4 ${`aws:amz:${region}:s3`} \
    --header "x-amz-content-sha256: $(sha256sum <"$body" | cut -c-64)" \
    \${3:+--header 'content-type: application/octet-stream' --data-binary "@$3"} ${url}"$2"
}
s3_folder=/${prefix}/
s3_list() {
  local answer
  answer=$(s3 GET ${`/?list-type=2&prefix=${prefix}%2F`}) || fail ${url}" refused to list the backups: $answer"
  sed 's/<Contents>/\n/g' <<<"$answer" | sed -nE 's|.*<Key>[^<]*/([0-9]{8}T[A-Za-z0-9._+-]+)</Key>.*<Size>([0-9]+)</Size>.*|\2 \1|p' | sort -k 2
}`;

/** After `archiveScript`, which has set `file` and `node`. Each control plane prunes only its own. */
export const upload = (s3: S3, keep: number): Script => sh`
${s3Functions(s3)}
name=\${file##*/}
answer=$(s3 PUT "$s3_folder\${name/Z-/Z-$node.}" "$file") || fail ${s3.url}" refused the backup: $answer"
for old in $(s3_list | cut -d' ' -f2 | grep -F "Z-$node.scheduled." | head -n -${keep}); do s3 DELETE "$s3_folder$old"; done`;
