// snapd, which installs MicroK8s and would refresh it on its own schedule.
import type { Sources } from "../config/sources";
import { CONFIG_FOLDER, STATE_FOLDER } from "../host-paths";
import { managedLines, proxyVariables } from "../render/host-files";
import { type Script, sh } from "../scripts/shell";

const PROXY_FILE = `${CONFIG_FOLDER}/snapd-proxy.env`;
const DROP_IN = "/etc/systemd/system/snapd.service.d/kubestead.conf";
/** The hold is kubestead's, and so is to be lifted when the host is let go. */
const HELD = `${STATE_FOLDER}/snap-held`;

/** Not by `snap set system proxy.https`, which copies the password into /etc/environment for all to read. Needs `PUT`. */
export function snapdProxy(sources: Pick<Sources, "proxy">): Script {
  const lines = Object.entries(proxyVariables({ sources, internal: [] })).map(([name, value]) => `${name}="${value}"`);
  const write = sh`
put ${PROXY_FILE} 600 ${managedLines(lines)}
put ${DROP_IN} 644 ${managedLines(["[Service]", `EnvironmentFile=-${PROXY_FILE}`])}`;
  return sh`
changed=
${lines.length > 0 ? write : sh`[ ! -e ${DROP_IN} ] || { rm -f ${PROXY_FILE} ${DROP_IN} && changed=yes; }`}
[ -z "$changed" ] || { systemctl daemon-reload && systemctl try-restart snapd; }`;
}

/** A refresh restarts the node's services, undrained. One that names the snap still works. */
export const HOLD_SNAP = sh`
if [[ $(snap list microk8s) != *held* ]]; then
  install -D -m 644 /dev/null ${HELD}
  snap refresh --hold microk8s >&2
fi`;

export const RELEASE_SNAP = sh`
if [ -e ${HELD} ]; then snap refresh --unhold microk8s >&2 && rm ${HELD}; fi`;

/** As apt would print it. `snap refresh --list` leaves out a snap that is held. */
export const PRINT_SNAP_UPDATE = sh`
snap info --unicode=never microk8s | awk '
  $1 == "tracking:" {channel = $2 ":"}
  $1 == channel && $4 ~ /^\([0-9]+\)$/ {to = $2 "-" substr($4, 2, length($4) - 2)}
  $1 == "installed:" {from = $2 "-" substr($3, 2, length($3) - 2)}
  END {if (to != "" && to != from) print "Inst microk8s [" from "] (" to " snap)"}'`;

export const REFRESH_SNAP = sh`snap refresh microk8s`;
