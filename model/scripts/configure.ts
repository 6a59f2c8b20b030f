import type { InheritedFiles } from "../adoption/inheritance";
import { CONFIG_FOLDER, HOST_PATHS, KEEPALIVED_UNIT, STATE_FOLDER, UNITS } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { formatMembership } from "../membership";
import { shortDigest } from "../objects";
import { containerdConfig, MANAGED, registryMirror } from "../render/containerd";
import * as files from "../render/host-files";
import { KEEPALIVED_SERVICE, keepalivedConfig } from "../render/keepalived";
import { REMOVE_APPROVER } from "./approver";
import { packageFunctions, RELEASE_PACKAGES } from "../os";
import { UNSCHEDULE } from "./backup";
import { REMOVE_ETCD_PROXY } from "./etcd-proxy";
import { MULTIPATH_FILE } from "./extra-packages";
import { exportProxy } from "./download";
import { copiedFiles, hostFiles, LOAD_COPIED_SETTINGS } from "./host-files";
import { inheritedKubelet, ownKubelet } from "./kubelet";
import { localProxy, REMOVE_LOCAL_PROXY } from "./local-proxy";
import { LOGIN_TOOLS, REMOVE_LOGIN_TOOLS } from "./login-tools";
import { RETURN_POD_INTERFACES, SPARE_POD_INTERFACES } from "./network-manager";
import { podResolver } from "./pod-resolver";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";
import { siteServices } from "./site-services";
import { DISABLE_SWAP, RESTORE_SWAP } from "./swap";

const MODULES_FILE = "/etc/modules-load.d/kubestead.conf";
// Named to come after the distributions' 99-sysctl.conf.
const SYSCTL_FILE = "/etc/sysctl.d/zz-kubestead.conf";
const ROUTERS_FILE = "/etc/sysctl.d/zz-kubestead-routers.conf";
const DROP_IN = `${UNITS}/containerd.service.d/kubestead.conf`;
const ENVIRONMENT_FILE = `${CONFIG_FOLDER}/containerd.env`;
const ORIGINAL_CONFIG = `${HOST_PATHS.containerdConfig}.before-kubestead`;
const OLD_SYSCTLS = `${STATE_FOLDER}/sysctls-before`;
const CONTAINERD_APPLIED = `${STATE_FOLDER}/containerd-applied`;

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

/** Gives each sysctl that kubestead set, but for these, the value that it had before. Prints those that have none. */
const restoreSysctlsBut = (kept: string[]): Script => sh`
mkdir -p ${OLD_SYSCTLS}
unrestored=()
for key in $({ ls ${OLD_SYSCTLS}; [ ! -e ${SYSCTL_FILE} ] || awk '$2 == "=" {print $1}' ${SYSCTL_FILE}; } | sort -u); do
  [[ " "${kept.join(" ")}" " != *" $key "* ]] || continue
  [ -e ${OLD_SYSCTLS}/"$key" ] && cat ${OLD_SYSCTLS}/"$key" >"/proc/sys/\${key//.//}" || unrestored+=("$key")
  rm -f ${OLD_SYSCTLS}/"$key"
done`;

/** Without a recorded value, the host's own files are the next best. */
const APPLY_HOSTS_OWN_SYSCTLS = sh`
for key in "\${unrestored[@]}"; do
  /usr/lib/systemd/systemd-sysctl --prefix "$key" || true
  grep -qsE "^ *$key *=" /etc/sysctl.conf {/etc,/run,/usr/lib}/sysctl.d/*.conf || echo "unrestored $key"
done`;

/** A value that kubestead's own file has put there is not the one from before. */
const rememberSysctl = (key: string): Script => sh`
if [ ! -e ${OLD_SYSCTLS}/${key} ] && ! grep -qsF ${`${key} = `} ${SYSCTL_FILE}; then
  value=$(sysctl -n ${key})
  put ${OLD_SYSCTLS}/${key} 644 "$value"$'\n'
fi`;

/** A kernel that forwards IPv6 drops the default route that a router has advertised, unless it is told first to keep listening. */
const KEEP_ADVERTISED_ROUTES = sh`
for device in $(ip -6 route show default | grep -oP ' dev \K\S+' | sort -u); do
  key=net/ipv6/conf/$device/accept_ra
  [ "$(cat "/proc/sys/$key")" = 1 ] || continue
  echo "$key = 2" >>${ROUTERS_FILE}
  echo 2 >"/proc/sys/$key"
done`;

