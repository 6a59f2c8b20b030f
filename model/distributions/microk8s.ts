import { stringify } from "smol-toml";
import { STATE_FOLDER } from "../host-paths";
import { canonical } from "../objects";
import { registryLogins, registryMirror } from "../render/containerd";
import { proxyVariables } from "../render/host-files";
import { packageFunctions } from "../os";
import { exportProxy } from "../scripts/download";
import { HOST_LOCK, PUT, quote, RUN_LOCK, type Script, sh } from "../scripts/shell";
import { HOLD_SNAP, snapdProxy } from "./snap";
import { claim, digestOf, type DistributionSpec, peersOf, printCommonFacts, writeSettings } from "./spec";

const DATA = "/var/snap/microk8s/current";
const SNAP_PATH = sh`PATH=$PATH:/snap/bin`;
/** From the start of an installation until its API first answers. */
const NEVER_READY = `${STATE_FOLDER}/never-ready`;
const CONTAINERD_CHANGED = `${STATE_FOLDER}/containerd-changed`;
const JOINING = `${STATE_FOLDER}/joining`;
/** The last step of a join makes it, on both sides, and leaving deletes it. */
const CLUSTERED = `${DATA}/var/lock/no-cert-reissue`;

export const MICROK8S_RANGES = { pod: "10.1.0.0/16", Service: "10.152.183.0/24" };

/** Prints nothing on a host without MicroK8s. */
export const MICROK8S_CLUSTERING = sh`
if [ -e ${CLUSTERED} ]; then echo "standing clustered"; elif [ -e ${DATA} ]; then echo "standing alone"; fi`;

/** Defines `has_microk8s`. `snap list` also fails while snapd is down. */
const HAS_MICROK8S = sh`
has_microk8s() {
  if snap list microk8s >/dev/null 2>&1; then return; fi
  [ ! -e ${DATA} ] || fail "MicroK8s's data is here, but snap does not list it. Is snapd running?"
  return 1
}`;

export const MICROK8S_ADMIN_CONFIG = `${DATA}/credentials/client.config`;

export const MICROK8S_FACTS = sh`
${RUN_LOCK}
${SNAP_PATH}
${printCommonFacts([`${DATA}/certs/ca.remote.crt`, `${DATA}/certs/ca.crt`])}
${HAS_MICROK8S}
has_microk8s || exit 0
echo "version $(snap list microk8s | awk 'NR == 2 {print $4}')"
[ -e ${CLUSTERED} ] || echo "alone yes"
[ ! -e ${JOINING} ] || echo "joining yes"
[ ! -e ${DATA}/var/lock/clustered.lock ] || exit 0
echo "role control-plane"
count() { microk8s kubectl get --request-timeout 20s -o name "$@" | wc -l; }
if nodes=$(count nodes) && workloads=$(count pods --all-namespaces --field-selector metadata.namespace!=kube-system); then
  rm -f ${NEVER_READY}
  echo "nodes $nodes"
  echo "workloads $workloads"
elif [ -e ${NEVER_READY} ] && ! compgen -G '/var/log/pods/*' >/dev/null; then
  echo "workloads 0"
else
  echo "workloads unknown"
fi`;

const mirrorFiles = ({ sources }: DistributionSpec): Record<string, string> =>
  Object.fromEntries(
    Object.entries(sources.registries).map(([host, url]) => [
      `${DATA}/args/certs.d/${host}/hosts.toml`,
      registryMirror(url),
    ]),
  );

export function microk8sDigest(spec: DistributionSpec): string {
  const { proxy } = spec.sources;
  return digestOf({ ...mirrorFiles(spec), ...(proxy && { proxy: canonical(proxy) }) });
}

const FIRST_LINE = "# Settings from kubestead follow. Edits are overwritten.";
const LAST_LINE = "# End of the settings from kubestead.";

/** Keeps lines of ours at the end of one of MicroK8s's files, which a refresh of the snap keeps too. */
function keepInFile(file: string, lines: string[]): Script {
  return sh`
ours=${lines.length === 0 ? "" : [FIRST_LINE, ...lines, LAST_LINE, ""].join("\n")}
if [ -n "$ours" ] || grep -qsxF ${FIRST_LINE} ${file}; then
  others=$(sed ${`/^${FIRST_LINE}$/,/^${LAST_LINE}$/d`} ${file})
  changed=
  put ${file} 660 "$others"$'\n'"$ours"
  [ -z "$changed" ] || touch ${CONTAINERD_CHANGED}
fi`;
}

