import type { ClusterSpec } from "../cluster-spec";
import { HOST_PATHS, PKI_FOLDER } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { valueAt } from "../objects";
import { minorOf } from "../versions";
import { registryMirrors } from "./configure";
import { PULL } from "./cri";
import { missingPackages } from "./install";
import { ignoreChecks, KEEP_BRIDGE, type KubeadmFiles, logTail, loggedKubeadm, writeKubeadmFiles } from "./kubeadm";
import { IS_UNKNOWN_FLAG } from "./kubelet";
import { downloadTools, programsOf, useStaged } from "./programs";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

const CONFIG = HOST_PATHS.kubeadmConfig;

/** The new kubeadm runs from where it was fetched to: kubelet is replaced only after it has done its part. */
const useKubeadm = (version: string): Script => sh`
${HOST_LOCK}
${PUT}
${useStaged("kubeadm", version)}`;

/** Fetches and verifies what a node lacks of its programs and packages, and changes nothing that runs. */
export const stageProgramsScript = (settings: HostSettings): Script => sh`
${HOST_LOCK}
${downloadTools(settings)}
${missingPackages(settings)}
${programsOf(settings, "stage")}`;

/** The same, with the images. */
export const stageScript = (settings: HostSettings, controlPlane: boolean, config: string): Script => sh`
${stageProgramsScript(settings)}
${registryMirrors(settings)}
${useStaged("kubeadm", settings.version)}
${PULL}
trap 'rm -f "$downloads/config.yaml"' EXIT
put "$downloads/config.yaml" 600 ${config}
${
  controlPlane
    ? sh`kubeadm config images pull --config "$downloads/config.yaml" >&2`
    : sh`listed=$(kubeadm config images list --config "$downloads/config.yaml")
for image in $(grep -E '/(kube-proxy|pause):' <<<"$listed"); do require_image "$image"; done`
}`;

/** Runs phases of `kubeadm init`, such as those that store settings in the cluster. */
export const phasesScript = (version: string, files: KubeadmFiles, phases: string[][]): Script => sh`
${useKubeadm(version)}
${writeKubeadmFiles(files)}
${phases.map((phase) => loggedKubeadm(sh`init phase ${phase} --config ${CONFIG}`))}`;

const NEW_API_CERTIFICATE = sh`
rm -f ${PKI_FOLDER}/apiserver.{crt,key}
${loggedKubeadm(sh`init phase certs apiserver --config ${CONFIG}`)}
${KEEP_BRIDGE}`;

/** The API server reads it again by itself. */
export const apiCertificateScript = (files: KubeadmFiles): Script => sh`
${HOST_LOCK}
${PUT}
${writeKubeadmFiles(files)}
${NEW_API_CERTIFICATE}`;

export interface NodeUpgrade extends KubeadmFiles {
  spec: Pick<ClusterSpec, "version" | "kubelet" | "kubeadm">;
  /** For the one control plane that moves the cluster to the version. */
  isFirst: boolean;
  /** kubeadm renews a certificate with the names that it has. */
  renamesApiServer: boolean;
  /** kubeadm writes kube-proxy's DaemonSet anew, which can restart it on every node. */
  keepsKubeProxy: boolean;
  /** An adopted node may still run on the file that kubeadm would write anew. */
  keepsKubeletConfig: boolean;
}

const MANIFESTS = "/etc/kubernetes/manifests";
const OLD_MANIFESTS = "/run/kubestead-old-manifests";

/** kubeadm is content once a pod has been seen running, which a program that refuses its settings is for a moment. */
const TAKE_BACK_CRASHING = sh`
stays_up() {
  local process
  for _ in {1..20}; do
    process=$(pgrep --exact --newest "\${1:0:15}") || process=
    sleep 3
    [ -z "$process" ] || [ ! -d "/proc/$process" ] || return 0
  done
  return 1
}
for old in ${OLD_MANIFESTS}/kube-{apiserver,controller-manager,scheduler}.yaml; do
  program=$(basename "$old" .yaml)
  if [ ! -e "$old" ] || cmp -s "$old" ${MANIFESTS}/"$program.yaml" || stays_up "$program"; then continue; fi
  said=$(${logTail(sh`"$(ls -t /var/log/pods/kube-system_"$program"-*/*/*.log | sed -n 1p)"`)}) || true
  cp -p "$old" ${MANIFESTS}/"$program.yaml"
  fail "The last lines of $program:"$'\n'"$said"$'\n'"It does not stay up, so it has its old settings again."
done`;

