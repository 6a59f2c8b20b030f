import { unescape } from "node:querystring";
import { type Addressed, addressesOf, hostAndPort } from "../addresses";
import { K3S_POLICY_PACKAGE } from "../bundle/k3s";
import { k3sApiPort, virtualEndpoint } from "../endpoint";
import { HOST_PATHS, KEEPALIVED_UNIT, STATE_FOLDER } from "../host-paths";
import { mapValues, type Tree } from "../objects";
import { MANAGED } from "../render/containerd";
import { managedLines, proxyVariables } from "../render/host-files";
import { KEEPALIVED_SERVICE, keepalivedConfig } from "../render/keepalived";
import { toYaml } from "../render/yaml";
import { FIND_SYSTEM, packageFunctions } from "../os";
import { DOWNLOAD, exportProxy } from "../scripts/download";
import { HOST_LOCK, PUT, RUN_LOCK, type Script, sh } from "../scripts/shell";
import { siteServices } from "../scripts/site-services";
import { layered } from "./k3s-flags";
import { claim, type DistributionSpec, type K3sSpec, peersOf, printCommonFacts, writeSettings } from "./spec";

const CONFIG = "/etc/rancher/k3s";
const DATA = "/var/lib/rancher/k3s";
const SETTINGS_FILE = `${CONFIG}/config.yaml.d/50-kubestead.yaml`;
const JOIN_FILE = `${CONFIG}/config.yaml.d/40-kubestead-join.yaml`;
const REGISTRIES_FILE = `${CONFIG}/registries.yaml`;
const PROXY_FILE = `${CONFIG}/kubestead-proxy.env`;
const UNITS = "/etc/systemd/system";
/** The second is for every unit whose name starts with k3s and a dash. */
const PROXY_DROP_INS = ["k3s", "k3s-"].map((unit) => `${UNITS}/${unit}.service.d/kubestead.conf`);
/** Where Debian keeps it anyway. One path for all, since the settings are the same on every node. */
const CA_FILE = "/usr/local/share/ca-certificates/kubestead.crt";

/** k3s-ansible and older playbooks give the agent's unit other names. */
const FIND_UNIT = sh`
unit=
for name in k3s k3s-node k3s-agent; do if systemctl is-enabled --quiet "$name" 2>/dev/null; then unit=$name; fi; done`;

export const K3S_ADMIN_CONFIG = `${CONFIG}/k3s.yaml`;

export const K3S_FACTS = sh`
${RUN_LOCK}
${printCommonFacts([`${DATA}/server/tls/server-ca.crt`, `${DATA}/agent/server-ca.crt`])}
${FIND_UNIT}
[ -n "$unit" ] && command -v k3s >/dev/null || exit 0
echo "version $(k3s --version | awk 'NR == 1 {print $3}')"
# Playbooks make a server folder on agents too, but only a server has this key.
[ ! -s ${DATA}/server/tls/server-ca.key ] || echo "role control-plane"`;

function registries({ sources }: DistributionSpec): Tree {
  const urls = mapValues(sources.registries, (url) => new URL(url));
  const mirrors = mapValues(urls, ({ origin, pathname }) => {
    const prefix = pathname.replace(/^\/v2(?=\/|$)/, "").replace(/^\/+|\/+$/g, "");
    return { endpoint: [origin], rewrite: prefix ? { "^(.*)$": `${prefix}/$1` } : undefined };
  });
  const configs = Object.values(urls).map(({ host, username, password }) => {
    const auth = username ? { username: unescape(username), password: unescape(password) } : undefined;
    return [host, { auth, tls: sources.caCertificate && { ca_file: CA_FILE } }] as const;
  });
  return { mirrors, configs: Object.fromEntries(configs) };
}

export interface K3sHost extends Addressed {
  name: string;
  controlPlane: boolean;
}

const portOf = ({ k3s }: DistributionSpec): number => k3sApiPort(k3s ?? {});

const apiNamesOf = ({ k3s }: DistributionSpec): string[] =>
  [k3s?.endpoint ?? [], k3s?.virtualIp ?? [], k3s?.publicAddress ?? []].flat();

/** Where clients reach the API. Undefined if they must go to a server itself. */
export const outsideHostOf = (k3s?: K3sSpec): string | undefined =>
  k3s?.publicAddress ?? k3s?.endpoint ?? k3s?.virtualIp;

function flagsOf(spec: DistributionSpec, controlPlane: boolean, node: string): Tree {
  const { server, agent, pools = {}, nodes = {}, poolOf = {} } = spec.k3s ?? {};
  const names = controlPlane ? apiNamesOf(spec) : [];
  return layered(
    controlPlane ? server : agent,
    pools[poolOf[node] ?? ""],
    nodes[node],
    // The plus adds to a list in the host's own files too.
    names.length > 0 ? { "tls-san+": names } : undefined,
  );
}