function kernel(settings: HostSettings): Script {
  const sysctls = Object.entries(files.sysctlsOf(settings));
  return sh`
put ${MODULES_FILE} 644 ${files.managedLines([...files.KERNEL_MODULES, ...(settings.kernelModules ?? [])])}
# Looked for first: modprobe fails for a feature that is built into a kernel without modules.
grep -qw overlay /proc/filesystems || modprobe overlay
[ -d /proc/sys/net/bridge ] || modprobe br_netfilter
${settings.kernelModules?.map((name) => sh`[ -d ${`/sys/module/${name.replaceAll("-", "_")}`} ] || modprobe ${name}`)}
${restoreSysctlsBut(sysctls.map(([key]) => key))}
${Object.keys(settings.sysctls).map(rememberSysctl)}
${settings.hasIpv6 && KEEP_ADVERTISED_ROUTES}
${sysctls.map(([key, value]) => sh`[ "$(sysctl -n ${key})" = ${value} ] || sysctl -q -w ${`${key}=${value}`}`)}
put ${SYSCTL_FILE} 644 ${files.managedLines(sysctls.map(([key, value]) => `${key} = ${value}`))}
${APPLY_HOSTS_OWN_SYSCTLS}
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

const appliedDigest = ({ sources }: HostSettings, file: string, version: string): Script =>
  sh`$({ cat ${file} ${ENVIRONMENT_FILE}; echo ${version} ${sources.caCertificate ?? ""}; } | sha256sum)`;

/** Records that an adopted node's containerd runs with these settings, so that only a change of them restarts it. Needs `PUT`. */
export const containerdAsAdopted = (settings: HostSettings, version: string): Script => sh`
put ${ENVIRONMENT_FILE} 600 ${files.proxyEnvironment(settings)}
[ -e ${HOST_PATHS.containerdConfig} ] || put ${HOST_PATHS.containerdConfig} 644 ''
echo "${appliedDigest(settings, HOST_PATHS.containerdConfig, version)}" >${CONTAINERD_APPLIED}`;

/** The unit that it was adopted with stays, and starts upstream's containerd once that is installed. */
const inheritedRuntime = ({ runcPaths }: InheritedFiles): Script => sh`
if ! systemctl cat containerd >/dev/null 2>&1; then
  put ${UNITS}/containerd.service 644 ${files.CONTAINERD_SERVICE}
elif [ -x /usr/local/bin/containerd ] && [[ $(systemctl show --property ExecStart containerd) != */usr/local/bin/* ]]; then
  put ${UNITS}/containerd.service.d/zz-kubestead.conf 644 ${files.managedLines(["[Service]", "ExecStart=", "ExecStart=/usr/local/bin/containerd"])}
fi
for path in ${runcPaths}; do
  if [ ! -e "$path" ] || [[ $path = /usr/local/bin/runc && -e /usr/local/sbin/runc ]]; then ln -sfn "$(command -v runc)" "$path"; fi
done`;

function containerd(settings: HostSettings, installed: Installed, inherited?: InheritedFiles): Script {
  const config = HOST_PATHS.containerdConfig;
  const { containerdVersion, sandboxImage } = installed;
  const text =
    inherited?.containerdConfig ??
    containerdConfig(containerdVersion, sandboxImage, settings.containerd.config, settings.sources.registries);
  const ownUnit =
    settings.containerd.version !== undefined && sh`put ${UNITS}/containerd.service 644 ${files.CONTAINERD_SERVICE}`;
  return sh`
${registryMirrors(settings)}
${inherited ? inheritedRuntime(inherited) : ownUnit}
put ${DROP_IN} 644 ${files.containerdDropIn(ENVIRONMENT_FILE)}
put ${ENVIRONMENT_FILE} 600 ${files.proxyEnvironment(settings)}

put ${config}.next 600 ${text}
effective=$(containerd --config ${config}.next config dump) || fail "containerd refuses kubernetes.containerd.config"
grep -q 'SystemdCgroup = ' <<<"$effective" || fail "containerd has not taken the systemd cgroup setting"
if [ -e ${config} ] && [ ! -e ${ORIGINAL_CONFIG} ] && ! grep -qxF ${MANAGED} ${config} && ! cmp -s ${config}{,.next}; then cp -p ${config} ${ORIGINAL_CONFIG}; fi

# Recorded only after a good restart, so that a run cut off before it still restarts.
wanted=${appliedDigest(settings, `${config}.next`, containerdVersion)}
systemctl daemon-reload
systemctl enable --quiet containerd
if [ "$wanted" != "$(cat ${CONTAINERD_APPLIED} 2>/dev/null)" ] || ! systemctl is-active --quiet containerd; then
  [ ! -e ${config} ] || cp -p ${config} ${config}.last
  mv ${config}.next ${config}
  if ! systemctl restart containerd || ! { ${CRI_IS_LOADED}; }; then
    journalctl --unit containerd --lines 15 --no-pager >&2
    [ ! -e ${config}.last ] || { mv ${config}.last ${config} && systemctl restart containerd; }
    fail "containerd does not run with the new settings; its last config.toml is back in place"
  fi
  echo "$wanted" >${CONTAINERD_APPLIED}
fi
rm -f ${config}.next ${config}.last`;
}

export const preparationDigest = (settings: HostSettings, address: string): string => shortDigest([settings, address]);

/** Needs `PUT`. */
const proxyOf = (settings: HostSettings): Script | undefined =>
  settings.localProxy &&
  sh`
${exportProxy(settings.sources, settings.internal)}
${packageFunctions(settings.sources)}
${localProxy(settings.localProxy)}`;

export const localProxyScript = (settings: HostSettings): Script => sh`
${HOST_LOCK}
${PUT}
${proxyOf(settings)}`;

/** The part of `configureScript` that restarts nothing of Kubernetes. */
export const adjustScript = (settings: HostSettings): Script => sh`
${HOST_LOCK}
${PUT}
${hostFiles(settings.files)}
${kernel(settings)}
${siteServices(settings.sources)}
${podResolver(settings)}
${registryMirrors(settings)}`;

const asNewNode = ({ files: copied }: InheritedFiles): Script => sh`
if [ ! -e /etc/kubernetes/kubelet.conf ]; then
${copiedFiles(Object.fromEntries(Object.entries(copied).filter(([path]) => !path.startsWith("/etc/kubernetes/"))))}
${LOAD_COPIED_SETTINGS}
fi`;

export function configureScript(
  settings: HostSettings,
  host: ConfiguredHost,
  installed: Installed,
  inherited?: InheritedFiles,
): Script {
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
${inherited && asNewNode(inherited)}
${hostFiles(settings.files)}
${kernel(settings)}
${siteServices(settings.sources)}
${podResolver(settings)}
${inherited ? inheritedKubelet(settings, inherited) : ownKubelet(settings)}
${SPARE_POD_INTERFACES}
${keepalived}
${proxyOf(settings)}
${LOGIN_TOOLS}
${containerd(settings, installed, inherited)}
put ${HOST_PATHS.preparedWith} 600 ${preparationDigest(settings, host.address)}
grep -qs '^v1 join' ${HOST_PATHS.membership} || put ${HOST_PATHS.membership} 644 ${prepared}`;
}

/** Takes back what the install and configure scripts did, but for the distribution's packages and pulled images. */
export const UNINSTALL_SCRIPT = sh`
${HOST_LOCK}
${PUT}
${siteServices({ ntp: [], dns: [] })}
${removeMirrorsBut([])}
${restoreSysctlsBut(Object.keys(files.REQUIRED_SYSCTLS))}
${hostFiles()}
${REMOVE_LOCAL_PROXY}
${REMOVE_ETCD_PROXY}
${UNSCHEDULE}
${REMOVE_APPROVER}
${RELEASE_PACKAGES}
${RETURN_POD_INTERFACES}
${RESTORE_SWAP}
${REMOVE_LOGIN_TOOLS}
if [ -e ${STATE_FOLDER}/installed-containerd ]; then
  systemctl disable --now containerd || true
  rm -f ${UNITS}/containerd.service /usr/local/bin/{containerd,containerd-shim*,containerd-stress,ctr}
fi
[ ! -e ${STATE_FOLDER}/installed-runc ] || rm -f /usr/local/sbin/runc
[ ! -e ${STATE_FOLDER}/installed-crictl ] || rm -f /usr/local/bin/crictl
if grep -qsxF ${MANAGED} ${HOST_PATHS.containerdConfig}; then rm ${HOST_PATHS.containerdConfig}; fi
[ ! -e ${ORIGINAL_CONFIG} ] || mv ${ORIGINAL_CONFIG} ${HOST_PATHS.containerdConfig}
rm -f ${[MODULES_FILE, SYSCTL_FILE, ROUTERS_FILE, DROP_IN, MULTIPATH_FILE, HOST_PATHS.kubeletCommand]} /etc/{sysctl,modules-load}.d/*-adopted.conf ${UNITS}/kubelet.service ${UNITS}/${KEEPALIVED_UNIT} /usr/local/bin/kube{adm,let,ctl}
systemctl daemon-reload
systemctl try-restart containerd || true
rm -rf ${[CONFIG_FOLDER, STATE_FOLDER]}`;
