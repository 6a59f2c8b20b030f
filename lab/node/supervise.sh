#!/bin/bash
# supervise.sh ID DISK ROOTFS NUMBER MTU CLUSTER_NETS [MANAGEMENT_NET]
# A network is the start of its addresses, such as 10.77.0 or fd77::. CLUSTER_NETS may have two.
# Runs one node until it powers off, and boots it again when it asks to reboot. SIGTERM pulls the plug.
# Start it inside the lab's network namespace and a mount namespace of its own.
set -euo pipefail
id=$1 disk=$2 rootfs=$3 number=$4 mtu=$5 cluster_nets=$6 management_net=${7:-}

mkdir -p "$disk"/{work,root,containerd,kubelet}
mount -t overlay overlay -o "lowerdir=$rootfs,upperdir=$disk/upper,workdir=$disk/work" "$disk/root"
mount -t tmpfs tmpfs /run # keeps nspawn's files and the node's namespace out of this machine's /run

# A cgroup for each node, so that the kubelets do not meet.
cgroups=()
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  unified=1
  # At the top, because in v2 the caller's cgroup holds processes and so cannot pass controllers on.
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do
    echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control || true
  done
  cgroups=("/sys/fs/cgroup/$id")
else
  unified=0
  while IFS=: read -r _ controller parent; do
    controller=${controller#name=}
    hierarchy=/sys/fs/cgroup/${controller:-unified}
    [ ! -d "$hierarchy" ] || cgroups+=("$hierarchy${parent%/}/$id")
  done </proc/self/cgroup
fi

enter_cgroups() {
  for cgroup in "${cgroups[@]}"; do
    mkdir -p "$cgroup"
    if [[ $cgroup == /sys/fs/cgroup/cpuset/* ]]; then
      for file in cpus mems; do cat "$cgroup/../cpuset.$file" >"$cgroup/cpuset.$file"; done
    fi
    echo $BASHPID >"$cgroup/cgroup.procs"
  done
}

# plug INTERFACE BRIDGE NETS MTU. The last one plugged gets the default route.
plug() {
  ip link add "$1-$number" mtu "$4" master "$2" up type veth \
    peer name "$1" mtu "$4" netns node address "$(printf '02:00:00:77:%02x:%02x' $((${1#eth} + 1)) "$number")"
  for net in $3; do
    echo "link set $1 up"
    if [[ $net = *: ]]; then
      printf '%s\n' "address add $net$number/64 dev $1 nodad" "route replace ::/0 via ${net}1"
    else
      printf '%s\n' "address add $net.$number/24 dev $1" "route replace default via $net.1"
    fi
  done | nsenter --net=/run/netns/node ip -batch -
}

# A reboot forgets cgroups; left in place, the dead pods' ones stall kubelet for a minute.
forget_boot() {
  for cgroup in "${cgroups[@]}"; do find "$cgroup" -depth -type d -delete 2>/dev/null || true; done
  for link in eth0 eth1; do ip link delete "$link-$number" 2>/dev/null || true; done
  ip netns delete node 2>/dev/null || true
}

pull_plug() {
  # Killing a container's first process ends all of its processes at once.
  pkill -KILL -P "$nspawn" || kill "$nspawn"
  wait "$nspawn" || true
  exit 0
}

trap forget_boot EXIT
status=133 # nspawn's word for "reboot me"
while [ $status = 133 ]; do
  forget_boot
  ip netns add node
  plug eth0 cluster "$cluster_nets" "$mtu"
  [ -z "$management_net" ] || plug eth1 management "$management_net" 1500
  (
    enter_cgroups
    # Entered here and not by nspawn, which would give the node the /sys of the outer namespace.
    SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=$unified exec nsenter --net=/run/netns/node \
      systemd-nspawn --directory="$disk/root" --machine="$id" \
      --register=no --keep-unit --console=read-only \
      --resolv-conf=off --timezone=off --link-journal=no \
      --capability=CAP_NET_ADMIN,CAP_IPC_LOCK,CAP_BPF,CAP_PERFMON --system-call-filter='@keyring bpf' \
      --bind="$disk/containerd:/var/lib/containerd" --bind="$disk/kubelet:/var/lib/kubelet" /lab-init
  ) &
  nspawn=$!
  trap pull_plug TERM
  status=0
  wait "$nspawn" || status=$?
done
