#!/bin/sh -e
# A node's first process: makes a container look enough like a machine, then becomes systemd.

# net/ belongs to the node's own network namespace, which nspawn cannot tell.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# The rest of /proc/sys stays read-only. Plain files stand in for the global keys that kubelet
# and the dev stack set, so that nothing on a node changes this machine's.
mkdir -p /run/lab
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000 fs/inotify/max_user_watches=8192; do
  key=${setting%=*}
  echo "${setting#*=}" >"/run/lab/${key##*/}"
  mount --bind "/run/lab/${key##*/}" "/proc/sys/$key"
done

# This machine's swap is not the node's.
echo 'Filename Type Size Used Priority' >/run/lab/swaps
[ ! -e /proc/swaps ] || mount --bind /run/lab/swaps /proc/swaps

# The node's own cgroup v1 subtrees come read-only.
awk '$3 == "cgroup" {print $2}' /proc/mounts | while read -r mount; do mount -o remount,bind,rw "$mount"; done

ln -sf /dev/console /dev/kmsg # kubelet insists on opening it
mount --make-rshared /
exec /lib/systemd/systemd SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1
