import { hostAndPort } from "../addresses";
import { BACKUP_FOLDER, type BackupConfig } from "../config/day-two";
import { CONFIG_FOLDER, ETCD_PATHS, HOST_PATHS, PKI_FOLDER, STATE_FOLDER } from "../host-paths";
import { managedLines } from "../render/host-files";
import {
  checkFolder,
  markFolder,
  PASSPHRASE_FILE,
  requireMarker,
  s3Functions,
  SEAL,
  SEALED,
  upload,
} from "./backup-storage";
import { API_SERVER_MANIFEST, FIND_ETCD } from "./etcd";
import { SHARED_PKI } from "./kubeadm";
import { HOST_LOCK, PUT, type Script, sh, wrapScript } from "./shell";
import { OTHERS_PKI } from "./survey";

export const BACKUP_VERSION = 1;
export const BACKUP_MANIFEST = "kubestead-backup.json";
/** In the backup of an adopted cluster: what its control plane has beyond the stack file. */
export const BACKUP_INHERITANCE = "inheritance.json";
const UNIT = "/etc/systemd/system/kubestead-backup";
const PROGRAM = `${CONFIG_FOLDER}/backup.sh`;
const LAST_SUCCESS = `${STATE_FOLDER}/last-scheduled-backup`;
/** On the host's own disk: a backup while it is made, and one on its way to the operator. */
const WORK = `${STATE_FOLDER}/backup-work`;
export const OUTGOING = `${WORK}/outgoing`;
export const STAGE = `${STATE_FOLDER}/restore`;
export const DATA_BEFORE_RESTORE = "/var/lib/etcd-before-restore";

export interface BackupRequest {
  folder: string;
  /** Ends the file's name. */
  reason: string;
  keep: number;
  /** It stays on the host's own disk, and the operator encrypts it. */
  isPlain?: boolean;
}

/**
 * Writes FOLDER/TIME-REASON.tar.gz with what `collect` puts in the folder `$data`, keeps the newest `keep` of that
 * reason, and prints `saved PATH`. `collect` prints `without WHAT` for anything that it cannot save.
 */
export const archiveScript = ({ folder, reason, keep, isPlain }: BackupRequest, collect: Script): Script => sh`
umask 077
${checkFolder(folder)}
mkdir -p ${WORK}
# A backup that was killed has left keys here.
find ${WORK}/ ${folder}/ -maxdepth 1 -name '.partial-*' -mmin +60 -exec rm -rf {} +
work=$(mktemp -d -p ${WORK} .partial-XXXXXX)
partial=${folder}/\${work##*/}.copy
trap 'rm -rf "$work" "$partial"' EXIT
data=$work/data
mkdir "$data"
${collect}
(cd "$data" && tar -czf ../archive -- *)
file=${folder}/$(date -u +%Y%m%dT%H%M%SZ)-${reason}.tar.gz
${
  !isPlain &&
  sh`${SEAL}
if [ -e ${PASSPHRASE_FILE} ]; then seal "$work/archive"; file+=${SEALED.ending}; fi`
}
mv "$work/archive" "$partial"
sync "$partial"
mv "$partial" "$file"
printf '%s\n' ${folder}/*Z-${reason}.tar.gz* | head -n -${keep} | xargs -r rm --
echo "saved $file"`;

/** For `archiveScript`, on a kubeadm control plane: etcd's snapshot, the CAs and the encryption key. */
export const COLLECT_ETCD = sh`
${FIND_ETCD}
# etcd's gateway sends the snapshot in pieces of base64. The last is its SHA-256 digest.
snapshot_from() {
  etcd_curl --max-time 1800 --data '{}' "$1/v3/maintenance/snapshot" | grep -oP '"blob": ?"\K[^"]+' | base64 -d >"$data/snapshot.db" &&
    [ "$(head -c -32 "$data/snapshot.db" | sha256sum | cut -c-64)" = "$(tail -c 32 "$data/snapshot.db" | od -An -v -tx1 | tr -d ' \n')" ]
}
on_any_endpoint snapshot_from || fail "etcd gave no complete snapshot at $endpoints"
for name in ${SHARED_PKI} $(${OTHERS_PKI}); do
  # The CA of an external etcd is not the cluster's, and its key is elsewhere.
  if [ "$layout" = external ] && [[ $name = etcd/* ]]; then continue; fi
  [ ! -e ${PKI_FOLDER}/"$name" ] || install -D -m 600 ${PKI_FOLDER}/"$name" "$data/pki/$name"
done
[ ! -e ${HOST_PATHS.inheritance} ] || cp ${HOST_PATHS.inheritance} "$data"/${BACKUP_INHERITANCE}
node=$(cut -d' ' -f3 ${HOST_PATHS.membership})
kubernetes=$(grep -oP 'kube-apiserver:v\K[\w.-]+' ${API_SERVER_MANIFEST}) || fail "the API server's manifest names no version"
printf '{"version":%s,"created":"%s","node":"%s","kubernetes":"%s","etcd":"%s"}\n' ${BACKUP_VERSION} "$(date -u +%FT%TZ)" \
  "$node" "$kubernetes" "$layout" >"$data"/${BACKUP_MANIFEST}`;

