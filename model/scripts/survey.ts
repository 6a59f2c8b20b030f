// Reads what runs on a node that others built, and changes nothing.
import { HOST_PATHS, PKI_FOLDER, UNITS } from "../host-paths";
import { MANAGED } from "../render/containerd";
import type { KubeadmFiles } from "./kubeadm";
import { FIND_THEIR_PROXY } from "./local-proxy";
import { type Script, sh } from "./shell";

const MANIFESTS = "/etc/kubernetes/manifests";
const KUBEADM_PODS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

const TOOLS = sh`
say() { echo "$* $(base64 -w0)"; }
pid_of() { systemctl show --property MainPID --value "$1" | grep -vx 0; }
flag_of() { tr '\0' '\n' <"/proc/$1/cmdline" | sed -n "s/^--$2=//p; /^--$2\$/{n;p}" | tail -1; }
is_from() { { dpkg-query --listfiles "$1" || rpm --query --list "$1" || true; } 2>/dev/null | grep -qx ".*bin/$1" && [[ $(command -v "$1") != /usr/local/* ]]; }`;

const KUBELET = sh`
if pid=$(pid_of kubelet); then
  say kubelet-command <"/proc/$pid/cmdline"
  version=$("/proc/$pid/exe" --version)
  echo "kubelet-version $version"
  [ "$(kubelet --version 2>/dev/null)" != "$version" ] || echo "kubelet-on-path yes"
  folder=$(flag_of "$pid" config-dir)
  for file in "$(flag_of "$pid" config)" $([ -z "$folder" ] || find "$folder" -name '*.conf' | sort); do
    [ ! -f "$file" ] || say kubelet-config <"$file"
  done
fi
echo "server $(sed -nE 's/^ *server: *//p' /etc/kubernetes/kubelet.conf | head -1)"
echo "kubeadm-version $(kubeadm version --output short 2>/dev/null)"`;

const CONTAINERD = sh`
if pid=$(pid_of containerd); then
  say containerd-command <"/proc/$pid/cmdline"
  echo "containerd-version $("/proc/$pid/exe" --version)"
  "/proc/$pid/exe" config default | say containerd-defaults
  [ ! -e ${HOST_PATHS.containerdConfig} ] || say containerd-config <${HOST_PATHS.containerdConfig}
  ! is_from containerd || echo "containerd-packaged yes"
fi
! command -v runc >/dev/null || echo "runc-version $(runc --version | head -1)"
! is_from runc || echo "runc-packaged yes"`;

const ETCD_SERVICE = sh`
if pid=$(pid_of etcd) && version=$("/proc/$pid/exe" --version | grep '^etcd Version'); then
  echo "etcd-version $version"
  say etcd-command <"/proc/$pid/cmdline"
  grep -z ^ETCD_ "/proc/$pid/environ" | say etcd-environment
  ca=$(flag_of "$pid" trusted-ca-file)
  [ -n "$ca" ] || ca=$(tr '\0' '\n' <"/proc/$pid/environ" | sed -n 's/^ETCD_TRUSTED_CA_FILE=//p')
  for key in "\${ca%.*}-key.pem" "\${ca%.*}.key"; do [ ! -f "$key" ] || echo "etcd-ca-key $key"; done
fi`;

/** Prints the files in the PKI's folder that kubeadm does not make, such as the key that encrypts Secrets. */
export const OTHERS_PKI = sh`
find -H ${PKI_FOLDER} -maxdepth 1 -type f -printf '%f\n' | { grep -vE '^(apiserver|front-proxy-|ca\.|sa\.)|\.(old|bak|new)$' || true; }`;

/** The hosts' own certificate authorities and kubeadm's own files are left out. */
const FILES = sh`
keep() {
  local file
  for file in $(find -H "$@" -type f -size -256k 2>/dev/null | grep -vE '~$|[[:space:]]|before-kubestead$'); do
    grep -qsxF ${MANAGED} "$file" || say file "$file" "$(stat -L -c %a "$file")" <"$file"
  done
}
keep $(ls -d /etc/containerd/* | grep -v /config.toml) /etc/crictl.yaml /etc/cni/net.d/*.template
keep /etc/sysctl.d/*.conf /etc/modules-load.d/*.conf ${UNITS}/containerd.service.d/*.conf
pods=$(ls ${MANIFESTS}/* | grep -vE '/(nginx-proxy|haproxy)\.yml$')
keep /dev/null $(grep -vE ${`/(${KUBEADM_PODS.join("|")})\\.yaml$`} <<<"$pods")
mounted=$(cat $pods /dev/null | grep -A 2 hostPath: | sed -nE 's/^ *path: *"?(\/(etc|opt|srv)\/[^" ]*).*/\1/p')
keep /dev/null $(grep -vE '^/etc/(ssl|pki|ca-certificates|hosts|resolv.conf|kubernetes/?$|kubernetes/(pki|ssl)|kubernetes/[^/]*\.conf$)' <<<"$mounted")
if [ -e ${MANIFESTS}/kube-apiserver.yaml ]; then
  keep /dev/null $(${OTHERS_PKI} | sed 's|^|'${PKI_FOLDER}'/|')
  [ -e ${MANIFESTS}/etcd.yaml ] || keep /dev/null $(sed -nE 's/.*--etcd-(ca|cert|key)file=//p' ${MANIFESTS}/kube-apiserver.yaml)
fi`;

export const SURVEY_SCRIPT = sh`
set +e +o pipefail
${TOOLS}
${KUBELET}
${CONTAINERD}
${ETCD_SERVICE}
${FIND_THEIR_PROXY}
[ -z "$theirs" ] || echo "their-proxy yes"
echo "pki $(realpath ${PKI_FOLDER})"
[ ! -e ${PKI_FOLDER}/ca.key ] || echo "ca-key yes"
[ ! -e ${PKI_FOLDER}/apiserver.crt ] || say api-certificate <${PKI_FOLDER}/apiserver.crt
for name in ${KUBEADM_PODS}; do [ ! -e ${MANIFESTS}/$name.yaml ] || say manifest $name <${MANIFESTS}/$name.yaml; done
for file in /etc/kubernetes/patches/*; do [ ! -f "$file" ] || say patch "\${file##*/}" <"$file"; done
${FILES}
exit 0`;

/** Prints the static pods that kubeadm would write from these files, and each of `needed` that the host lacks. */
export const renderManifestsScript = (
  { config, patches }: KubeadmFiles,
  hasEtcd: boolean,
  needed: string[] = [],
): Script => sh`
${TOOLS}
${renderManifests({ config, patches }, hasEtcd ? ["control-plane all", "etcd local"] : ["control-plane all"])}
for name in ${KUBEADM_PODS}; do
  for file in $(find "$scratch" -name $name.yaml -not -path '*/patches/*'); do say manifest $name <"$file"; done
done
for file in ${needed}; do [ -e "$file" ] || echo "lacks $file"; done`;

/** Leaves them somewhere below `scratch`, which goes when the script ends. */
export const renderManifests = ({ config, patches }: KubeadmFiles, phases: string[]): Script => sh`
scratch=$(mktemp -d -p /run)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/patches"
${Object.entries(patches).map(([name, text]) => sh`printf %s ${text} >"$scratch"/patches/${name}`)}
printf %s ${config} | sed "s|directory: "${HOST_PATHS.patches}"|directory: $scratch/patches|" >"$scratch/config"
${phases.map((phase) => sh`KUBEADM_INIT_DRYRUN_DIR=$scratch kubeadm init phase ${phase.split(" ")} --dry-run --config "$scratch/config" >/dev/null`)}`;
