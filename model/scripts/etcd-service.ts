// Work on an etcd that runs as a service of the host.
import { dataFolderOf } from "../adoption/etcd-service";
import type { EtcdService } from "../adoption/survey";
import { HOST_PATHS, PKI_FOLDER } from "../host-paths";
import { DATA_BEFORE_RESTORE, STAGE } from "./backup";
import { PULL } from "./cri";
import { ETCD_MANIFEST, FIND_ETCD } from "./etcd";
import { type KubeadmFiles, logTail, loggedKubeadm, writeKubeadmFiles } from "./kubeadm";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";
import { renderManifests } from "./survey";
import { restartContainers } from "./upgrade";

const CERTIFICATES = ["etcd-server", "etcd-peer", "etcd-healthcheck-client", "apiserver-etcd-client"];
/** Outside the folder that the kubelet watches. */
const NEXT_MANIFEST = "/etc/kubernetes/etcd.yaml.new";
const FINAL_MANIFEST = "/etc/kubernetes/etcd.yaml.final";
const OFTEN = "--snapshot-count=100";

const PULL_NEXT_IMAGE = sh`require_image "$(grep -m 1 -oP '^\s*image: "?\K[^"\s]+' ${NEXT_MANIFEST})"`;

/** The static pods get the service's own CA, so that members of both kinds trust each other. Nothing that runs is changed. */
export const prepareMoveScript = (files: KubeadmFiles, ca: { certificate: string; key: string }): Script => sh`
${HOST_LOCK}
${PUT}
${PULL}
${writeKubeadmFiles(files)}
put ${PKI_FOLDER}/etcd/ca.crt 644 ${ca.certificate}
put ${PKI_FOLDER}/etcd/ca.key 600 ${ca.key}
${CERTIFICATES.map((name) => loggedKubeadm(sh`init phase certs ${name} --config ${HOST_PATHS.kubeadmConfig}`))}
${renderManifests(files, ["etcd local"])}
install -m 600 "$(find "$scratch" -name etcd.yaml -not -path '*/patches/*')" ${NEXT_MANIFEST}
${PULL_NEXT_IMAGE}`;

/** Follows `prepareMoveScript`. Puts a pod before that one, which takes snapshots often. It has no flag that 3.5 lacks. */
export const prepareInterimScript = (tag: string | undefined): Script => sh`
${HOST_LOCK}
${PULL}
cp -p ${NEXT_MANIFEST} ${FINAL_MANIFEST}
sed -i -E ${`/^ *- --(snapshot-count|feature-gates|watch-progress-notify-interval)=/d; s/^( *- )--data-dir=.*/&\\n\\1${OFTEN}/`} ${NEXT_MANIFEST}
${tag !== undefined && sh`sed -i -E ${`s|^( *image: "?[^"@ ]*):[^:"@/ ]+|\\1:${tag}|`} ${NEXT_MANIFEST}`}
${PULL_NEXT_IMAGE}`;

export const IS_INTERIM = sh`[ ! -e ${FINAL_MANIFEST} ] || echo yes`;

/** Ends once a snapshot covers all that the member's log has now. */
export const AWAIT_SNAPSHOT = sh`
${FIND_ETCD}
grep -qxE " *- "${OFTEN} ${ETCD_MANIFEST} || exit 0
wanted=$(etcd_curl --max-time 10 --data '{}' "$endpoints/v3/maintenance/status" | grep -oP '"raftIndex": ?"\K\d+')
folder=$(sed -nE 's/^ *- --data-dir=//p' ${ETCD_MANIFEST})
for _ in {1..300}; do
  newest=$(ls "$folder/member/snap" | sed -nE 's/.*-(.*)\.snap$/\1/p' | sort | tail -n 1)
  [ $((16#\${newest:-0})) -lt "$wanted" ] || exit 0
  sleep 1
done
fail "etcd has taken no snapshot in 5 minutes"`;

