import { CONFIG_FOLDER, HOST_PATHS, KEEPALIVED_UNIT, STATE_FOLDER } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { formatMembership } from "../membership";
import { containerdConfig, MANAGED, registryMirror } from "../render/containerd";
import * as files from "../render/host-files";
import { KEEPALIVED_SERVICE, keepalivedConfig } from "../render/keepalived";
import { RELEASE_PACKAGES } from "./apt";
import { UNSCHEDULE } from "./backup";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";
import { siteServices } from "./site-services";

const UNITS = "/etc/systemd/system";
const MODULES_FILE = "/etc/modules-load.d/kubestead.conf";
// Named to come after the distributions' 99-sysctl.conf.
const SYSCTL_FILE = "/etc/sysctl.d/zz-kubestead.conf";
const DROP_IN = `${UNITS}/containerd.service.d/kubestead.conf`;
const ENVIRONMENT_FILE = `${CONFIG_FOLDER}/containerd.env`;
const ORIGINAL_CONFIG = `${HOST_PATHS.containerdConfig}.before-kubestead`;
const SWAP_UNITS = `${STATE_FOLDER}/masked-swap-units`;

/** What the install script found. */
export interface Installed {
  containerdVersion: string;
  sandboxImage: string;
  device: string;
}

export interface ConfiguredHost {
  name: string;
  address: string;
  clusterId: string;
}

const DISABLE_SWAP = sh`
for unit in $(systemctl list-units --type=swap --state=active --plain --no-legend | awk '{print $1}'); do
  systemctl mask "$unit" && echo "$unit" >>${SWAP_UNITS}
done
[ "$(wc -l </proc/swaps)" -le 1 ] || swapoff --all`;

function kernel(settings: HostSettings): Script {
  const sysctls = Object.entries(files.sysctlsOf(settings));
  return sh`
put ${MODULES_FILE} 644 ${files.managedLines(files.KERNEL_MODULES)}
# Looked for first: modprobe fails for a feature that is built into a kernel without modules.
grep -qw overlay /proc/filesystems || modprobe overlay
[ -d /proc/sys/net/bridge ] || modprobe br_netfilter
${sysctls.map(([key, value]) => sh`[ "$(sysctl -n ${key})" = ${value} ] || sysctl -q -w ${`${key}=${value}`}`)}
put ${SYSCTL_FILE} 644 ${files.managedLines(sysctls.map(([key, value]) => `${key} = ${value}`))}
${settings.swap === "disable" && DISABLE_SWAP}`;
}

const removeMirrorsBut = (kept: string[]): Script => sh`
for file in ${HOST_PATHS.registryHosts}/*/hosts.toml; do
  [[ " "${kept.join(" ")}" " != *" $(basename "\${file%/*}") "* ]] || continue
  if grep -qsxF ${MANAGED} "$file"; then rm "$file"; fi
done`;

/** containerd reads these at each pull. Needs `PUT`. */
export const registryMirrors = ({ sources: { registries } }: HostSettings): Script => sh`
${removeMirrorsBut(Object.keys(registries))}
${Object.entries(registries).map(([host, url]) => sh`put ${`${HOST_PATHS.registryHosts}/${host}/hosts.toml`} 600 ${registryMirror(url)}`)}`;

// containerd starts even when its CRI plugin has refused the configuration.
const CRI_IS_LOADED = sh`ctr plugins list | awk '$1 ~ /grpc/ && $2 == "cri" && $NF == "ok" {found = 1} END {exit !found}'`;

/** containerd reads its proxy and the trusted CAs only as it starts. */
export const restartsContainerd = (before: HostSettings, after: HostSettings): boolean =>
  before.sources.caCertificate !== after.sources.caCertificate ||
  files.proxyEnvironment(before) !== files.proxyEnvironment(after);