const scheduledBackup = ({ folder, keep, s3 }: BackupConfig): Script => sh`
${requireMarker(folder)}
${archiveScript({ folder, reason: "scheduled", keep }, COLLECT_ETCD)}
${s3 && upload(s3, keep)}
touch ${LAST_SUCCESS}`;

/** The backups before an upgrade use them too, whether or not there is a schedule. */
export const storageScript = ({ folder, passphrase, s3 }: BackupConfig): Script => sh`
${HOST_LOCK}
${PUT}
${passphrase === undefined ? sh`rm -f ${PASSPHRASE_FILE}` : sh`put ${PASSPHRASE_FILE} 600 ${passphrase}`}
umask 077
${checkFolder(folder)}
${markFolder(folder)}
umask 022
${s3 && s3Functions(s3)}
${s3 && sh`s3_list >/dev/null`}`;

export const scheduleScript = (backup: BackupConfig): Script => sh`
${storageScript(backup)}
systemd-analyze calendar ${backup.schedule} >/dev/null
put ${PROGRAM} 700 ${wrapScript(scheduledBackup(backup))}
put ${UNIT}.service 644 ${managedLines(["[Unit]", `ConditionPathExists=${API_SERVER_MANIFEST}`, "[Service]", "Type=oneshot", "Nice=10", `ExecStart=/bin/bash ${PROGRAM}`])}
put ${UNIT}.timer 644 ${managedLines(["[Timer]", `OnCalendar=${backup.schedule}`, "Persistent=true", "[Install]", "WantedBy=timers.target"])}
systemctl daemon-reload
systemctl enable --quiet kubestead-backup.timer
systemctl restart kubestead-backup.timer`;

/** Prints `timer STATE`, `succeeded SECONDS` for the last good scheduled backup, and `failed WHY` if the last one did. */
export const TIMER_STATE = sh`
echo "timer $(systemctl is-active kubestead-backup.timer)"
! systemctl is-failed --quiet kubestead-backup.service || echo "failed $(journalctl --unit kubestead-backup --identifier bash --output cat --lines 1)"
[ ! -e ${LAST_SUCCESS} ] || echo "succeeded $(stat -c %Y ${LAST_SUCCESS})"`;

/** The backups stay. */
export const UNSCHEDULE = sh`
[ ! -e ${UNIT}.timer ] || systemctl disable --quiet --now kubestead-backup.timer
rm -f ${UNIT}.{timer,service} ${PROGRAM}`;

/** For a control plane that leaves a cluster which goes on. They hold its keys, and the others have their own. */
export const DELETE_PLAIN_SCHEDULED = sh`rm -f ${BACKUP_FOLDER}/*Z-scheduled.tar.gz`;

export const listScript = (folder: string): Script =>
  sh`[ ! -d ${folder} ] || find ${folder} -maxdepth 1 -name '*Z-*.tar.gz*' -printf 'backup %s %f\n' | sort -k 3`;

export const listBucketScript = (s3: NonNullable<BackupConfig["s3"]>): Script => sh`
${s3Functions(s3)}
s3_list | sed 's/^/backup /'`;

