// Patching with apt. These scripts leave a host's own apt settings as they are, since it may not be ours.
import { checkedFile, SECURITY_SUITE } from "../bundle/apt-repository";
import type { PatchingConfig } from "../config/patching";
import type { Sources } from "../config/sources";
import { HOLD_SNAP, PRINT_SNAP_UPDATE, REFRESH_SNAP } from "../distributions/snap";
import { STATE_FOLDER } from "../host-paths";
import { APT_OPTIONS, aptLine, UPDATE_LISTS } from "./apt";
import { exportProxy } from "./download";
import { RUN_LOCK, type Script, sh } from "./shell";

const LOG = "/var/log/kubestead-patch.log";
const KUBERNETES_PACKAGES = ["kubeadm", "kubelet", "kubectl", "kubernetes-cni", "cri-tools", "k3s*", "rke2*"];

export interface PatchSource extends Pick<PatchingConfig, "hold" | "securityOnly"> {
  sources: Sources;
  /** The hold on containerd and runc is kubestead's own, and is meant for unattended upgrades alone. */
  ownsRuntime: boolean;
  /** The id of the bundle, if the packages come from an offline mirror. */
  bundleId?: string;
  /** On a MicroK8s node that kubestead manages: its snap is held, and with "refresh" is updated with the packages. */
  snap?: "hold" | "refresh";
}

// An installed version has priority 100, so below that a repository supplies only what is missing.
export const SECURITY_PINS = Object.entries({ "a=*security*": 500, "a=now": 100, "*": 50 })
  .map(([release, priority]) => `\nPackage: *\nPin: release ${release}\nPin-Priority: ${priority}\n`)
  .join("");

function repositories({ apt, caCertificate }: Sources): Script {
  const lines = apt.map((repository, index) => aptLine(repository, `{work}/${index}.asc`)).join("\n");
  return sh`
${apt.map(({ key }, index) => key !== undefined && sh`echo ${key} >"$work"/${index}.asc`)}
(umask 077 && echo ${lines} | sed "s|{work}|$work|; s|{codename}|$(. /etc/os-release && echo "$VERSION_CODENAME")|g" >"$work/sources.list")
apt_options+=(-o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-)
lists=${`${STATE_FOLDER}/apt-lists`}
${
  caCertificate !== undefined &&
  sh`{ cat /etc/ssl/certs/ca-certificates.crt 2>/dev/null || true; echo ${caCertificate}; } >"$work/ca.crt"
apt_options+=(-o Acquire::https::CaInfo="$work/ca.crt")`
}`;
}

const NO_ORIGINS =
  "securityOnly cannot work: the mirror does not answer, or its bundle is too old to say which packages are security fixes. " +
  "Make a new bundle, or patch without securityOnly.";

/** A bundle that has the list of what was looked up for it also has the security fixes in a suite of their own. */
const fromMirror = (securityOnly: boolean): Script => sh`
mirror=$(awk '{print $3}' "$work/sources.list")
helper=(/usr/lib/apt/apt-helper -o Acquire::https::CaInfo="$work/ca.crt" -o APT::Sandbox::User=root)
if "\${helper[@]}" download-file "$mirror"/${checkedFile("")}"$(dpkg --print-architecture)" "$work/checked" &>/dev/null; then
  echo "deb [trusted=yes] $mirror" ${SECURITY_SUITE} >>"$work/sources.list"
else
  ${securityOnly ? sh`fail ${NO_ORIGINS}` : sh`echo >"$work/checked"`}
fi`;

/** Defines `upgrade OPTION...`, which removes nothing and moves no held package. */
function setUp({ sources, hold, securityOnly, ownsRuntime, bundleId }: PatchSource, changesNothing = false): Script {
  return sh`
command -v apt-get >/dev/null || fail "it has no apt; only Debian and Ubuntu can be patched"
work=$(mktemp -d)
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT
${exportProxy(sources, [])}
${APT_OPTIONS}
lists=/var/lib/apt/lists
${sources.apt.length > 0 && repositories(sources)}
${bundleId !== undefined && fromMirror(securityOnly)}
${
  changesNothing &&
  sh`[ ! -d "$lists" ] || cp -a "$lists" "$work/lists"
lists=$work/lists
apt_options+=(-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)`
}
mkdir -p "$lists/partial"
held=$(apt-mark showhold ${ownsRuntime && sh`| sed -E '/^(containerd|runc)$/d'`})
{
  dpkg-query -W -f 'Package: \${Package}\nPin: version \${Version}\nPin-Priority: 1001\n\n' ${[...KUBERNETES_PACKAGES, ...hold]} $held 2>/dev/null |
    awk -v RS= -v ORS='\n\n' '!/version \n/' || true
  cat /etc/apt/preferences 2>/dev/null || true
  ${securityOnly && sh`echo ${SECURITY_PINS}`}
} >"$work/preferences"
apt_options+=(-o Dir::State::Lists="$lists" -o Dir::Etc::Preferences="$work/preferences" -o APT::Update::Error-Mode=any)
upgrade() { apt-get "\${apt_options[@]}" --ignore-hold --allow-change-held-packages --with-new-pkgs "$@" upgrade; }`;
}

const PRINT_UPDATES = sh`
[ -z "$(dpkg --audit)" ] || { echo "interrupted yes" && interrupted=yes; }
upgrade --simulate || [ -n "\${interrupted:-}" ]
[ ! -e /run/reboot-required ] || echo "marker yes"
echo "running $(uname -r)"
for file in /boot/vmlinuz-*; do [ ! -e "$file" ] || echo "kernel \${file#/boot/vmlinuz-}"; done
if [ -e "$work/checked" ]; then
  echo "checked on $(head -n 1 "$work/checked")"
  dpkg-query -W -f '\${db:Status-Status} \${Package} \${Version}\n' |
    awk 'NR == FNR {known[$0]; next} $1 == "installed" && !($2 in known) && !(($2 "=" $3) in known) {print "unchecked", $2}' "$work/checked" -
fi`;

/** An ordinary update may supersede a fix, so the two are asked for apart. */
const PRINT_FIXES = sh`
echo ${SECURITY_PINS} >>"$work/preferences"
upgrade --simulate | sed -n 's/^Inst /Fix /p' || [ -n "\${interrupted:-}" ]`;

/** Refreshes the lists, and prints what `parseUpdates` reads. */
export const updatesScript = (source: PatchSource, changesNothing = false): Script => sh`
${!changesNothing && RUN_LOCK}
${setUp(source, changesNothing)}
${UPDATE_LISTS}
update_lists || fail "the package lists could not be refreshed"
${PRINT_UPDATES}
${source.snap !== undefined && !changesNothing && HOLD_SNAP}
${source.snap === "refresh" && PRINT_SNAP_UPDATE}
${changesNothing && PRINT_FIXES}`;

/** Before the drain, so that a slow or failing mirror keeps no node out. */
export const downloadScript = (source: PatchSource): Script => sh`
${RUN_LOCK}
${setUp(source)}
upgrade --download-only >&2`;

export const upgradeScript = (source: PatchSource): Script => sh`
${RUN_LOCK}
${setUp(source)}
status=0
# Into a file, so that dpkg carries on if the connection is cut. What dpkg cannot finish, a newer package may.
{
  dpkg --configure -a --force-confdef --force-confold || true
  upgrade || status=$?
  ${source.snap === "refresh" && sh`${REFRESH_SNAP} || status=$?`}
  ${source.ownsRuntime && sh`for name in containerd runc; do ! dpkg -s "$name" &>/dev/null || apt-mark hold "$name"; done`}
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
