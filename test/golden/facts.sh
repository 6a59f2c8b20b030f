{
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
fail() { echo "$*" >&2; exit 1; }
set +e
read -r os_id os_release os_like <<<"$(. /etc/os-release && echo "${ID:-linux} ${VERSION_ID:-rolling} ${ID_LIKE:-}")"
family=
if [[ " $os_id $os_like " != *" "@(rhel|fedora)" "* ]] && command -v apt-get >/dev/null; then
  family=debian system=$os_id-$os_release arch=$(dpkg --print-architecture)
else
  system=$os_id-${os_release%%.*} arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $(readlink -f "$(command -v dnf)") = */dnf?(-3|4) && ! -e /run/ostree-booted ]]; then family=rhel; fi
fi
platform=$system/$arch
echo "os ${system%-*} ${system##*-}"
echo "arch $arch"
echo "family ${family:-none}"
getconf GNU_LIBC_VERSION
[ -d /run/systemd/system ] && echo "systemd yes"
[ -e /sys/fs/cgroup/cgroup.controllers ] && echo "cgroup2 yes"
{ [ -d /sys/fs/cgroup/memory ] || grep -qsw memory /sys/fs/cgroup/cgroup.controllers; } && echo "memory-cgroup yes"
modules=/lib/modules/$(uname -r)
[ -d /sys/module/vxlan ] || [ ! -e "$modules/modules.dep" ] || grep -qs '/vxlan\.ko' "$modules"/modules.{dep,builtin} ||
  echo "kernel-without-vxlan $(uname -r)"
[ -d /proc/sys/net/bridge ] || modinfo br_netfilter &>/dev/null || echo "kernel-without-netfilter $(uname -r)"
echo "cpus $(nproc)"
awk '$1 == "MemTotal:" {print "memory-kib", $2}' /proc/meminfo
df -Pk /var/lib | awk 'NR == 2 {print "free-kib", $4}'
awk 'NR > 1 {print "swap", $1}' /proc/swaps
cat /proc/net/tcp /proc/net/tcp6 | awk '$4 == "0A" {sub(/.*:/, "", $2); print "port", $2}'
echo "machine-id $(cat /etc/machine-id)"
echo "product-uuid $(cat /sys/class/dmi/id/product_uuid)"
awk '/32 host LOCAL/ && last !~ /^127\./ {print "address", last} {last = $2}' /proc/net/fib_trie | sort -u
awk 'NR > 1 && $3 == "00000000" {print $1, $2, $8}' /proc/net/route | while read -r device network mask; do
  echo "link $device $network $mask $(cat "/sys/class/net/$device/mtu")"
done
awk '$6 != "lo" {print "address6", $1}' /proc/net/if_inet6
awk '$5 ~ /^0+$/ && $2 !~ /^[08]0$/ && $1 !~ /^f(f|e8)/ && $10 != "lo" {print $10, $1, $2}' /proc/net/ipv6_route | while read -r device network prefix; do
  echo "link6 $device $network $prefix $(cat "/sys/class/net/$device/mtu")"
done
echo "membership $(cat /var/lib/kubestead/membership)"
[ -e /var/lib/kubestead/in-service ] && echo "in-service yes"
for file in /etc/kubernetes/kubelet.conf /etc/kubernetes/manifests/kube-apiserver.yaml /var/lib/etcd/member /etc/rancher/node/password /var/snap/microk8s/current /var/lib/k0s/kubelet.conf; do [ -e "$file" ] && echo "cluster-file $file"; done
[ -e /etc/kubernetes/pki/ca.crt ] && echo "ca $(sha256sum </etc/kubernetes/pki/ca.crt | cut -c-64)"
timeout 1 bash -c ': <"/dev/tcp/$0/$1"' 192.168.1.10 6443 && echo "endpoint-answers yes"
echo "time $(date +%s)"
} </dev/null