export const downloadScript = (s3: NonNullable<BackupConfig["s3"]>, name: string): Script => sh`
umask 077
mkdir -p ${OUTGOING}
${s3Functions(s3)}
s3 GET "$s3_folder"${name} >${OUTGOING}/${name} || { head -c 400 ${OUTGOING}/${name} >&2; rm ${OUTGOING}/${name}; exit 1; }`;

export const readPieceScript = (path: string, index: number): Script =>
  sh`dd if=${path} bs=4M skip=${index} count=1 iflag=fullblock status=none | base64 -w0`;

export const RECEIVE_BACKUP = sh`umask 077 && rm -rf ${STAGE} && mkdir -p ${STAGE} && tar -C ${STAGE} --no-same-owner -xz || { rm -rf ${STAGE}; exit 1; }`;

/** What was received holds the cluster's keys and Secrets. */
export const DISCARD_BACKUP = sh`
${HOST_LOCK}
rm -rf ${STAGE}`;

/** Makes etcd's data from the snapshot, beside the data that there is. It uses the tool in the cluster's own etcd image. */
export const unpackScript = (config: string, { name, address }: { name: string; address: string }): Script => sh`
${HOST_LOCK}
${PUT}
put ${STAGE}/config.yaml 600 ${config}
kubeadm config images pull --config ${STAGE}/config.yaml >&2
image=$(kubeadm config images list --config ${STAGE}/config.yaml | grep /etcd:)
mkdir -p /run/kubestead-etcd
ctr --namespace k8s.io images mount "$image" /run/kubestead-etcd >/dev/null
trap 'ctr --namespace k8s.io images unmount --rm /run/kubestead-etcd >/dev/null' EXIT
tool=/run/kubestead-etcd/usr/local/bin/etcdutl
[ -e "$tool" ] || tool=\${tool%utl}ctl
# The revision must not go back, or every controller's cache would look current.
"$tool" snapshot restore ${STAGE}/snapshot.db --data-dir ${STAGE}/data --name ${name} --bump-revision 1000000000 --mark-compacted \
  --initial-cluster ${`${name}=https://${hostAndPort(address, 2380)}`} --initial-advertise-peer-urls ${`https://${hostAndPort(address, 2380)}`} >&2`;

/**
 * Copies the data that there is into a new folder, so that no restore or retry overwrites another's copy.
 * Prints `kept FOLDER` for each copy on the host, and `ca BASE64` for each CA that those have.
 */
export const KEEP_OLD_DATA = sh`
${HOST_LOCK}
partial=${DATA_BEFORE_RESTORE}/.partial
rm -rf "$partial"
if [ -d /var/lib/etcd/member ] || [ -e ${ETCD_PATHS.proxyConfig} -a -e ${PKI_FOLDER}/ca.key ]; then
  trap 'rm -rf "$partial"' EXIT
  install -d -m 700 ${DATA_BEFORE_RESTORE} "$partial"
  [ ! -d /var/lib/etcd/member ] || cp -a /var/lib/etcd/member "$partial"
  [ ! -d ${PKI_FOLDER} ] || cp -aH ${PKI_FOLDER} "$partial"
  sync --file-system "$partial"
  while copy=${DATA_BEFORE_RESTORE}/$(date -u +%Y%m%dT%H%M%SZ) && [ -e "$copy" ]; do sleep 1; done
  mv "$partial" "$copy"
fi
for copy in ${DATA_BEFORE_RESTORE} ${DATA_BEFORE_RESTORE}/*Z; do
  [ ! -d "$copy/member" -a ! -d "$copy/pki" ] || echo "kept $copy"
  [ ! -e "$copy/pki/ca.crt" ] || echo "ca $(base64 -w0 "$copy/pki/ca.crt")"
done
# Workers trust this one before the control planes do.
[ ! -e ${HOST_PATHS.nextAuthorities}/ca.crt ] || echo "ca $(base64 -w0 ${HOST_PATHS.nextAuthorities}/ca.crt)"`;

/** etcd's data is placed too, unless it is on other hosts. */
export const PLACE_RESTORED_DATA = sh`
${HOST_LOCK}
mkdir -p ${PKI_FOLDER}
if [ -d ${STAGE}/data ]; then install -d -m 700 /var/lib/etcd && mv ${STAGE}/data/member /var/lib/etcd/; fi
cp -a ${STAGE}/pki/. ${PKI_FOLDER}
rm -rf ${STAGE}`;
