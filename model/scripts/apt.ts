// All that is particular to Debian and Ubuntu's packages.
import type { Sources } from "../config/sources";
import { CONFIG_FOLDER, STATE_FOLDER } from "../host-paths";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

const CA_FILE = "/usr/local/share/ca-certificates/kubestead.crt";
const LIST_FILE = `${CONFIG_FOLDER}/apt.list`;
const LISTS_FOLDER = `${STATE_FOLDER}/apt-lists`;

const HOSTS_OWN_LIST = "/etc/apt/sources.list.d/kubestead-mirror.list";
const HOSTS_OWN_PIN = "/etc/apt/preferences.d/kubestead-mirror";

export function aptLine({ url, suite, components, key, trusted }: Sources["apt"][number], keyFile: string): string {
  const options = [key !== undefined && `signed-by=${keyFile}`, trusted && "trusted=yes"].filter(Boolean).join(" ");
  return ["deb", ...(options ? [`[${options}]`] : []), url, suite, ...(suite.endsWith("/") ? [] : components)].join(
    " ",
  );
}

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

export const APT_OPTIONS = sh`
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
apt_options=(-q -y -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
apt_options+=(-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold)`;

/** Defines `update_lists`. DPkg::Lock::Timeout does not cover the lock on the lists, which apt's daily timer takes at boot. */
export const UPDATE_LISTS = sh`
update_lists() {
  local output
  for _ in {1..200}; do
    output=$(apt-get "\${apt_options[@]}" update 2>&1) && return
    [[ $output == *"Could not get lock"* ]] || break
    sleep 3
  done
  echo "$output" >&2
  return 1
}`;

/** Defines `install_packages NAME...` and `hold_package NAME`, and trusts the sources' CA. Needs `PUT`. */
export function packageFunctions({ apt, caCertificate }: Sources): Script {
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

/** For whoever logs in. The mirror wins over the host's other sources, whose lists may name files that are out of reach. */
export function offerMirrorScript(sources: Sources): Script {
  const origin = new URL(sources.apt[0]?.url ?? "").hostname;
  return sh`
${HOST_LOCK}
${PUT}
${packageFunctions(sources)}
put ${HOSTS_OWN_LIST} 644 "$(cat ${LIST_FILE})"$'\n'
put ${HOSTS_OWN_PIN} 644 ${`Package: *\nPin: origin "${origin}"\nPin-Priority: 600\n`}
apt_options+=(-o Dir::Etc::SourceList=${HOSTS_OWN_LIST} -o Dir::State::Lists=/var/lib/apt/lists -o APT::Get::List-Cleanup=false)
apt_options+=(-o APT::Update::Error-Mode=any)
update_lists || fail "the mirror's package list could not be fetched"`;
}

export const WITHDRAW_MIRROR = sh`rm -f ${[HOSTS_OWN_LIST, HOSTS_OWN_PIN]}`;

/** Prints the host's platform, and each package of its own architecture that is installed. */
export const INSTALLED_PACKAGES = sh`
. /etc/os-release
arch=$(dpkg --print-architecture)
echo "platform $ID-\${VERSION_ID:-}/$arch"
dpkg-query -W -f '\${db:Status-Status} \${Architecture} \${Package} \${Version}\n' |
  awk -v arch="$arch" '$1 !~ /^(not-installed|config-files)$/ && ($2 == arch || $2 == "all") {print "package", $3, $4}'`;

export const RELEASE_PACKAGES = sh`
${WITHDRAW_MIRROR}
apt-mark unhold containerd runc >/dev/null 2>&1 || true
if [ -e ${CA_FILE} ]; then rm ${CA_FILE} && update-ca-certificates --fresh >&2; fi`;
