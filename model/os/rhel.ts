// RHEL, Rocky, Alma and their kin.
import type { Sources } from "../config/sources";
import { CONFIG_FOLDER } from "../host-paths";
import { ownValue } from "../objects";
import { type Script, sh } from "../scripts/shell";
import { DNF_OPTIONS, FINISH_TRANSACTION, RUNTIME_PACKAGES, useRepositories } from "./dnf";
import type { OsFamily } from "./family";
import { patchFunctions } from "./rhel-patching";

const CA_FILE = "/etc/pki/ca-trust/source/anchors/kubestead.crt";
const REPOSITORIES = `${CONFIG_FOLDER}/repos`;
const HOSTS_OWN_REPOSITORY = "/etc/yum.repos.d/kubestead-mirror.repo";

/** By Debian's name. */
const NAMES: Record<string, string> = {
  conntrack: "conntrack-tools",
  dmsetup: "device-mapper",
  iproute2: "iproute",
  iptables: "iptables-nft",
  "iputils-ping": "iputils",
  "nfs-common": "nfs-utils",
  "open-iscsi": "iscsi-initiator-utils",
  procps: "procps-ng",
};

export const rpmNameOf = (name: string): string => ownValue(NAMES, name) ?? name;

export const VERSION_LOCK = "python3-dnf-plugin-versionlock";

/** The policy for containers, the check for a due reboot, and tools that a minimal installation leaves out. */
export const RHEL_NODE_PACKAGES = ["container-selinux", "diffutils", "dnf-plugins-core", "gzip", "openssl", "tar"];

const DISTRUST_CA = sh`[ ! -e ${CA_FILE} ] || { rm ${CA_FILE} && changed=yes; }`;
const UPDATE_TRUST = sh`[ -z "$changed" ] || update-ca-trust extract >&2`;

const packageFunctions = ({ rpm = [], caCertificate }: Sources): Script => sh`
${DNF_OPTIONS}
${rpm.length > 0 && [sh`folder=${REPOSITORIES}`, useRepositories(rpm)]}
changed=
${caCertificate === undefined ? DISTRUST_CA : sh`put ${CA_FILE} 644 ${`${caCertificate}\n`}`}
${UPDATE_TRUST}

declare -A rpm_names=(${Object.entries(NAMES).map(([name, own]) => sh`[${name}]=${own}`)})
# By what a package provides: curl-minimal stands for curl, and the two conflict.
is_installed() { rpm --quiet --query --whatprovides "\${rpm_names[$1]:-$1}" || rpm --quiet --query "$1"; }
hold_package() {
  is_installed "$1" || return 0
  install_packages ${VERSION_LOCK}
  dnf --quiet --disablerepo='*' versionlock add $(rpm --query --whatprovides --queryformat '%{NAME} ' "$1") >&2
}
relabel() { if command -v restorecon >/dev/null; then restorecon -i -R "$@"; fi; }
${FINISH_TRANSACTION}
install_packages() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("\${rpm_names[$name]:-$name}"); done
  [ \${#missing[@]} -gt 0 ] || return 0
  finish_transaction >&2 || true
  dnf "\${dnf_options[@]}" install "\${missing[@]}" >&2
}`;

export const rhel: OsFamily = {
  packageFunctions,
  nodePackages: sh`
packages+=(${RHEL_NODE_PACKAGES})
# From release 10, br_netfilter and iptables' modules are in here. By its name alone, it would be that of the newest kernel.
[ -d /proc/sys/net/bridge ] || modinfo br_netfilter &>/dev/null || packages+=("kernel-modules-extra-$(uname -r)")`,
  offerMirror: () => sh`
put ${HOSTS_OWN_REPOSITORY} 644 "$(sed 's/kubestead-0/kubestead-mirror/' ${REPOSITORIES}/kubestead.repo)"$'\n'
dnf --quiet --repo kubestead-mirror makecache >&2 || fail "the mirror's package list could not be fetched"`,
  withdrawMirror: sh`rm -f ${HOSTS_OWN_REPOSITORY}`,
  release: sh`
for name in ${RUNTIME_PACKAGES}; do
  ! rpm --quiet --query "$name" || dnf --quiet --disablerepo='*' versionlock delete "$name" >&2 || true
done
changed=
${DISTRUST_CA}
${UPDATE_TRUST}`,
  // Several kernels are installed under one name. The newest counts.
  listInstalled: sh`
rpm --query --all --queryformat '%{NAME} %{EVR} %{ARCH}\n' | sort --version-sort |
  awk -v arch="$(uname -m)" '$3 == arch || $3 == "noarch" {newest[$1] = $2} END {for (name in newest) print name, newest[name]}'`,
  patchFunctions,
};
