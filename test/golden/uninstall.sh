{
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
fail() { echo "$*" >&2; exit 1; }
mkdir -p /var/lib/kubestead
exec 9>/run/kubestead.lock
flock --wait 1200 9 || fail "another kubestead run has been working on this host for 20 minutes"
changed=
put() {
  mkdir -p "$(dirname "$1")"
  (umask 077 && printf %s "$3" >"$1.new")
  chmod "$2" "$1.new"
  if cmp -s "$1.new" "$1"; then rm "$1.new"; else mv "$1.new" "$1" && changed=yes; fi
}
changed=
[ ! -e /etc/systemd/timesyncd.conf.d/kubestead.conf ] || { rm /etc/systemd/timesyncd.conf.d/kubestead.conf && changed=yes; }
[ -z "$changed" ] || systemctl try-restart systemd-timesyncd 2>/dev/null || true
! grep -qsxF 'sourcedir /etc/chrony/sources.d' /etc/chrony.conf || sed -i '\|^sourcedir /etc/chrony/sources.d$|d' /etc/chrony.conf
changed=
[ ! -e /etc/chrony/sources.d/kubestead.sources ] || { rm /etc/chrony/sources.d/kubestead.sources && changed=yes; }
[ -z "$changed" ] || systemctl try-restart chronyd 2>/dev/null || true
changed=
if false; then
  put /etc/NetworkManager/conf.d/kubestead-dns.conf 644 '# Written by kubestead. Edits are overwritten.
[main]
rc-manager=unmanaged
'
elif [ -e /etc/NetworkManager/conf.d/kubestead-dns.conf ]; then
  rm /etc/NetworkManager/conf.d/kubestead-dns.conf && changed=yes
fi
if [ -n "$changed" ] && systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi
changed=
[ ! -e /etc/systemd/resolved.conf.d/kubestead.conf ] || { rm /etc/systemd/resolved.conf.d/kubestead.conf && changed=yes; }
[ -z "$changed" ] || systemctl try-restart systemd-resolved 2>/dev/null || true
if [ -e /etc/resolv.conf.before-kubestead ] || [ -L /etc/resolv.conf.before-kubestead ]; then mv /etc/resolv.conf.before-kubestead /etc/resolv.conf; fi
for file in /etc/containerd/certs.d/*/hosts.toml; do
  [[ " "''" " != *" $(basename "${file%/*}") "* ]] || continue
  if grep -qsxF '# Written by kubestead. Edits are overwritten.' "$file"; then rm "$file"; fi
done
mkdir -p /var/lib/kubestead/sysctls-before
unrestored=()
for key in $({ ls /var/lib/kubestead/sysctls-before; [ ! -e /etc/sysctl.d/zz-kubestead.conf ] || awk '$2 == "=" {print $1}' /etc/sysctl.d/zz-kubestead.conf; } | sort -u); do
  [[ " "'net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables net.ipv4.ip_forward'" " != *" $key "* ]] || continue
  [ -e /var/lib/kubestead/sysctls-before/"$key" ] && cat /var/lib/kubestead/sysctls-before/"$key" >"/proc/sys/${key//.//}" || unrestored+=("$key")
  rm -f /var/lib/kubestead/sysctls-before/"$key"
done
install -d -m 700 /var/lib/kubestead/files-before
for path in $(find /var/lib/kubestead/files-before -not -type d -printf '/%P\n'); do
  [[ " "''" " != *" $path "* ]] || continue
  if [ "$(readlink /var/lib/kubestead/files-before"$path")" = absent-before-kubestead ]; then rm -f "$path" /var/lib/kubestead/files-before"$path"; else mv /var/lib/kubestead/files-before"$path" "$path"; fi
done
[ ! -e /etc/systemd/system/kubestead-api-proxy.service ] || systemctl disable --quiet --now kubestead-api-proxy.service
rm -f /etc/systemd/system/kubestead-api-proxy.service /etc/kubestead/api-proxy.cfg
[ ! -e /etc/systemd/system/kubestead-etcd-proxy.service ] || systemctl disable --quiet --now kubestead-etcd-proxy.service
rm -f /etc/systemd/system/kubestead-etcd-proxy.service
[ ! -e /etc/systemd/system/kubestead-backup.timer ] || systemctl disable --quiet --now kubestead-backup.timer
rm -f /etc/systemd/system/kubestead-backup.{timer,service} /etc/kubestead/backup.sh
[ ! -e /etc/systemd/system/kubestead-approver.timer ] || systemctl disable --quiet --now kubestead-approver.timer
rm -f /etc/systemd/system/kubestead-approver.{timer,service} /etc/kubestead/approver.sh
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
rm -f /etc/apt/sources.list.d/kubestead-mirror.list /etc/apt/preferences.d/kubestead-mirror
apt-mark unhold containerd runc >/dev/null 2>&1 || true
if [ -e /usr/local/share/ca-certificates/kubestead.crt ]; then rm /usr/local/share/ca-certificates/kubestead.crt && update-ca-certificates --fresh >&2; fi
elif [ "$family" = rhel ]; then
rm -f /etc/yum.repos.d/kubestead-mirror.repo
for name in containerd containerd.io runc; do
  ! rpm --quiet --query "$name" || dnf --quiet --disablerepo='*' versionlock delete "$name" >&2 || true
done
changed=
[ ! -e /etc/pki/ca-trust/source/anchors/kubestead.crt ] || { rm /etc/pki/ca-trust/source/anchors/kubestead.crt && changed=yes; }
[ -z "$changed" ] || update-ca-trust extract >&2
else
  fail 'it has neither apt nor dnf 4, or its system is an image that they cannot change'
fi
rm -f /etc/NetworkManager/conf.d/kubestead.conf
[ ! -e /var/lib/kubestead/masked-swap-units ] || xargs --delimiter '\n' --no-run-if-empty systemctl unmask -- </var/lib/kubestead/masked-swap-units
rm -f /etc/systemd/system/kubelet.service.d/kubestead-swap.conf
for file in /etc/crictl.yaml /usr/local/bin/etcdctl; do if grep -qsxF '# Written by kubestead. Edits are overwritten.' "$file"; then rm "$file"; fi; done
[ "$(readlink /root/.kube/config)" != /etc/kubernetes/admin.conf ] || rm /root/.kube/config
if [ -e /var/lib/kubestead/installed-containerd ]; then
  systemctl disable --now containerd || true
  rm -f /etc/systemd/system/containerd.service /usr/local/bin/{containerd,containerd-shim*,containerd-stress,ctr}
fi
[ ! -e /var/lib/kubestead/installed-runc ] || rm -f /usr/local/sbin/runc
[ ! -e /var/lib/kubestead/installed-crictl ] || rm -f /usr/local/bin/crictl
if grep -qsxF '# Written by kubestead. Edits are overwritten.' /etc/containerd/config.toml; then rm /etc/containerd/config.toml; fi
[ ! -e /etc/containerd/config.toml.before-kubestead ] || mv /etc/containerd/config.toml.before-kubestead /etc/containerd/config.toml
rm -f /etc/modules-load.d/kubestead.conf /etc/sysctl.d/zz-kubestead.conf /etc/sysctl.d/zz-kubestead-routers.conf /etc/systemd/system/containerd.service.d/kubestead.conf /etc/multipath/conf.d/kubestead-longhorn.conf /etc/systemd/system/kubelet.service.d/zz-kubestead.conf /etc/{sysctl,modules-load}.d/*-adopted.conf /etc/systemd/system/kubelet.service /etc/systemd/system/kubestead-keepalived.service /usr/local/bin/kube{adm,let,ctl}
systemctl daemon-reload
systemctl try-restart containerd || true
rm -rf /etc/kubestead /var/lib/kubestead
} </dev/null