/** A control plane's old manifests are put back if the new ones do not come up. */
export function upgradeNodeScript(upgrade: NodeUpgrade): Script {
  const { spec, isFirst, renamesApiServer, keepsKubeProxy, keepsKubeletConfig, ...files } = upgrade;
  const { version } = spec;
  // Before 1.32 that is no phase of its own.
  const phases = [
    keepsKubeProxy && minorOf(version) >= 32 && "addon/kube-proxy",
    keepsKubeletConfig && "kubelet-config",
  ].filter(Boolean);
  const skipped = phases.length > 0 && sh`--skip-phases ${phases.join()}`;
  const patches = Object.keys(files.patches).length > 0 && sh`--patches ${HOST_PATHS.patches}`;
  const action = isFirst ? sh`apply ${`v${version}`} --yes --allow-release-candidate-upgrades` : sh`node ${skipped}`;
  // Its test Job needs a node that is not cordoned. The cluster's health has been checked.
  const ignored = isFirst ? ["CreateJob"] : [];
  // It looks for its own CoreDNS even where it is told that there is none.
  if (valueAt(spec.kubeadm.cluster, ["dns", "disabled"])) ignored.push("CoreDNSUnsupportedPlugins", "CoreDNSMigration");
  return sh`
${useKubeadm(version)}
${writeKubeadmFiles(files)}
${renamesApiServer && NEW_API_CERTIFICATE}
${ignoreChecks(spec, ignored)}
rm -rf ${OLD_MANIFESTS}
[ ! -d ${MANIFESTS} ] || cp -aH ${MANIFESTS} ${OLD_MANIFESTS}
${loggedKubeadm(sh`upgrade ${action} ${patches} "\${ignored[@]}"`)}
${KEEP_BRIDGE}
${TAKE_BACK_CRASHING}
# Copies of etcd's data, which would fill the disk in time.
rm -rf /etc/kubernetes/tmp/kubeadm-backup-etcd-*`;
}

const KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env";

/** kubeadm clears a flag away only in the release that drops it, and a worker may have skipped that one. */
const DROP_UNKNOWN_FLAGS = sh`
${IS_UNKNOWN_FLAG}
for flag in $(grep -soP '(?<=[" ])--[\w-]+' ${KUBELET_FLAGS}); do
  is_unknown_flag "$flag" || continue
  sed -i -E "s/$flag(=[^ \"]*)?( |(\"))/\3/" ${KUBELET_FLAGS}
done`;

/** A Node's times are whole seconds, so a report from the same second could not be told from the old kubelet's. */
const PRINT_STOP = sh`
stopped=$(date -u +%FT%TZ)
echo "stopped $stopped"
while [ "$(date -u +%FT%TZ)" = "$stopped" ]; do sleep 0.1; done`;

/**
 * On a drained node. Prints `stopped TIME`, unless a new version will show that it is back. kubelet would not start if a
 * changed policy disagreed with the files that this deletes.
 */
export const restartKubeletScript = (hasNewVersion: boolean): Script => sh`
${HOST_LOCK}
${DROP_UNKNOWN_FLAGS}
systemctl stop kubelet
${!hasNewVersion && PRINT_STOP}
rm -f /var/lib/kubelet/{cpu,memory}_manager_state
systemctl start kubelet
sleep 3
systemctl is-active --quiet kubelet || { journalctl --unit kubelet --lines 8 --no-pager --quiet | cut -c-400 >&2 && exit 1; }`;

/** kubelet starts them again. */
export const restartContainers = (names: string[]): Script => sh`
for name in ${names}; do
  # ctr warns of deprecations, and would die of that once the connection is cut.
  ids=$(ctr --namespace k8s.io containers list --quiet "labels.\"io.kubernetes.container.name\"==$name" 2>/dev/null) ||
    fail "containerd does not list its containers"
  for id in $ids; do
    ctr --namespace k8s.io tasks kill "$id" 2>/dev/null || continue
    for _ in {1..15}; do ctr --namespace k8s.io tasks ps "$id" >/dev/null 2>&1 && sleep 1 || break; done
    # An API server waits a minute for its watches to end.
    ctr --namespace k8s.io tasks kill --signal SIGKILL "$id" 2>/dev/null || true
  done
done`;

/** etcd reads its certificates again by itself. With no API, kubeadm takes the settings from the file. */
export const renewScript = (config: string): Script => sh`
${HOST_LOCK}
${PUT}
put ${CONFIG} 600 ${config}
${loggedKubeadm(sh`certs renew all --config ${CONFIG}`)}
${KEEP_BRIDGE}
${restartContainers(["kube-controller-manager", "kube-scheduler", "kube-apiserver"])}`;
