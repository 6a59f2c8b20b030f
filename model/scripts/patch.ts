// Patching and rebooting a host.
import { HOLD_SNAP, PRINT_SNAP_UPDATE, REFRESH_SNAP } from "../distributions/snap";
import { byFamily } from "../os";
import type { PatchSource } from "../os/family";
import { exportProxy } from "./download";
import { RUN_LOCK, type Script, sh } from "./shell";

const LOG = "/var/log/kubestead-patch.log";
const KUBERNETES_PACKAGES = ["kubeadm", "kubelet", "kubectl", "kubernetes-cni", "cri-tools", "k3s*", "rke2*"];

function setUp(source: PatchSource, changesNothing = false): Script {
  const holding = { ...source, hold: [...KUBERNETES_PACKAGES, ...source.hold] };
  return sh`
work=$(mktemp -d)
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
${exportProxy(source.sources, [])}
${byFamily(
  (family) => sh`
${family.patchFunctions(holding, changesNothing)}
list_installed() { ${family.listInstalled}; }`,
)}`;
}

const PRINT_UPDATES = sh`
list_updates
if [ -e "$work/checked" ]; then
  echo "checked on $(head -n 1 "$work/checked")"
  list_installed | awk 'NR == FNR {known[$0]; next} !($1 in known) && !(($1 "=" $2) in known) {print "unchecked", $1}' "$work/checked" -
fi`;

/** Refreshes the lists, and prints what `parseUpdates` reads. */
export const updatesScript = (source: PatchSource, changesNothing = false): Script => sh`
${!changesNothing && RUN_LOCK}
${setUp(source, changesNothing)}
refresh_lists || fail "the package lists could not be refreshed"
${PRINT_UPDATES}
${source.snap !== undefined && !changesNothing && HOLD_SNAP}
${source.snap === "refresh" && PRINT_SNAP_UPDATE}
${changesNothing && sh`list_fixes`}`;

/** Before the drain, so that a slow or failing mirror keeps no node out. */
export const downloadScript = (source: PatchSource): Script => sh`
${RUN_LOCK}
${setUp(source)}
download_updates >&2`;

export const upgradeScript = (source: PatchSource): Script => sh`
${RUN_LOCK}
${setUp(source)}
status=0
# Into a file, so that the package manager carries on if the connection is cut.
{
  install_updates || status=$?
  ${source.snap === "refresh" && sh`${REFRESH_SNAP} || status=$?`}
} >${LOG} 2>&1 9>&-
[ "$status" = 0 ] || { tail -n 15 ${LOG} >&2 && fail "The whole log is in "${LOG}" on the host."; }
${PRINT_UPDATES}`;

/** A container shares its host's boot id, so the start of its first process is told too. */
export const BOOT_MARK = sh`echo "$(cat /proc/sys/kernel/random/boot_id) $(sed 's/.*) //' /proc/1/stat | cut -d' ' -f20)"`;
export const isBootMark = (text: string): boolean => /^[\da-f-]{36} \d+$/.test(text);

/** An API server first finishes its requests. The kubelet would start it again. */
const STOP_AND_REBOOT = `if pgrep -x kube-apiserver; then
  systemctl stop kubelet; pkill -x kube-apiserver
  for _ in $(seq 12); do pgrep -x kube-apiserver && sleep 1; done
  pkill -KILL -x kube-apiserver
fi; systemctl reboot`;

/**
 * A container outlives the network in a shutdown. The API server's clients, such as kube-proxy on the other nodes, would
 * then watch a dead connection for up to 45 s, and miss the next node's drain. So it is stopped first.
 */
export const REBOOT = sh`
${RUN_LOCK}
systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms sh -c ${STOP_AND_REBOOT}`;

export const userCommand = (command: string, node: string): Script =>
  sh`KUBESTEAD_NODE=${node} bash -e <(echo ${command}) >&2`;
