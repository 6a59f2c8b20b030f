// Points a host at the NTP and DNS servers in `sources`. With none given, it takes back what it did before.
import type { Sources } from "../config/sources";
import { MANAGED } from "../render/containerd";
import { managedLines } from "../render/host-files";
import { NETWORK_MANAGER, RELOAD_NETWORK_MANAGER } from "./network-manager";
import { type Script, sh } from "./shell";

const RESOLV_CONF = "/etc/resolv.conf";
const ORIGINAL = `${RESOLV_CONF}.before-kubestead`;
const RESOLVED_DROP_IN = "/etc/systemd/resolved.conf.d/kubestead.conf";
const CHRONY_CONF = "/etc/chrony.conf";
const CHRONY_SOURCES = "/etc/chrony/sources.d";
const SOURCE_FOLDER = `sourcedir ${CHRONY_SOURCES}`;
const OWN_DNS = `${NETWORK_MANAGER}/kubestead-dns.conf`;

/** Prints the DNS servers that a host has apart from those that kubestead gave it. */
export const OWN_RESOLVERS = sh`
file=${RESOLV_CONF}
! grep -qsxF ${MANAGED} ${RESOLV_CONF} || file=${ORIGINAL}
! systemctl is-active --quiet systemd-resolved || file=/run/systemd/resolve/resolv.conf
[ -e "$file" ] || exit 0
for server in $(awk '$1 == "nameserver" && $2 !~ /^(127\.|::1$)|%/ {print $2}' "$file"); do
  grep -qswF "$server" ${RESOLVED_DROP_IN} || echo "resolver $server"
done`;

function dropIn(file: string, lines: string[] | false, service: string): Script {
  return sh`
changed=
${lines ? sh`put ${file} 644 ${managedLines(lines)}` : sh`[ ! -e ${file} ] || { rm ${file} && changed=yes; }`}
[ -z "$changed" ] || systemctl try-restart ${service} 2>/dev/null || true`;
}

/** RHEL's chrony reads no folder of sources unless it is told to. */
function chronyFolder(isUsed: boolean): Script {
  const add = sh`[ ! -e ${CHRONY_CONF} ] || grep -qxF ${SOURCE_FOLDER} ${CHRONY_CONF} || printf '\n%s\n' ${SOURCE_FOLDER} >>${CHRONY_CONF}`;
  return isUsed
    ? add
    : sh`! grep -qsxF ${SOURCE_FOLDER} ${CHRONY_CONF} || sed -i ${`\\|^${SOURCE_FOLDER}$|d`} ${CHRONY_CONF}`;
}

/** NetworkManager would write its own servers over ours. */
const keepNetworkManagerOffDns = (isUsed: boolean): Script => sh`
changed=
if ${isUsed ? sh`[ -d ${NETWORK_MANAGER} ] && ! systemctl is-active --quiet systemd-resolved` : sh`false`}; then
  put ${OWN_DNS} 644 ${managedLines(["[main]", "rc-manager=unmanaged"])}
elif [ -e ${OWN_DNS} ]; then
  rm ${OWN_DNS} && changed=yes
fi
${RELOAD_NETWORK_MANAGER}`;

/** Needs `PUT`. */
export function siteServices({ ntp, dns }: Pick<Sources, "ntp" | "dns">): Script {
  const replaceResolvConf = sh`
if ! systemctl is-active --quiet systemd-resolved; then
  grep -qsxF ${MANAGED} ${RESOLV_CONF} || cp -a ${RESOLV_CONF} ${ORIGINAL} 2>/dev/null || true
  search=$(grep -sE '^(search|domain)[[:space:]]' ${ORIGINAL} || true)
  put ${RESOLV_CONF} 644 ${managedLines(dns.map((server) => `nameserver ${server}`))}"\${search:+$search$'\n'}"
fi`;
  return sh`
${dropIn("/etc/systemd/timesyncd.conf.d/kubestead.conf", ntp.length > 0 && ["[Time]", `NTP=${ntp.join(" ")}`], "systemd-timesyncd")}
${chronyFolder(ntp.length > 0)}
${dropIn(`${CHRONY_SOURCES}/kubestead.sources`, ntp.length > 0 && ntp.map((server) => `server ${server} iburst`), "chronyd")}
${keepNetworkManagerOffDns(dns.length > 0)}
${dropIn(RESOLVED_DROP_IN, dns.length > 0 && ["[Resolve]", `DNS=${dns.join(" ")}`, "Domains=~."], "systemd-resolved")}
${dns.length > 0 ? replaceResolvConf : sh`if [ -e ${ORIGINAL} ] || [ -L ${ORIGINAL} ]; then mv ${ORIGINAL} ${RESOLV_CONF}; fi`}`;
}
