import type { Endpoint } from "../endpoint";
import { HOST_PATHS, PKI_FOLDER } from "../host-paths";
import { FIND_SYSTEM } from "../os";
import { type Script, sh } from "./shell";

const CLUSTER_FILES = [
  "/etc/kubernetes/kubelet.conf",
  "/etc/kubernetes/manifests/kube-apiserver.yaml",
  "/var/lib/etcd/member",
  "/etc/rancher/node/password",
  "/var/snap/microk8s/current",
  "/var/lib/k0s/kubelet.conf",
];

/** Changes nothing, and reads /proc because a bare host has neither `ip` nor `ss`. */
export function factsScript(endpoint?: Endpoint): Script {
  return sh`
set +e
${FIND_SYSTEM}
echo "os \${system%-*} \${system##*-}"
echo "arch $arch"
echo "family \${family:-none}"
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
echo "membership $(cat ${HOST_PATHS.membership})"
[ -e ${HOST_PATHS.inService} ] && echo "in-service yes"
for file in ${CLUSTER_FILES}; do [ -e "$file" ] && echo "cluster-file $file"; done
[ -e ${PKI_FOLDER}/ca.crt ] && echo "ca $(sha256sum <${PKI_FOLDER}/ca.crt | cut -c-64)"
${endpoint?.routerId !== undefined && sh`timeout 1 bash -c ': <"/dev/tcp/$0/$1"' ${endpoint.host} ${endpoint.port} && echo "endpoint-answers yes"`}
echo "time $(date +%s)"`;
}
