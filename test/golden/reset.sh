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
# From here on, what is on the host is only fit to be reset.
put /var/lib/kubestead/membership 644 'v1 joining cp1 kubestead/prod/prod'
[ ! -e /etc/kubestead/keepalived.conf ] || systemctl disable --quiet --now kubestead-keepalived.service
systemctl disable --quiet --now kubelet
# Without credentials, kubeadm does not wait for an API server that may be gone.
rm -f /etc/kubernetes/{admin,super-admin,kubelet,bootstrap-kubelet}.conf
kubeadm reset --force --cri-socket unix:///run/containerd/containerd.sock >&2

# kubeadm exits 0 after many a failure, and leaves the network as it is.
for task in $(ctr --namespace k8s.io tasks list --quiet); do ctr --namespace k8s.io tasks delete --force "$task" >&2 || true; done
for container in $(ctr --namespace k8s.io containers list --quiet); do ctr --namespace k8s.io containers delete "$container" >&2 || true; done
# A shim outlives its containers now and then.
pkill -KILL -f '^[^ ]*containerd-shim[^ ]* -namespace k8s.io ' || true
# An etcd that runs as a service of the host is somebody else's.
etcd_services=$(systemctl list-unit-files 'etcd*.service' --state=enabled --no-legend || true)$(systemctl list-units 'etcd*.service' --no-legend)
[ ! -d /var/lib/etcd ] || [ -n "$etcd_services" ] || find /var/lib/etcd -mindepth 1 -delete
rm -rf /etc/kubestead/kubeadm.yaml /var/lib/kubestead/in-service /var/lib/kubestead/next-authorities
rm -f /etc/cni/net.d/0-kubestead.conflist /etc/cni/net.d/10-flannel.conflist /etc/cni/net.d/10-calico.conflist /etc/cni/net.d/05-cilium.conflist /etc/cni/net.d/calico-kubeconfig
# Cilium sets the files of others aside.
for file in /etc/cni/net.d/*.cilium_bak; do
  if [ -L "$file" ] && [ "$file" = /etc/cni/net.d/0-kubestead.conflist.cilium_bak ]; then rm "$file"; elif [ -e "$file" ]; then mv -n "$file" "${file%.*}"; fi
done
for device in $(ls /sys/class/net | grep -E '^(cni0|flannel(-v6)?\.1|kube-ipvs0|vxlan(-v6)?\.calico|cilium_(host|net|vxlan|geneve)|lxc_health|cali[0-9a-f]{11}|lxc[0-9a-f]{12})$'); do ip link delete "$device" 2>/dev/null || true; done
for family in -4 -6; do ip "$family" route flush protocol 80 2>/dev/null || true; done
for table in 2004 2005; do while ip rule delete lookup "$table" 2>/dev/null; do :; done; done
for tool in iptables ip6tables; do
  rules=$("$tool-save" 2>/dev/null) || continue
  grep -vE '(KUBE|FLANNEL|CNI|cali)-|cali:|CILIUM_|cilium' <<<"$rules" | "$tool-restore" || true
done
in_image() {
  local root status=0
  # A new one each time: containerd remembers a mount until its next garbage collection.
  root=$(mktemp -d /run/kubestead-image.XXXXXX)
  ctr --namespace k8s.io images mount "$1" "$root" >/dev/null || return
  chroot "$root" "${@:2}" || status=$?
  ctr --namespace k8s.io images unmount --rm "$root" >/dev/null && rmdir "$root"
  return "$status"
}
proxy_image=$(ctr --namespace k8s.io images list --quiet | grep /kube-proxy: | tail -1 || true)
for table in "ip kube-proxy" "ip6 kube-proxy" "ip calico" "ip6 calico"; do
  if command -v nft >/dev/null; then nft "delete table $table" 2>/dev/null || true
  elif [ -n "$proxy_image" ]; then in_image "$proxy_image" nft "delete table $table" 2>/dev/null || true; fi
done
if command -v ipset >/dev/null; then ipset list -name | grep -E '^(cali[46]0|cilium_)' | xargs -r -n 1 ipset destroy || true; fi
umount /run/cilium/cgroupv2 /run/calico/cgroup 2>/dev/null || true
# A BPF program goes with its last pin.
rm -rf --one-file-system /sys/fs/bpf/{cilium,calico} /sys/fs/bpf/tc/globals/{cilium_,cali_}* \
  /var/lib/{cni,calico} /run/{flannel,calico,cilium} /etc/sysctl.d/99-zzz-override_cilium.conf || true
systemctl restart containerd
put /var/lib/kubestead/membership 644 'v1 prepared cp1 kubestead/prod/prod'
} </dev/null
