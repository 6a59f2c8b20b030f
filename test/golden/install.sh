{
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
fail() { echo "$*" >&2; exit 1; }
mkdir -p /var/lib/kubestead
exec 9>/run/kubestead.lock
flock --wait 1200 9 || fail "another kubestead run has been working on this host for 20 minutes"
# A first boot may still be installing packages. Whether that went well shows in the steps below.
if [ -e /run/cloud-init/status.json ]; then timeout 900 cloud-init status --wait >/dev/null || true; fi
export http_proxy=http://proxy.example:3128
export https_proxy=http://proxy.example:3128
export no_proxy=localhost,127.0.0.1,192.168.1.10,10.244.0.0/16,10.96.0.0/12,.svc,.cluster.local,.example
read -r os_id os_release os_like <<<"$(. /etc/os-release && echo "${ID:-linux} ${VERSION_ID:-rolling} ${ID_LIKE:-}")"
family=
if [[ " $os_id $os_like " != *" "@(rhel|fedora)" "* ]] && command -v apt-get >/dev/null; then
  family=debian system=$os_id-$os_release arch=$(dpkg --print-architecture)
else
  system=$os_id-${os_release%%.*} arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $(readlink -f "$(command -v dnf)") = */dnf?(-3|4) && ! -e /run/ostree-booted ]]; then family=rhel; fi