/** k3s adds the pod and Service ranges to the exceptions by itself. Both spellings, since either may be set already. */
function proxyFiles(spec: DistributionSpec): Record<string, string> {
  const variables = proxyVariables({ sources: spec.sources, internal: [...peersOf(spec), ...apiNamesOf(spec)] });
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    [name, name.toUpperCase()].map((each) => `${each}="${value}"`),
  );
  if (lines.length === 0) return {};
  const dropIn = managedLines(["[Service]", `EnvironmentFile=-${PROXY_FILE}`]);
  return { [PROXY_FILE]: managedLines(lines), ...Object.fromEntries(PROXY_DROP_INS.map((path) => [path, dropIn])) };
}

/** Empty when the stack file sets nothing, so that an adopted node is left as it is. */
export function k3sFiles(spec: DistributionSpec, controlPlane: boolean, node = ""): Record<string, string> {
  const flags = flagsOf(spec, controlPlane, node);
  const file = (path: string, data: Tree): Record<string, string> => ({ [path]: `${MANAGED}\n${toYaml(data)}` });
  return {
    ...(Object.keys(flags).length > 0 && file(SETTINGS_FILE, flags)),
    ...(Object.keys(spec.sources.registries).length > 0 && file(REGISTRIES_FILE, registries(spec))),
    ...proxyFiles(spec),
  };
}

const FETCHED = `${STATE_FOLDER}/k3s-releases`;

/** Sets `device`. Needs `packageFunctions`. */
const findDevice = (address: string): Script => sh`
command -v ip >/dev/null || install_packages iproute2
device=$(ip -o address show to ${address} | awk 'NR == 1 {print $2}')
[ -n "$device" ] || fail "no interface has the address "${address}`;

const DROP_VIRTUAL_IP = sh`
if [ -e ${UNITS}/${KEEPALIVED_UNIT} ]; then
  systemctl disable --quiet --now ${KEEPALIVED_UNIT}
  rm -f ${HOST_PATHS.keepalivedConfig} ${UNITS}/${KEEPALIVED_UNIT}
fi`;

function holdVirtualIp(spec: DistributionSpec, { address, controlPlane }: K3sHost): Script {
  const { virtualIp, routerId } = spec.k3s ?? {};
  if (virtualIp === undefined || !controlPlane) return DROP_VIRTUAL_IP;
  // k3s answers no anonymous request, not even for its readiness.
  const login = [`--cert ${DATA}/server/tls/client-admin.crt`, `--key ${DATA}/server/tls/client-admin.key`];
  const config = keepalivedConfig(virtualEndpoint(virtualIp, portOf(spec), routerId), address, "{device}", login);
  return sh`
install_packages keepalived
${findDevice(address)}
config=${config}
changed=
put ${HOST_PATHS.keepalivedConfig} 644 "\${config/\{device\}/$device}"
put ${UNITS}/${KEEPALIVED_UNIT} 644 ${KEEPALIVED_SERVICE}
systemctl enable --quiet ${KEEPALIVED_UNIT}
[ -z "$changed" ] || systemctl stop ${KEEPALIVED_UNIT}
systemctl start ${KEEPALIVED_UNIT}`;
}

/** Leaves the verified files that the host lacks in `$fetched`, and their names in `$images` and `$program`. */
function fetchRelease(spec: DistributionSpec): Script {
  const { releases = "", preloadImages } = spec.k3s ?? {};
  const base = `${releases.replace(/\/+$/, "")}/${encodeURIComponent(spec.version)}`;
  return sh`
${HOST_LOCK}
${PUT}
${exportProxy(spec.sources, [])}
${packageFunctions(spec.sources)}
install_packages ca-certificates curl
${spec.sources.caCertificate && sh`[ "$family" = debian ] || put ${CA_FILE} 644 ${spec.sources.caCertificate}`}
${spec.k3s?.isBundled && siteServices(spec.sources)}
${DOWNLOAD}
work=$(mktemp -d -p ${STATE_FOLDER})
trap 'rm -rf "$work"' EXIT
fetched=${`${FETCHED}/${spec.version}`} images= program=
mkdir -p "$fetched"
verified() {
  [ ! -e "$fetched/$1" ] || return 0
  download ${base}"/sha256sum-\${arch/armhf/arm}.txt" "$work/sums"
  download ${base}"/$1" "$work/$1"
  (cd "$work" && grep " $1$" sums | sha256sum --check --quiet >&2) || fail "$1 does not have its published checksum"
  mv "$work/$1" "$fetched/"
}
${preloadImages && sh`images=k3s-airgap-images-\${arch/armhf/arm}.tar.zst; verified "$images"`}
if [ "$(k3s --version 2>/dev/null | awk 'NR == 1 {print $3}')" != ${spec.version} ]; then
  program=k3s-$arch
  program=\${program%-amd64}
  verified "$program"
fi`;
}

/** Before the node is drained. */
export const k3sFetchScript = (spec: DistributionSpec, { controlPlane }: Pick<K3sHost, "controlPlane">): Script => sh`
${fetchRelease(spec)}
${controlPlane && spec.k3s?.virtualIp !== undefined && sh`install_packages keepalived`}`;