/** The interim manifest is kept, to go back to. */
export const TO_FINAL_POD = sh`
${HOST_LOCK}
cmp -s ${FINAL_MANIFEST} ${ETCD_MANIFEST} || cp -p ${ETCD_MANIFEST} ${NEXT_MANIFEST}
cp -p ${FINAL_MANIFEST} ${FINAL_MANIFEST}.new
mv ${FINAL_MANIFEST}.new ${ETCD_MANIFEST}
for _ in {1..100}; do pgrep --full -- "^etcd .*"${OFTEN}"( |$)" >/dev/null || break; sleep 1; done`;

export const END_INTERIM = sh`rm -f ${[NEXT_MANIFEST, FINAL_MANIFEST]}`;

const PRINT_LOG_TAIL = sh`${logTail(sh`"$(ls -t /var/log/pods/kube-system_etcd-*/etcd/*.log | sed -n 1p)"`)} || true`;

export const BACK_TO_INTERIM = sh`
${HOST_LOCK}
${PRINT_LOG_TAIL}
mv ${NEXT_MANIFEST} ${ETCD_MANIFEST}`;

/** The member keeps its data, and with that its place in the cluster. */
export const MOVE_TO_POD = sh`
${HOST_LOCK}
systemctl disable --quiet --now etcd
[ ! -e ${NEXT_MANIFEST} ] || mv ${NEXT_MANIFEST} ${ETCD_MANIFEST}`;

export const BACK_TO_SERVICE = sh`
${HOST_LOCK}
${PRINT_LOG_TAIL}
[ ! -e ${ETCD_MANIFEST} ] || mv ${ETCD_MANIFEST} ${NEXT_MANIFEST}
# The service starts again by itself until the pod has let go of the data.
systemctl enable --quiet etcd
systemctl start --no-block etcd`;

/** Makes a member's data from the received snapshot, beside the data that there is. */
export function unpackForServiceScript({ flags }: EtcdService, members: EtcdService[]): Script {
  const peerOf = (member: EtcdService["flags"]): string => member["initial-advertise-peer-urls"] ?? "";
  const cluster = members.map((member) => `${member.flags.name}=${peerOf(member.flags)}`).join();
  return sh`
${HOST_LOCK}
cmp -s ${STAGE}/pki/ca.crt ${PKI_FOLDER}/ca.crt || fail "the backup is of another cluster, or from before the CAs were replaced"
tool=$(command -v etcdutl || command -v etcdctl) || fail "it has neither etcdutl nor etcdctl"
# The revision must not go back, or every controller's cache would look current.
"$tool" snapshot restore ${STAGE}/snapshot.db --data-dir ${STAGE}/data --name ${flags.name} --bump-revision 1000000000 --mark-compacted \
  --initial-cluster ${cluster} --initial-advertise-peer-urls ${peerOf(flags)} >&2`;
}

export const STOP_SERVICE = sh`
${HOST_LOCK}
systemctl stop etcd`;

/** Prints `kept FOLDER`. */
export function swapDataScript(service: EtcdService): Script {
  const folder = dataFolderOf(service);
  return sh`
${HOST_LOCK}
copy=${DATA_BEFORE_RESTORE}/$(date -u +%Y%m%dT%H%M%SZ)
if [ -d ${folder}/member ]; then install -d -m 700 ${DATA_BEFORE_RESTORE} "$copy" && mv ${folder}/member "$copy" && echo "kept $copy"; fi
mkdir -p -m 700 ${folder}
chown -R --reference ${folder} ${STAGE}/data/member
mv ${STAGE}/data/member ${folder}/
rm -rf ${STAGE}`;
}

/** A member is ready only once there is a quorum, so none is waited for. */
export const START_SERVICE = sh`
${HOST_LOCK}
systemctl start --no-block etcd
${restartContainers(["kube-controller-manager", "kube-scheduler", "kube-apiserver"])}`;