function containerd(settings: HostSettings, installed: Installed): Script {
  const { caCertificate = "" } = settings.sources;
  const config = HOST_PATHS.containerdConfig;
  return sh`
${registryMirrors(settings)}
${settings.containerd.version !== undefined && sh`put ${UNITS}/containerd.service 644 ${files.CONTAINERD_SERVICE}`}
put ${DROP_IN} 644 ${files.containerdDropIn(ENVIRONMENT_FILE)}
put ${ENVIRONMENT_FILE} 600 ${files.proxyEnvironment(settings)}

put ${config}.next 600 ${containerdConfig(installed.containerdVersion, installed.sandboxImage, settings.containerd.config)}
effective=$(containerd --config ${config}.next config dump) || fail "containerd refuses kubernetes.containerd.config"
grep -q 'SystemdCgroup = ' <<<"$effective" || fail "containerd has not taken the systemd cgroup setting"
if [ -e ${config} ] && ! grep -qxF ${MANAGED} ${config}; then cp -p ${config} ${ORIGINAL_CONFIG}; fi

# Recorded only after a good restart, so that a run cut off before it still restarts.
wanted=$({ cat ${config}.next ${ENVIRONMENT_FILE}; echo ${installed.containerdVersion} ${caCertificate}; } | sha256sum)
systemctl daemon-reload
systemctl enable --quiet containerd
if [ "$wanted" != "$(cat ${STATE_FOLDER}/containerd-applied 2>/dev/null)" ] || ! systemctl is-active --quiet containerd; then
  [ ! -e ${config} ] || cp -p ${config} ${config}.last
  mv ${config}.next ${config}
  if ! systemctl restart containerd || ! { ${CRI_IS_LOADED}; }; then
    journalctl --unit containerd --lines 15 --no-pager >&2
    [ ! -e ${config}.last ] || { mv ${config}.last ${config} && systemctl restart containerd; }
    fail "containerd does not run with the new settings; its last config.toml is back in place"
  fi
  echo "$wanted" >${STATE_FOLDER}/containerd-applied
fi
rm -f ${config}.next ${config}.last`;
}

export function configureScript(settings: HostSettings, host: ConfiguredHost, installed: Installed): Script {
  const { virtualIp } = settings;
  const prepared = formatMembership({ stage: "prepared", node: host.name, cluster: host.clusterId });
  const keepalived =
    virtualIp &&
    sh`
put ${HOST_PATHS.keepalivedConfig} 644 ${keepalivedConfig(virtualIp, host.address, installed.device)}
put ${UNITS}/${KEEPALIVED_UNIT} 644 ${KEEPALIVED_SERVICE}`;
  return sh`
${HOST_LOCK}
${PUT}
${kernel(settings)}
${siteServices(settings.sources)}
put ${UNITS}/kubelet.service 644 ${files.KUBELET_SERVICE}
# The drop-in of upstream's package would start that package's kubelet.
[ ! -e ${HOST_PATHS.adopted} ] || put ${UNITS}/kubelet.service.d/10-kubeadm.conf 644 ''
${keepalived}
${containerd(settings, installed)}
rm -f ${HOST_PATHS.adopted}
grep -qs '^v1 join' ${HOST_PATHS.membership} || put ${HOST_PATHS.membership} 644 ${prepared}`;
}

/** Takes back what the install and configure scripts did, but for the distribution's packages and pulled images. */
export const UNINSTALL_SCRIPT = sh`
${HOST_LOCK}
${PUT}
${siteServices({ ntp: [], dns: [] })}
${removeMirrorsBut([])}
${UNSCHEDULE}
${RELEASE_PACKAGES}
[ ! -e ${SWAP_UNITS} ] || xargs systemctl unmask <${SWAP_UNITS}
if [ -e ${STATE_FOLDER}/installed-containerd ]; then
  systemctl disable --now containerd || true
  rm -f ${UNITS}/containerd.service /usr/local/bin/{containerd,containerd-shim*,containerd-stress,ctr}
fi
if grep -qsxF ${MANAGED} ${HOST_PATHS.containerdConfig}; then rm ${HOST_PATHS.containerdConfig}; fi
[ ! -e ${ORIGINAL_CONFIG} ] || mv ${ORIGINAL_CONFIG} ${HOST_PATHS.containerdConfig}
rm -f ${[MODULES_FILE, SYSCTL_FILE, DROP_IN]} ${UNITS}/kubelet.service ${UNITS}/${KEEPALIVED_UNIT} /usr/local/bin/kube{adm,let,ctl}
systemctl daemon-reload
systemctl try-restart containerd || true
rm -rf ${[CONFIG_FOLDER, STATE_FOLDER]}`;
