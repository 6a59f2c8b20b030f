import { hostAndPort } from "../addresses";
import type { KeptFile } from "../adoption/survey";
import type { ClusterSpec } from "../cluster-spec";
import { HOST_PATHS, KEEPALIVED_UNIT, PKI_FOLDER, STATE_FOLDER } from "../host-paths";
import { formatMembership, type Membership, type Stage } from "../membership";
import { ENCRYPTION_FILE } from "../render/api-security";
import { copiedFiles } from "./host-files";
import { preferOwnConfig, REMOVE_POD_NETWORK } from "./pod-network";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

export type Member = Omit<Membership, "stage">;

/** What every control plane shares. The rest, kubeadm signs anew on each. */
export const SHARED_PKI = ["ca", "front-proxy-ca", "etcd/ca"]
  .flatMap((name) => [`${name}.crt`, `${name}.key`])
  .concat("sa.key", "sa.pub", "ca-bridge.pem", ENCRYPTION_FILE);

/** kubeadm writes the API server's certificate alone. A pod that read an earlier CA as it started needs the bridge from that. */
export const KEEP_BRIDGE = sh`
if [ -e ${HOST_PATHS.authorityBridge} ]; then
  put ${PKI_FOLDER}/apiserver.crt 644 "$(sed /END/q ${PKI_FOLDER}/apiserver.crt && cat ${HOST_PATHS.authorityBridge})"$'\n'
fi`;

const record = (member: Member, stage: Stage): Script =>
  sh`put ${HOST_PATHS.membership} 644 ${formatMembership({ ...member, stage })}`;

const START_KEEPALIVED = sh`[ ! -e ${HOST_PATHS.keepalivedConfig} ] || systemctl enable --quiet --now ${KEEPALIVED_UNIT}`;

/** Prints how far the host has come, once any kubeadm from a killed run has ended. */
export const NODE_STATE_SCRIPT = sh`
${HOST_LOCK}
echo "membership $(cat ${HOST_PATHS.membership} 2>/dev/null)"
[ ! -e /etc/kubernetes/kubelet.conf ] || echo "kubelet yes"
[ ! -e ${HOST_PATHS.adopted} ] || echo "adopted yes $(cat ${HOST_PATHS.adopted})"
[ ! -e ${HOST_PATHS.preparedWith} ] || echo "prepared-with $(cat ${HOST_PATHS.preparedWith})"
echo "version $(kubelet --version 2>/dev/null | sed 's/.* v//')"
for unit in kubelet containerd; do systemctl is-active --quiet "$unit" || echo "stopped $unit"; done
[ ! -e /etc/kubernetes/manifests/kube-apiserver.yaml ] || echo "api-server yes"`;

export interface KubeadmFiles {
  config: string;
  patches: Record<string, string>;
  /** By path. */
  others?: Record<string, string>;
}

export interface KubeadmRun extends KubeadmFiles {
  action: "init" | "join";
  spec: Pick<ClusterSpec, "cni" | "kubelet" | "kubeadm">;
  member: Member;
  discovery?: string;
  pki?: Record<string, string>;
  /** etcd's data has been restored. */
  hasData?: boolean;
  /** For a node of an adopted cluster: its static pods, and the files that those use. */
  copied?: Record<string, KeptFile>;
  /** What must be done too before it counts as joined. */
  afterwards?: Script;
}

/** Needs `PUT`. */
export const writeKubeadmFiles = ({ config, patches, others = {} }: KubeadmFiles): Script => sh`
put ${HOST_PATHS.kubeadmConfig} 600 ${config}
rm -rf ${HOST_PATHS.patches}
${Object.entries(patches).map(([name, text]) => sh`put ${`${HOST_PATHS.patches}/${name}`} 600 ${text}`)}
${Object.entries(others).map(([path, text]) => sh`put ${path} 600 ${text}`)}`;

/** Prints the end of a container's log. After a panic the cause comes before the stack traces, so those are left out. */
export const logTail = (file: Script): Script =>
  sh`cut -d' ' -f4- ${file} | sed '/^goroutine [0-9]/,$d' | tail -n 6 | cut -c-400`;

const LAST_LINES = "/run/kubestead-last-lines";

