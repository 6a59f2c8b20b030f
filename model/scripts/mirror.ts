import type { MirrorSpec } from "../bundle/mirror";
import { mirrorPackages } from "../bundle/needs";
import type { Sources } from "../config/sources";
import { hexOf } from "../oci/manifest";
import {
  MIRROR_CONFIG,
  MIRROR_DATA,
  MIRROR_UNITS,
  type MirrorService,
  type MirrorUnit,
  PRIVATE_FOLDERS,
} from "../render/mirror";
import { FIND_SYSTEM, packageFunctions } from "../os";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

const BLOBS = `${MIRROR_DATA}/blobs`;
const FILES = `${MIRROR_DATA}/www/files`;
const OWNER_FILE = `${MIRROR_DATA}/owner`;
export const BUNDLE_MARK = `${MIRROR_DATA}/bundle`;
export const REGISTRY_STORE = `${MIRROR_DATA}/registry/docker/registry/v2`;
const unitFile = (name: MirrorUnit): string => `/etc/systemd/system/kubestead-mirror-${name}.service`;

/** Prints what the host is, whose mirror it is, and which files and layers it has. Changes nothing. */
export const MIRROR_STATE_SCRIPT = sh`
${FIND_SYSTEM}
[ "$family" = debian ] || fail "the mirror needs Debian or Ubuntu, since other systems have no package of its registry. Name such a host in offline.mirror"
echo "platform $platform"
df -Pk /var/lib | awk 'NR == 2 {print "free-kib", $4}'
[ ! -e ${OWNER_FILE} ] || echo "owner $(cat ${OWNER_FILE})"
[ ! -d ${BLOBS} ] || find ${BLOBS} -type f ! -name '*.*' -printf 'blob sha256:%f %s\n'
[ ! -d ${REGISTRY_STORE}/blobs ] || find ${REGISTRY_STORE}/blobs -name data -printf '%h\n' | sed 's|.*/|layer sha256:|'
[ ! -e ${BUNDLE_MARK} ] || echo "bundle $(cat ${BUNDLE_MARK})"
for unit in ${MIRROR_UNITS.map(unitFile)}; do
  [ ! -e "$unit" ] || systemctl is-active --quiet "\${unit##*/}" || echo "stopped \${unit##*/}"
done`;

export const claimMirrorScript = (owner: string): Script =>
  sh`mkdir -p ${BLOBS} && chmod 700 ${BLOBS} && echo ${owner} >${OWNER_FILE}`;

/** Stores its standard input, which appears under its digest only once that is verified. */
export function receiveBlobScript(digest: string): Script {
  const file = `${BLOBS}/${hexOf(digest)}`;
  return sh`umask 022; cat >${file}.$$ && echo ${hexOf(digest)} ${file}.$$ | sha256sum --check --quiet >&2 && mv ${file}.$$ ${file} || { rm -f ${file}.$$; exit 1; }`;
}

/** Builds the served tree beside the old one, swaps it in, and drops the files that nothing links to any more. */
export function publishFilesScript(bundleId: string, files: Record<string, string>): Script {
  const folders = new Set(Object.keys(files).map((path) => `${FILES}.new/${path}`.replace(/\/[^/]+$/, "")));
  return sh`
${HOST_LOCK}
rm -rf ${FILES}.new ${FILES}.old
mkdir -p ${[`${FILES}.new`, ...folders]}
install -d -g www-data -m 750 ${PRIVATE_FOLDERS.map((folder) => `${FILES}.new/${folder}`)}
${Object.entries(files).map(([path, digest]) => sh`ln ${`${BLOBS}/${hexOf(digest)}`} ${`${FILES}.new/${path}`}`)}
rm -f ${BUNDLE_MARK}
[ ! -e ${FILES} ] || mv ${FILES} ${FILES}.old
mv ${FILES}.new ${FILES}
echo ${bundleId} >${BUNDLE_MARK}
rm -rf ${FILES}.old
find ${BLOBS} -type f -links 1 -delete`;
}

/** Prints those that answer a query, or that the mirror forwards to already. A dead one would make every lookup wait. */
export const answeringResolversScript = (servers: string[]): Script => sh`
ask() {
  exec 3<>"/dev/udp/$1/53"
  printf '\x6b\x73\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x01' >&3
  [ "$(timeout 3 head -c 2 <&3)" = ks ]
}
for server in ${servers}; do
  if grep -qsxF "server=$server" ${MIRROR_CONFIG}/dnsmasq.conf || (ask "$server") 2>/dev/null; then echo "resolver $server"; fi
done`;

const removeService = (name: MirrorUnit): Script =>
  sh`[ ! -e ${unitFile(name)} ] || { systemctl disable --quiet --now kubestead-mirror-${name} && rm ${unitFile(name)}; }`;

const runService = (name: MirrorUnit, { unit, files }: MirrorService): Script => sh`
changed=
${Object.entries(files).map(([file, { text, mode }]) => sh`put ${`${MIRROR_CONFIG}/${file}`} ${mode} ${text}`)}
put ${unitFile(name)} 644 ${unit}
systemctl daemon-reload
systemctl enable --quiet kubestead-mirror-${name}
if [ -n "$changed" ]; then systemctl restart kubestead-mirror-${name}; else systemctl start kubestead-mirror-${name}; fi
started+=(kubestead-mirror-${name})`;

export function mirrorScript(
  spec: MirrorSpec,
  services: Partial<Record<MirrorUnit, MirrorService>>,
  sources: Sources,
): Script {
  const local = [{ url: `file:${FILES}/apt/{codename}`, suite: "./", components: [], trusted: true }];
  const packages = mirrorPackages(spec.services);
  return sh`
${HOST_LOCK}
${PUT}
${packageFunctions({ ...sources, apt: spec.services.includes("apt") ? local : sources.apt })}
# The packages' own services would listen, unprotected, on ports 80 and 5000.
for name in ${packages.filter((name) => ["nginx", "docker-registry"].includes(name))}; do is_installed "$name" || systemctl mask --quiet "$name.service"; done
install_packages ${packages}
install -d -o www-data -g www-data -m 700 ${MIRROR_DATA}/registry

started=()
${MIRROR_UNITS.map((name) => (services[name] ? runService(name, services[name]) : removeService(name)))}
# One that cannot have its port ends at once.
sleep 1
for unit in "\${started[@]}"; do
  systemctl is-active --quiet "$unit" || { journalctl --unit "$unit" --lines 12 --no-pager >&2; fail "$unit does not run"; }
done`;
}

export const REMOVE_MIRROR_SCRIPT = sh`
${MIRROR_UNITS.map(removeService)}
systemctl daemon-reload
rm -rf ${[MIRROR_CONFIG, MIRROR_DATA]}`;
