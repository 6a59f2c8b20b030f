// Work on an etcd that runs as a service of the host.
import { dataFolderOf } from "../adoption/etcd-service";
import type { EtcdService } from "../adoption/survey";
import { HOST_PATHS, PKI_FOLDER } from "../host-paths";
import { DATA_BEFORE_RESTORE, STAGE } from "./backup";
import { PULL } from "./cri";
import { ETCD_MANIFEST } from "./etcd";
import { type KubeadmFiles, loggedKubeadm, writeKubeadmFiles } from "./kubeadm";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";
import { renderManifests } from "./survey";
import { restartContainers } from "./upgrade";

const CERTIFICATES = ["etcd-server", "etcd-peer", "etcd-healthcheck-client", "apiserver-etcd-client"];
/** Outside the folder that the kubelet watches. */
const NEXT_MANIFEST = "/etc/kubernetes/etcd.yaml.new";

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
require_image "$(grep -m 1 -oP '^\s*image: "?\K[^"\s]+' ${NEXT_MANIFEST})"`;

/** The member keeps its data, and with that its place in the cluster. */
export const MOVE_TO_POD = sh`
${HOST_LOCK}
systemctl disable --quiet --now etcd
[ ! -e ${NEXT_MANIFEST} ] || mv ${NEXT_MANIFEST} ${ETCD_MANIFEST}`;

export const BACK_TO_SERVICE = sh`
${HOST_LOCK}
tail -qn 8 /var/log/pods/kube-system_etcd-*/etcd/*.log 2>/dev/null | cut -c-400 || true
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
