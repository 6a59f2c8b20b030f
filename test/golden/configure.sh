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

install -d -m 700 /var/lib/kubestead/files-before
for path in $(find /var/lib/kubestead/files-before -not -type d -printf '/%P\n'); do
  [[ " "''" " != *" $path "* ]] || continue
  if [ "$(readlink /var/lib/kubestead/files-before"$path")" = absent-before-kubestead ]; then rm -f "$path" /var/lib/kubestead/files-before"$path"; else mv /var/lib/kubestead/files-before"$path" "$path"; fi
done
put /etc/modules-load.d/kubestead.conf 644 '# Written by kubestead. Edits are overwritten.
overlay
br_netfilter
'
# Looked for first: modprobe fails for a feature that is built into a kernel without modules.
grep -qw overlay /proc/filesystems || modprobe overlay
[ -d /proc/sys/net/bridge ] || modprobe br_netfilter

mkdir -p /var/lib/kubestead/sysctls-before
unrestored=()
for key in $({ ls /var/lib/kubestead/sysctls-before; [ ! -e /etc/sysctl.d/zz-kubestead.conf ] || awk '$2 == "=" {print $1}' /etc/sysctl.d/zz-kubestead.conf; } | sort -u); do
  [[ " "'net.bridge.bridge-nf-call-iptables net.bridge.bridge-nf-call-ip6tables net.ipv4.ip_forward net.ipv4.ip_local_port_range'" " != *" $key "* ]] || continue
  [ -e /var/lib/kubestead/sysctls-before/"$key" ] && cat /var/lib/kubestead/sysctls-before/"$key" >"/proc/sys/${key//.//}" || unrestored+=("$key")
  rm -f /var/lib/kubestead/sysctls-before/"$key"
done
if [ ! -e /var/lib/kubestead/sysctls-before/net.ipv4.ip_local_port_range ] && ! grep -qsF 'net.ipv4.ip_local_port_range = ' /etc/sysctl.d/zz-kubestead.conf; then
  value=$(sysctl -n net.ipv4.ip_local_port_range)
  put /var/lib/kubestead/sysctls-before/net.ipv4.ip_local_port_range 644 "$value"$'\n'
fi