/** Saves what a control plane's program said before it started again. A rollback takes its pod's logs away. */
const WATCH_CRASHES = sh`
rm -rf ${LAST_LINES} && install -d -m 700 ${LAST_LINES} && touch ${LAST_LINES}/.since
while sleep 1 && kill -0 $$; do
  for pod in $(find /var/log/pods -maxdepth 1 -regextype egrep -regex '.*/kube-system_(etcd|kube-(apiserver|controller-manager|scheduler))-.*' -newer ${LAST_LINES}/.since); do
    logs=($(ls -tr "$pod"/*/*.log))
    [ \${#logs[@]} -lt 2 ] || ${logTail(sh`"\${logs[-2]}"`)} >${LAST_LINES}/"$(basename "\${logs[0]%/*}")"
  done || true
done >/dev/null 2>&1 9>&- &
watcher=$!`;

export function loggedKubeadm(args: Script): Script {
  const log = HOST_PATHS.kubeadmLog;
  return sh`
# kubeadm would copy these into the control plane's pods.
unset http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY
# Into a file, so that it carries on if the connection is cut.
install -m 600 /dev/null ${log}
${WATCH_CRASHES}
if ! kubeadm ${args} >${log} 2>&1; then
  journalctl --unit kubelet --lines 6 --no-pager --quiet | cut -c-300 >&2
  tail -n 18 ${log} >&2
  for file in ${LAST_LINES}/*; do [ ! -s "$file" ] || { echo "The last lines of \${file##*/}:" && cat "$file"; } >&2; done
  fail "The whole log is in "${log}" on the host."
fi
kill "$watcher" 2>/dev/null || true`;
}

/** Sets `ignored` to the flags that leave out these of kubeadm's checks. From 1.35 on, it refuses cgroup v1 whatever the kubelet allows. */
export const ignoreChecks = ({ kubelet }: Pick<ClusterSpec, "kubelet">, checks: string[]): Script => sh`
ignored=(${checks.map((check) => `--ignore-preflight-errors=${check}`)})
${kubelet?.failCgroupV1 === false && sh`[ -e /sys/fs/cgroup/cgroup.controllers ] || ignored+=(--ignore-preflight-errors=SystemVerification)`}`;

/** Many releases of `kubeadm init` store this host's own resolvConf for all nodes. This phase alone does not. */
const STORE_SHARED_KUBELET_SETTINGS = sh`
if systemctl is-active --quiet systemd-resolved; then
${loggedKubeadm(sh`init phase upload-config kubelet --config ${HOST_PATHS.kubeadmConfig}`)}
fi`;

/** Every script looks for the certificates in kubeadm's usual place. */
function linkCertificates({ kubeadm }: KubeadmRun["spec"]): Script | false {
  const folder = kubeadm.cluster?.certificatesDir;
  if (typeof folder !== "string" || folder === PKI_FOLDER) return false;
  return sh`
mkdir -p ${folder} /etc/kubernetes
if [ ! -L ${PKI_FOLDER} ]; then
  [ ! -d ${PKI_FOLDER} ] || { cp -a ${PKI_FOLDER}/. ${folder} && rm -r ${PKI_FOLDER}; }
  ln -s ${folder} ${PKI_FOLDER}
fi`;
}

export function kubeadmScript({
  action,
  spec,
  member,
  discovery,
  pki = {},
  hasData,
  copied,
  afterwards,
  ...files
}: KubeadmRun): Script {
  const ignored = [hasData && "DirAvailable--var-lib-etcd", copied && "DirAvailable--etc-kubernetes-manifests"];
  // The restored data has them, and they hold more than the stack file does.
  const keepsRecords = copied !== undefined && action === "init";
  const skipped = keepsRecords && "--skip-phases=upload-config/kubelet,addon/coredns,addon/kube-proxy";
  return sh`
${HOST_LOCK}
${PUT}
[ ! -e /etc/kubernetes/kubelet.conf ] || fail "it is a node already; another run has just joined it"
${record(member, "joining")}
trap ${`rm -f ${HOST_PATHS.discovery}`} EXIT
${linkCertificates(spec)}
${copied && copiedFiles(copied)}
${writeKubeadmFiles(files)}
${discovery !== undefined && sh`put ${HOST_PATHS.discovery} 600 ${discovery}`}
${Object.entries(pki).map(([name, text]) => sh`put ${`${PKI_FOLDER}/${name}`} ${/\.(crt|pub)$/.test(name) ? 644 : 600} ${text}`)}
systemctl enable --quiet kubelet
${START_KEEPALIVED}
${preferOwnConfig(spec.cni)}
${ignoreChecks(
  spec,
  ignored.filter((check) => typeof check === "string"),
)}
${loggedKubeadm(sh`${action} --config ${HOST_PATHS.kubeadmConfig} ${action === "init" && "--skip-token-print"} ${skipped} "\${ignored[@]}"`)}
${action === "init" && !keepsRecords && STORE_SHARED_KUBELET_SETTINGS}
${KEEP_BRIDGE}
${afterwards}
${record(member, "joined")}`;
}

