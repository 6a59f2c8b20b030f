// The kubelet's own settings on one host. It reads them at its next start.
import type { InheritedFiles } from "../adoption/inheritance";
import { HOST_PATHS, UNITS } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { KUBELET_ARGUMENTS, KUBELET_SERVICE, kubeletCommand, kubeletDropIn } from "../render/kubelet";
import { type Script, sh } from "./shell";

const UNIT = `${UNITS}/kubelet.service`;
const OWN_SETTINGS = `${HOST_PATHS.kubeletDropIns}/settings.conf`;

export const IS_UNKNOWN_FLAG = sh`is_unknown_flag() { [[ $(kubelet "$1=" --version 2>&1) == *"unknown flag"* ]]; }`;

const refuseUnknownFlags = ({ kubeletFlags = {} }: HostSettings): Script => sh`
${IS_UNKNOWN_FLAG}
for flag in ${Object.keys(kubeletFlags)}; do
  ! is_unknown_flag "--$flag" || fail "kubeletFlags has $flag, which this kubelet does not know"
done`;

/** Needs `PUT`. */
export function ownKubelet(settings: HostSettings): Script {
  const { ownKubelet: config, kubeletFlags: flags } = settings;
  return sh`
${flags && refuseUnknownFlags(settings)}
put ${UNIT} 644 ${KUBELET_SERVICE}
# The drop-in of upstream's package would start that package's kubelet.
if systemctl cat kubelet 2>/dev/null | grep -q /10-kubeadm.conf; then put ${UNIT}.d/10-kubeadm.conf 644 ''; fi
${config ? sh`put ${OWN_SETTINGS} 600 ${kubeletDropIn(config)}` : sh`rm -f ${OWN_SETTINGS}`}
${flags ? sh`put ${HOST_PATHS.kubeletCommand} 644 ${kubeletCommand(KUBELET_ARGUMENTS, flags)}` : sh`rm -f ${HOST_PATHS.kubeletCommand}`}`;
}

/** The unit and the files that it was adopted with stay as they are. A drop-in starts it with ours. Needs `PUT`. */
export const inheritedKubelet = (settings: HostSettings, files: InheritedFiles): Script => sh`
${refuseUnknownFlags(settings)}
[ -e /etc/kubernetes/kubelet.conf ] && systemctl cat kubelet >/dev/null 2>&1 || put ${UNIT} 644 ${KUBELET_SERVICE}
put ${HOST_PATHS.kubeletConfig} 600 ${files.kubeletConfig}
put ${HOST_PATHS.kubeletCommand} 644 ${kubeletCommand(`--config=${HOST_PATHS.kubeletConfig}`, files.kubeletFlags)}
for flag in ${files.inheritedFlags}; do
  ! is_unknown_flag "--$flag" || sed -i "/^  \"--$flag=/d" ${HOST_PATHS.kubeletCommand}
done`;