fi
platform=$system/$arch
downloads=/var/lib/kubestead/downloads
mkdir -p "$downloads"
declare -A pinned=() known=()
known[cni-plugins-linux-amd64-v1.9.1.tgz]=3ea8a76852b7ddc62c087a34cccca2cb29822ca24214928cd172b28bf9d1486000ba3eb71a156445af31ff6a92c1dc3e01e702546c6ee016ef13fae06ccfb8fc
changed=
put() {
  mkdir -p "$(dirname "$1")"
  (umask 077 && printf %s "$3" >"$1.new")
  chmod "$2" "$1.new"
  if cmp -s "$1.new" "$1"; then rm "$1.new"; else mv "$1.new" "$1" && changed=yes; fi
}
# The URL may hold credentials, so it stays off the command line.
download() {
  printf 'url = "%s"' "$1" |
    curl --config - --fail --silent --show-error --location --globoff --output "$2" \
      --retry 3 --retry-connrefused --connect-timeout 20 --speed-limit 1000 --speed-time 60 ||
    fail "could not download $1"
}
is_current() { [[ $(cat /var/lib/kubestead/"installed-$1" 2>/dev/null) =~ ^"$2 "(adopted|"${pinned[$1-$arch]:-}") ]]; }
stage() {
  local url=$3${4//ARCH/$arch} sums=$3${5//ARCH/$arch} file=$downloads/$1-$2/$1 wanted actual tool=256
  if is_current "$1" "$2" || [ -e "$file" ]; then return; fi
  mkdir -p "${file%/*}"
  wanted=${pinned[$1-$arch]:-${known[${url##*/}]:-}}
  if [ -z "$wanted" ]; then
    download "$sums" "$file.sum"
    wanted=$(awk -v name="${url##*/}" 'NR == 1 || $2 == name || $2 == "*" name {digest = $1} END {print substr(digest, 1, 64)}' "$file.sum")
  fi
  [ ${#wanted} != 128 ] || tool=512
  download "$url" "$file.part"
  actual=$("sha${tool}sum" <"$file.part" | cut -d' ' -f1)
  [ "$actual" = "${wanted,,}" ] || fail "$url has the SHA-$tool checksum $actual, but should have $wanted"
  mv "$file.part" "$file"
}
fetch() {
  local file=$downloads/$1-$2/$1
  if is_current "$1" "$2"; then return; fi
  stage "$@"
  "${@:6}" "$file"
  echo "$2 $(sha256sum <"$file" | cut -c-64)" >/var/lib/kubestead/"installed-$1"
  rm -r "${file%/*}"
}
place_in() { install -m 755 "$2" "$1"; }
unpack_into() { mkdir -p "$1" && tar -C "$1" --no-same-owner --no-overwrite-dir -xzf "$2"; }
read -r os_id os_release os_like <<<"$(. /etc/os-release && echo "${ID:-linux} ${VERSION_ID:-rolling} ${ID_LIKE:-}")"
family=
if [[ " $os_id $os_like " != *" "@(rhel|fedora)" "* ]] && command -v apt-get >/dev/null; then
  family=debian system=$os_id-$os_release arch=$(dpkg --print-architecture)
else
  system=$os_id-${os_release%%.*} arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $(readlink -f "$(command -v dnf)") = */dnf?(-3|4) && ! -e /run/ostree-booted ]]; then family=rhel; fi
fi
platform=$system/$arch
if [ "$family" = debian ]; then
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
apt_options=(-q -y -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
apt_options+=(-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold)
list='deb http://mirror.example/debian {codename} main
'
put /etc/kubestead/apt.list 600 "${list//\{codename\}/$(. /etc/os-release && echo "$VERSION_CODENAME")}"
mkdir -p /var/lib/kubestead/apt-lists/partial
apt_options+=(-o Dir::Etc::SourceList=/etc/kubestead/apt.list -o Dir::Etc::SourceParts=- -o Dir::State::Lists=/var/lib/kubestead/apt-lists)
changed=
[ ! -e /usr/local/share/ca-certificates/kubestead.crt ] || { rm /usr/local/share/ca-certificates/kubestead.crt && changed=yes; }
if [ -n "$changed" ] && command -v update-ca-certificates >/dev/null; then update-ca-certificates --fresh >&2; fi

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
hold_package() { ! is_installed "$1" || apt-mark hold "$1" >&2; }
relabel() { :; }
update_lists() {
  local output
  for _ in {1..200}; do
    output=$(apt-get "${apt_options[@]}" update 2>&1) && return
    [[ $output == *"Could not get lock"* ]] || break
    sleep 3
  done
  echo "$output" >&2
  return 1
}
install_packages() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("$name"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  update_lists || true
  # Finishes an installation that was cut off. If the lock is held, its holder is doing that.
  dpkg --configure -a --force-confdef --force-confold >&2 || true
  apt-get "${apt_options[@]}" install --no-install-recommends "${missing[@]}" >&2
}
elif [ "$family" = rhel ]; then
dnf_options=(--assumeyes --color=never --setopt=install_weak_deps=False)

changed=
[ ! -e /etc/pki/ca-trust/source/anchors/kubestead.crt ] || { rm /etc/pki/ca-trust/source/anchors/kubestead.crt && changed=yes; }
[ -z "$changed" ] || update-ca-trust extract >&2

declare -A rpm_names=([conntrack]=conntrack-tools
[dmsetup]=device-mapper
[iproute2]=iproute
[iptables]=iptables-nft
[iputils-ping]=iputils
[nfs-common]=nfs-utils
[open-iscsi]=iscsi-initiator-utils
[procps]=procps-ng)
# By what a package provides: curl-minimal stands for curl, and the two conflict.
is_installed() { rpm --quiet --query --whatprovides "${rpm_names[$1]:-$1}" || rpm --quiet --query "$1"; }
hold_package() {
  is_installed "$1" || return 0
  install_packages python3-dnf-plugin-versionlock
  dnf --quiet --disablerepo='*' versionlock add $(rpm --query --whatprovides --queryformat '%{NAME} ' "$1") >&2
}
relabel() { if command -v restorecon >/dev/null; then restorecon -i -R "$@"; fi; }
is_interrupted() { [ -n "$(dnf --quiet --disablerepo='*' repoquery --duplicates)" ]; }
finish_transaction() { ! is_interrupted || dnf "${dnf_options[@]}" remove --duplicates; }
install_packages() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("${rpm_names[$name]:-$name}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  finish_transaction >&2 || true
  dnf "${dnf_options[@]}" install "${missing[@]}" >&2
}
else
  fail 'it has neither apt nor dnf 4, or its system is an image that they cannot change'
fi

packages=(ca-certificates conntrack curl ethtool iproute2 iptables iputils-ping kmod procps keepalived )
read -r os_id os_release os_like <<<"$(. /etc/os-release && echo "${ID:-linux} ${VERSION_ID:-rolling} ${ID_LIKE:-}")"
family=
if [[ " $os_id $os_like " != *" "@(rhel|fedora)" "* ]] && command -v apt-get >/dev/null; then
  family=debian system=$os_id-$os_release arch=$(dpkg --print-architecture)
else
  system=$os_id-${os_release%%.*} arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $(readlink -f "$(command -v dnf)") = */dnf?(-3|4) && ! -e /run/ostree-booted ]]; then family=rhel; fi
fi
platform=$system/$arch
if [ "$family" = debian ]; then
# containerd refuses to start containers where AppArmor is on and its parser is missing.
if grep -qs Y /sys/module/apparmor/parameters/enabled; then packages+=(apparmor); fi
elif [ "$family" = rhel ]; then
packages+=(container-selinux diffutils dnf-plugins-core gzip openssl tar)
# From release 10, br_netfilter and iptables' modules are in here. By its name alone, it would be that of the newest kernel.
[ -d /proc/sys/net/bridge ] || modinfo br_netfilter &>/dev/null || packages+=("kernel-modules-extra-$(uname -r)")
else
  fail 'it has neither apt nor dnf 4, or its system is an image that they cannot change'
fi


install_packages "${packages[@]}"
# An unattended upgrade would restart the runtime on every node on the same morning.
hold_package containerd
hold_package runc
fetch containerd 2.1.4 https://github.com/containerd/containerd/releases/download/ v2.1.4/containerd-2.1.4-linux-ARCH.tar.gz v2.1.4/containerd-2.1.4-linux-ARCH.tar.gz.sha256sum unpack_into /usr/local
fetch runc 1.5.4 https://github.com/opencontainers/runc/releases/download/ v1.5.4/runc.ARCH v1.5.4/runc.sha256sum place_in /usr/local/sbin
fetch crictl 1.34.0 https://github.com/kubernetes-sigs/cri-tools/releases/download/ v1.34.0/crictl-v1.34.0-linux-ARCH.tar.gz v1.34.0/crictl-v1.34.0-linux-ARCH.tar.gz.sha256 unpack_into /usr/local/bin
fetch cni-plugins 1.9.1 https://github.com/containernetworking/plugins/releases/download/ v1.9.1/cni-plugins-linux-ARCH-v1.9.1.tgz v1.9.1/cni-plugins-linux-ARCH-v1.9.1.tgz.sha256 unpack_into /opt/cni/bin
fetch kubeadm 1.34.3 https://dl.k8s.io/release/ v1.34.3/bin/linux/ARCH/kubeadm v1.34.3/bin/linux/ARCH/kubeadm.sha256 place_in /usr/local/bin
fetch kubelet 1.34.3 https://dl.k8s.io/release/ v1.34.3/bin/linux/ARCH/kubelet v1.34.3/bin/linux/ARCH/kubelet.sha256 place_in /usr/local/bin
fetch kubectl 1.34.3 https://dl.k8s.io/release/ v1.34.3/bin/linux/ARCH/kubectl v1.34.3/bin/linux/ARCH/kubectl.sha256 place_in /usr/local/bin
relabel /usr/local/bin /usr/local/sbin
hash -r

echo "containerd $(containerd --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p)"
echo "sandbox $(kubeadm config images list --kubernetes-version 1.34.3 --image-repository registry.k8s.io | grep /pause:)"
echo "device $(ip -o address show to 192.168.1.11 | awk 'NR == 1 {print $2}')"
} </dev/null