/**
 * Runs beside a control plane's join. Its kubelet asks the local API server for a certificate, and backs off for up to
 * half a minute while that starts.
 */
export const hurryKubeletScript = (address: string, port: number): Script => sh`
for round in {1..600}; do
  if [ "$round" -gt 20 ] && ! pgrep -x kubeadm >/dev/null || [ -e /var/lib/kubelet/pki/kubelet-client-current.pem ]; then exit 0; fi
  if curl --silent --fail --insecure --noproxy '*' --max-time 2 --output /dev/null ${`https://${hostAndPort(address, port)}/readyz`}; then
    [ -e /var/lib/kubelet/pki/kubelet-client-current.pem ] || systemctl try-restart kubelet
    exit 0
  fi
  sleep 0.5
done`;

/** Marks a node that others built as this cluster's, and touches nothing else. */
export const claimScript = (member: Member): Script => sh`
${HOST_LOCK}
${PUT}
touch ${HOST_PATHS.adopted}
${record(member, "joined")}`;

/** Marks a new host of an adopted cluster as this cluster's. It is prepared once it is known which node it is to be like. */
export const reserveScript = (member: Member): Script => sh`
${HOST_LOCK}
${PUT}
${record(member, "prepared")}`;

export const RELEASE_SCRIPT = sh`rm -rf ${STATE_FOLDER}`;

/** kubelet registers its Node only as it starts. */
export const adoptScript = (member: Member, register: boolean): Script => sh`
${HOST_LOCK}
${PUT}
systemctl enable --quiet --now containerd kubelet
${register && sh`systemctl restart kubelet`}
${START_KEEPALIVED}
${record(member, "joined")}`;

export const STOP_KEEPALIVED = sh`[ ! -e ${HOST_PATHS.keepalivedConfig} ] || systemctl disable --quiet --now ${KEEPALIVED_UNIT}`;

/** Leaves the host as it was when prepared. It needs no API server: the caller sees to etcd and the Node. */
export const resetScript = (member: Member): Script => sh`
${HOST_LOCK}
${PUT}
# From here on, what is on the host is only fit to be reset.
${record(member, "joining")}
${STOP_KEEPALIVED}
systemctl disable --quiet --now kubelet
# Without credentials, kubeadm does not wait for an API server that may be gone.
rm -f /etc/kubernetes/{admin,super-admin,kubelet,bootstrap-kubelet}.conf
kubeadm reset --force --cri-socket ${HOST_PATHS.containerdSocket} >&2

# kubeadm exits 0 after many a failure, and leaves the network as it is.
for task in $(ctr --namespace k8s.io tasks list --quiet); do ctr --namespace k8s.io tasks delete --force "$task" >&2 || true; done
for container in $(ctr --namespace k8s.io containers list --quiet); do ctr --namespace k8s.io containers delete "$container" >&2 || true; done
# A shim outlives its containers now and then.
pkill -KILL -f '^[^ ]*containerd-shim[^ ]* -namespace k8s.io ' || true
# An etcd that runs as a service of the host is somebody else's.
etcd_services=$(systemctl list-unit-files 'etcd*.service' --state=enabled --no-legend || true)$(systemctl list-units 'etcd*.service' --no-legend)
[ ! -d /var/lib/etcd ] || [ -n "$etcd_services" ] || find /var/lib/etcd -mindepth 1 -delete
rm -rf ${[HOST_PATHS.kubeadmConfig, HOST_PATHS.inService, HOST_PATHS.nextAuthorities]}
${REMOVE_POD_NETWORK}
systemctl restart containerd
${record(member, "prepared")}`;

/** Prints each file in base64 on a line of its own, which is empty for a missing file. */
export const readFilesScript = (paths: string[]): Script =>
  sh`for file in ${paths}; do [ ! -e "$file" ] || base64 -w0 "$file"; echo; done`;