/** Puts the release and the settings in place, and does not start k3s. */
function provide(spec: DistributionSpec, host: K3sHost): Script {
  return sh`
${fetchRelease(spec)}
[ -z "$images" ] || install -D -m 644 "$fetched/$images" ${DATA}/agent/images/"$images"
if [ -n "$program" ]; then
  install -m 755 "$fetched/$program" "$(command -v k3s || echo /usr/local/bin/k3s)"
  relabel "$(command -v k3s)"
fi
rm -rf ${FETCHED}
${writeSettings(k3sFiles(spec, host.controlPlane, host.name), sh`${[SETTINGS_FILE, REGISTRIES_FILE, PROXY_FILE, ...PROXY_DROP_INS]}`)}
${holdVirtualIp(spec, host)}`;
}

/** k3s's installer saves the proxy of its own shell, which would outlive the stack file's. */
const RELOAD_UNIT = sh`
[ ! -e ${JOIN_FILE} ] || [ ! -e ${UNITS}/"$unit".service.env ] || sed -i -E '/^(https?|no)_proxy=/d' ${UNITS}/"$unit".service.env
systemctl daemon-reload`;

export interface K3sNode extends K3sHost {
  cluster: string;
  /** Absent for the first server. */
  join?: { address: string; token: string };
}

export function k3sInstallScript(spec: DistributionSpec, node: K3sNode): Script {
  const { name, address, controlPlane, cluster, join } = node;
  const { installer = "", server } = spec.k3s ?? {};
  const first = server?.["datastore-endpoint"] === undefined ? { "cluster-init": true } : {};
  const entry = join ? { server: `https://${hostAndPort(join.address, portOf(spec))}`, token: join.token } : first;
  const writeJoinFile = sh`
put ${JOIN_FILE} 600 ${toYaml({ "node-name": name, "node-ip": addressesOf(node).join(), ...entry })}
# flannel follows the default route, and not node-ip.
grep -qs '^flannel-iface:' ${CONFIG}/config.yaml ${CONFIG}/config.yaml.d/* || echo "flannel-iface: $device" >>${JOIN_FILE}`;
  return sh`
${provide(spec, node)}
${findDevice(address)}
${FIND_UNIT}
if [ -z "$unit" ]; then
  ${claim(name, cluster)}
  ${writeJoinFile}
  download ${installer} "$work/install.sh"
  # Where SELinux needs one, the installer still fetches k3s's policy.
  skipped=true
  [ "$family" != rhel ] || ${spec.k3s?.isBundled ? sh`install_packages ${K3S_POLICY_PACKAGE}` : sh`skipped=binary`}
  INSTALL_K3S_SKIP_DOWNLOAD=$skipped INSTALL_K3S_SKIP_START=true sh "$work/install.sh" ${controlPlane ? "server" : "agent"} >&2
  ${FIND_UNIT}
elif [ -e ${JOIN_FILE} ]; then
  ${writeJoinFile}
fi
${RELOAD_UNIT}
# A start that the server refuses would wait for ever.
systemctl restart --no-block "$unit"`;
}

export const k3sChangeScript = (spec: DistributionSpec, host: K3sHost, seconds: number): Script => sh`
${provide(spec, host)}
${FIND_UNIT}
# These are lists, and an adopted unit's own flag beside ours could count as a second range.
for flag in cluster-cidr service-cidr cluster-dns; do
  [[ $(systemctl cat "$unit") != *--$flag* ]] || [ ! -e ${SETTINGS_FILE} ] || sed -i "/^$flag: /d" ${SETTINGS_FILE}
done
${RELOAD_UNIT}
timeout ${seconds} systemctl restart "$unit" || { journalctl --unit "$unit" --lines 15 --no-pager --quiet >&2 && exit 1; }`;

/** Prints the token, which names the CA, and whether other servers can join this one. */
export const k3sTokenScript = (controlPlane: boolean): Script => sh`
file=${DATA}/server/token
${!controlPlane && sh`[ ! -s ${DATA}/server/agent-token ] || file=${DATA}/server/agent-token`}
echo "token $(cat "$file")"
[ ! -d ${DATA}/server/db/etcd/member ] || echo "etcd yes"`;

export const K3S_JOURNAL = sh`journalctl --unit k3s --unit k3s-agent --lines 12 --no-pager --quiet | cut -c-300`;

export const K3S_UNINSTALL = sh`
${RUN_LOCK}
${PUT}
${siteServices({ ntp: [], dns: [] })}
${FIND_SYSTEM}
[ "$family" = debian ] || rm -f ${CA_FILE}
${DROP_VIRTUAL_IP}
${FIND_UNIT}
[ -z "$unit" ] || systemctl disable --quiet --now "$unit"
for script in k3s-uninstall.sh k3s-agent-uninstall.sh; do if command -v "$script" >/dev/null; then "$script" >&2; fi; done
rm -rf /etc/rancher/node ${DATA}/server ${DATA}/agent/server-ca.crt ${[JOIN_FILE, PROXY_FILE, ...PROXY_DROP_INS, STATE_FOLDER]}`;