[ "$(sysctl -n net.bridge.bridge-nf-call-iptables)" = 1 ] || sysctl -q -w net.bridge.bridge-nf-call-iptables=1
[ "$(sysctl -n net.bridge.bridge-nf-call-ip6tables)" = 1 ] || sysctl -q -w net.bridge.bridge-nf-call-ip6tables=1
[ "$(sysctl -n net.ipv4.ip_forward)" = 1 ] || sysctl -q -w net.ipv4.ip_forward=1
[ "$(sysctl -n net.ipv4.ip_local_port_range)" = '1024 65000' ] || sysctl -q -w 'net.ipv4.ip_local_port_range=1024 65000'
put /etc/sysctl.d/zz-kubestead.conf 644 '# Written by kubestead. Edits are overwritten.
net.bridge.bridge-nf-call-iptables = 1
net.bridge.bridge-nf-call-ip6tables = 1
net.ipv4.ip_forward = 1
net.ipv4.ip_local_port_range = 1024 65000
'
for key in "${unrestored[@]}"; do
  /usr/lib/systemd/systemd-sysctl --prefix "$key" || true
  grep -qsE "^ *$key *=" /etc/sysctl.conf {/etc,/run,/usr/lib}/sysctl.d/*.conf || echo "unrestored $key"
done
swap_units=$(systemctl list-units --type=swap --state=active --plain --no-legend | awk '{print $1}')
swap_services=$(systemctl list-unit-files --state=enabled,generated --no-legend dphys-swapfile.service zramswap.service zram-config.service armbian-zram-config.service | awk '{print $1}' || true)
for unit in $swap_units $swap_services; do
  systemctl mask "$unit" && echo "$unit" >>/var/lib/kubestead/masked-swap-units
done
put /etc/systemd/system/kubelet.service.d/kubestead-swap.conf 644 '# Written by kubestead. Edits are overwritten.
[Service]
ExecStartPre=-/bin/sh -c '\''[ "$$(wc -l </proc/swaps)" -le 1 ] || swapoff --all'\''
'
systemctl daemon-reload
[ "$(wc -l </proc/swaps)" -le 1 ] || swapoff --all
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
mkdir -p /etc/kubestead/kubelet.d

servers=/etc/resolv.conf
! systemctl is-active --quiet systemd-resolved || servers=/run/systemd/resolve/resolv.conf
ln -sfn "$servers" /etc/kubestead/resolv.conf
put /etc/kubestead/kubelet.d/resolv.conf 644 '# Written by kubestead. Edits are overwritten.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
resolvConf: /etc/kubestead/resolv.conf
'
put /etc/systemd/system/kubelet.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=kubelet
Wants=network-online.target containerd.service
After=network-online.target containerd.service
ConditionPathExists=/var/lib/kubelet/config.yaml
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --config-dir=/etc/kubestead/kubelet.d \
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=3

[Install]
WantedBy=multi-user.target
'
# The drop-in of upstream's package would start that package's kubelet.
if systemctl cat kubelet 2>/dev/null | grep -q /10-kubeadm.conf; then put /etc/systemd/system/kubelet.service.d/10-kubeadm.conf 644 ''; fi
rm -f /etc/kubestead/kubelet.d/settings.conf
rm -f /etc/systemd/system/kubelet.service.d/zz-kubestead.conf
changed=
[ ! -d /etc/NetworkManager/conf.d ] || put /etc/NetworkManager/conf.d/kubestead.conf 644 '# Written by kubestead. Edits are overwritten.
[device-kubestead]
match-device=interface-name:cni0;interface-name:flannel*;interface-name:cali*;interface-name:vxlan.calico;interface-name:vxlan-v6.calico;interface-name:tunl0;interface-name:cilium_*;interface-name:lxc*;interface-name:nodelocaldns;interface-name:kube-ipvs0
managed=0
'
if [ -n "$changed" ] && systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi
put /etc/kubestead/keepalived.conf 644 '# Written by kubestead. Edits are overwritten.
global_defs {
  enable_script_security
  script_user root
  vrrp_version 3
  vrrp_garp_interval 0.1
}

vrrp_script api_server {
  script "/usr/bin/curl --silent --fail --insecure --max-time 4 --output /dev/null https://127.0.0.1:6443/readyz"
  interval 5
  timeout 5
  rise 1
  fall 2
  weight -50
  init_fail
}

vrrp_instance kubernetes_api {
  state BACKUP
  interface eth0
  mcast_src_ip 192.168.1.11
  virtual_router_id 10
  priority 100
  advert_int 1
  virtual_ipaddress {
    192.168.1.10/32
  }
  track_script {
    api_server
  }
}
'
put /etc/systemd/system/kubestead-keepalived.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=Virtual IP of the Kubernetes API
Wants=network-online.target
After=network-online.target

[Service]
RuntimeDirectory=kubestead-keepalived
SyslogIdentifier=keepalived
ExecStart=/bin/sh -c '\''exec /usr/sbin/keepalived --dont-fork --vrrp --use-file=/etc/kubestead/keepalived.conf \
  --pid=/run/kubestead-keepalived/main.pid --vrrp_pid=/run/kubestead-keepalived/vrrp.pid'\''
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
'

if [ ! -e /etc/crictl.yaml ] || grep -qsxF '# Written by kubestead. Edits are overwritten.' /etc/crictl.yaml; then put /etc/crictl.yaml 644 '# Written by kubestead. Edits are overwritten.
runtime-endpoint: unix:///run/containerd/containerd.sock
'; fi
if [ ! -e /usr/local/bin/etcdctl ] || grep -qsxF '# Written by kubestead. Edits are overwritten.' /usr/local/bin/etcdctl; then put /usr/local/bin/etcdctl 755 '#!/bin/sh
# Written by kubestead. Edits are overwritten.
# Runs the etcdctl in the image of this node'\''s etcd, so that the two always match. Paths are the host'\''s.
[ "$(id -u)" = 0 ] || { echo "Run it with sudo." >&2; exit 1; }
pid=$(pgrep --exact --oldest etcd) || { echo "etcd does not run on this node." >&2; exit 1; }
pki=/etc/kubernetes/pki/etcd
exec "/proc/$pid/root/usr/local/bin/etcdctl" --cacert "$pki/ca.crt" \
  --cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" "$@"
'; fi
mkdir -p /root/.kube
[ -e /root/.kube/config ] || [ -L /root/.kube/config ] || ln -s /etc/kubernetes/admin.conf /root/.kube/config
for file in /etc/containerd/certs.d/*/hosts.toml; do
  [[ " "registry.k8s.io" " != *" $(basename "${file%/*}") "* ]] || continue
  if grep -qsxF '# Written by kubestead. Edits are overwritten.' "$file"; then rm "$file"; fi
done
put /etc/containerd/certs.d/registry.k8s.io/hosts.toml 600 '# Written by kubestead. Edits are overwritten.
server = "http://mirror.example:5000/v2"
capabilities = [ "pull", "resolve" ]
override_path = true

[host."http://mirror.example:5000/v2"]
capabilities = [ "pull", "resolve" ]
override_path = true
'
put /etc/systemd/system/containerd.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=containerd
After=network.target dbus.service

[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
RestartSec=5
TasksMax=infinity
LimitNOFILE=1048576
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
'
put /etc/systemd/system/containerd.service.d/kubestead.conf 644 '# Written by kubestead. Edits are overwritten.
[Service]
EnvironmentFile=/etc/kubestead/containerd.env
'
put /etc/kubestead/containerd.env 600 '# Written by kubestead. Edits are overwritten.
http_proxy="http://proxy.example:3128"
https_proxy="http://proxy.example:3128"
no_proxy="localhost,127.0.0.1,192.168.1.10,10.244.0.0/16,10.96.0.0/12,.svc,.cluster.local,.example"
'

put /etc/containerd/config.toml.next 600 '# Written by kubestead. Edits are overwritten.
version = 3

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "registry.k8s.io/pause:3.10.1"

[plugins."io.containerd.cri.v1.images".registry]
config_path = "/etc/containerd/certs.d"

[plugins."io.containerd.cri.v1.runtime".containerd]
default_runtime_name = "runc"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true

[plugins."io.containerd.cri.v1.runtime".cni]
bin_dirs = [ "/opt/cni/bin" ]
conf_dir = "/etc/cni/net.d"
'
effective=$(containerd --config /etc/containerd/config.toml.next config dump) || fail "containerd refuses kubernetes.containerd.config"
grep -q 'SystemdCgroup = ' <<<"$effective" || fail "containerd has not taken the systemd cgroup setting"
if [ -e /etc/containerd/config.toml ] && [ ! -e /etc/containerd/config.toml.before-kubestead ] && ! grep -qxF '# Written by kubestead. Edits are overwritten.' /etc/containerd/config.toml && ! cmp -s /etc/containerd/config.toml{,.next}; then cp -p /etc/containerd/config.toml /etc/containerd/config.toml.before-kubestead; fi

# Recorded only after a good restart, so that a run cut off before it still restarts.
wanted=$({ cat /etc/containerd/config.toml.next /etc/kubestead/containerd.env; echo 2.1.4 ''; } | sha256sum)
systemctl daemon-reload
systemctl enable --quiet containerd
if [ "$wanted" != "$(cat /var/lib/kubestead/containerd-applied 2>/dev/null)" ] || ! systemctl is-active --quiet containerd; then
  [ ! -e /etc/containerd/config.toml ] || cp -p /etc/containerd/config.toml /etc/containerd/config.toml.last
  mv /etc/containerd/config.toml.next /etc/containerd/config.toml
  if ! systemctl restart containerd || ! { ctr plugins list | awk '$1 ~ /grpc/ && $2 == "cri" && $NF == "ok" {found = 1} END {exit !found}'; }; then
    journalctl --unit containerd --lines 15 --no-pager >&2
    [ ! -e /etc/containerd/config.toml.last ] || { mv /etc/containerd/config.toml.last /etc/containerd/config.toml && systemctl restart containerd; }
    fail "containerd does not run with the new settings; its last config.toml is back in place"
  fi
  echo "$wanted" >/var/lib/kubestead/containerd-applied
fi
rm -f /etc/containerd/config.toml.next /etc/containerd/config.toml.last
put /var/lib/kubestead/prepared-with 600 89cc4ebaf31eb3cb
grep -qs '^v1 join' /var/lib/kubestead/membership || put /var/lib/kubestead/membership 644 'v1 prepared cp1 kubestead/prod/prod'
} </dev/null
