// Debian, Ubuntu and their derivatives.
import { hostOfUrl } from "../addresses";
import type { Sources } from "../config/sources";
import { CONFIG_FOLDER, STATE_FOLDER } from "../host-paths";
import { type Script, sh } from "../scripts/shell";
import { APT_OPTIONS, aptLine, UPDATE_LISTS } from "./apt";
import { patchFunctions } from "./debian-patching";
import type { OsFamily } from "./family";

const CA_FILE = "/usr/local/share/ca-certificates/kubestead.crt";
const LIST_FILE = `${CONFIG_FOLDER}/apt.list`;
const LISTS_FOLDER = `${STATE_FOLDER}/apt-lists`;

const HOSTS_OWN_LIST = "/etc/apt/sources.list.d/kubestead-mirror.list";
const HOSTS_OWN_PIN = "/etc/apt/preferences.d/kubestead-mirror";

/** Points apt at the given repositories for our calls alone; the host's own sources stay as they are. */
function useRepositories(repositories: Sources["apt"]): Script {
  const keyFile = (index: number): string => `${CONFIG_FOLDER}/apt-${index}.asc`;
  const lines = repositories.map((repository, index) => aptLine(repository, keyFile(index)));
  return sh`
${repositories.map(({ key }, index) => key !== undefined && sh`put ${keyFile(index)} 644 ${`${key}\n`}`)}
list=${`${lines.join("\n")}\n`}
put ${LIST_FILE} 600 "\${list//\{codename\}/$(. /etc/os-release && echo "$VERSION_CODENAME")}"
mkdir -p ${LISTS_FOLDER}/partial
apt_options+=(-o Dir::Etc::SourceList=${LIST_FILE} -o Dir::Etc::SourceParts=- -o Dir::State::Lists=${LISTS_FOLDER})`;
}

function packageFunctions({ apt, caCertificate }: Sources): Script {
  const trustCa = sh`
put ${CA_FILE} 644 ${`${caCertificate ?? ""}\n`}
[ -e /etc/ssl/certs/ca-certificates.crt ] || apt_options+=(-o Acquire::https::CaInfo=${CA_FILE})`;
  return sh`
${APT_OPTIONS}
${apt.length > 0 && useRepositories(apt)}
changed=
${caCertificate === undefined ? sh`[ ! -e ${CA_FILE} ] || { rm ${CA_FILE} && changed=yes; }` : trustCa}
if [ -n "$changed" ] && command -v update-ca-certificates >/dev/null; then update-ca-certificates --fresh >&2; fi

is_installed() { [ "$(dpkg-query -W -f '\${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
hold_package() { ! is_installed "$1" || apt-mark hold "$1" >&2; }
relabel() { :; }
${UPDATE_LISTS}
install_packages() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("$name"); done
  [ \${#missing[@]} -gt 0 ] || return 0
  update_lists || true
  # Finishes an installation that was cut off. If the lock is held, its holder is doing that.
  dpkg --configure -a --force-confdef --force-confold >&2 || true
  apt-get "\${apt_options[@]}" install --no-install-recommends "\${missing[@]}" >&2
}`;
}

/** The mirror wins over the host's other sources, whose lists may name files that are out of reach. */
function offerMirror({ apt: [mirror] }: Sources): Script {
  const origin = mirror === undefined ? "" : hostOfUrl(mirror.url);
  return sh`
put ${HOSTS_OWN_LIST} 644 "$(cat ${LIST_FILE})"$'\n'
put ${HOSTS_OWN_PIN} 644 ${`Package: *\nPin: origin "${origin}"\nPin-Priority: 600\n`}
apt_options+=(-o Dir::Etc::SourceList=${HOSTS_OWN_LIST} -o Dir::State::Lists=/var/lib/apt/lists -o APT::Get::List-Cleanup=false)
apt_options+=(-o APT::Update::Error-Mode=any)
update_lists || fail "the mirror's package list could not be fetched"`;
}

export const debian: OsFamily = {
  packageFunctions,
  nodePackages: sh`
# containerd refuses to start containers where AppArmor is on and its parser is missing.
if grep -qs Y /sys/module/apparmor/parameters/enabled; then packages+=(apparmor); fi`,
  offerMirror,
  withdrawMirror: sh`rm -f ${[HOSTS_OWN_LIST, HOSTS_OWN_PIN]}`,
  release: sh`
apt-mark unhold containerd runc >/dev/null 2>&1 || true
if [ -e ${CA_FILE} ]; then rm ${CA_FILE} && update-ca-certificates --fresh >&2; fi`,
  listInstalled: sh`
dpkg-query -W -f '\${db:Status-Status} \${Architecture} \${Package} \${Version}\n' |
  awk -v arch="$arch" '$1 !~ /^(not-installed|config-files)$/ && ($2 == arch || $2 == "all") {print $3, $4}'`,
  patchFunctions,
};