/** What containerd reads only as it starts. It may be one that keeps a hosts.toml's login from the token service. Needs `PUT`. */
export function containerdSettings(spec: DistributionSpec): Script {
  const { sources } = spec;
  // Only the innermost tables: the template has those above them, and TOML takes no table twice.
  const logins = Object.entries(registryLogins(sources.registries)).map(
    ([host, { auth }]) =>
      `[plugins."io.containerd.grpc.v1.cri".registry.configs."${host}".auth]\n${stringify(auth).trim()}`,
  );
  const proxy = proxyVariables({ sources, internal: [...Object.values(MICROK8S_RANGES), ...peersOf(spec)] });
  const variables = Object.entries(proxy).map(([name, value]) => `${name.toUpperCase()}=${quote(value)}`);
  return sh`
${keepInFile(`${DATA}/args/containerd-template.toml`, logins)}
${keepInFile(`${DATA}/args/containerd-env`, variables)}
if [ -e ${CONTAINERD_CHANGED} ]; then snap restart microk8s.daemon-containerd >&2 && rm ${CONTAINERD_CHANGED}; fi`;
}

/** Installs the snap or moves it to the channel. containerd reads the registries' files at each pull. */
export const microk8sScript = (
  spec: DistributionSpec,
  node: string,
  cluster: string,
  seconds: number,
  restartsContainerd = true,
): Script => sh`
${HOST_LOCK}
${PUT}
${SNAP_PATH}
${exportProxy(spec.sources, [])}
${packageFunctions(spec.sources)}
command -v snap >/dev/null || install_packages snapd
${snapdProxy(spec.sources)}
${HAS_MICROK8S}
if ! has_microk8s; then
  ${claim(node, cluster)}
  touch ${NEVER_READY}
  snap wait system seed.loaded
  snap install microk8s --classic --channel ${spec.version} >&2
elif [ "$(snap list microk8s | awk 'NR == 2 {print $4}')" != ${spec.version} ]; then
  snap refresh microk8s --channel ${spec.version} >&2
fi
${HOLD_SNAP}
${writeSettings(mirrorFiles(spec), sh`${DATA}/args/certs.d/*/hosts.toml`, microk8sDigest(spec))}
${restartsContainerd && containerdSettings(spec)}
[ -e ${DATA}/var/lock/clustered.lock ] || [ -e ${JOINING} ] || microk8s status --wait-ready --timeout ${seconds} >/dev/null
rm -f ${NEVER_READY}`;

/** MicroK8s reports its failures on stdout. */
const microk8s = (...args: string[]): Script => sh`
${RUN_LOCK}
${SNAP_PATH}
microk8s ${args} >&2`;

/** With no TTL, a token works once. */
export const ADD_NODE = sh`
${SNAP_PATH}
microk8s add-node --format json`;

export const joinScript = (url: string, controlPlane: boolean): Script => sh`
install -D -m 644 /dev/null ${JOINING}
${microk8s("join", url, ...(controlPlane ? [] : ["--worker"]))}
[ ! -e ${CLUSTERED} ] || rm ${JOINING}`;

/** Among other things, it names dqlite's voters. */
export const MICROK8S_STATUS = sh`
${SNAP_PATH}
microk8s status`;

/** For `archiveScript`. dbctl takes a name, and writes NAME.tar.gz in the current folder. */
export const COLLECT_DQLITE = sh`
${SNAP_PATH}
if [ -e ${DATA}/var/lock/ha-cluster ]; then
  (cd "$data" && microk8s dbctl backup -o dqlite >&2)
  [ -s "$data/dqlite.tar.gz" ] || fail "microk8s dbctl wrote no backup"
else
  echo "without its data, which is not in dqlite"
fi
cp -a ${DATA}/certs "$data"`;

export const LEAVE = microk8s("leave");

export const removeNodeScript = (nameOrAddress: string): Script => microk8s("remove-node", nameOrAddress, "--force");

export const MICROK8S_UNINSTALL = sh`
${RUN_LOCK}
${HAS_MICROK8S}
! has_microk8s || snap remove --purge microk8s >&2
${snapdProxy({})}
rm -rf ${STATE_FOLDER}`;
