#!/bin/bash
# run.sh FOLDER [SSH_ADDRESS]: a private libvirtd whose fixed folders lie under FOLDER, and an sshd beside it if asked.
# Start it in a lab's network namespace, and in mount and process namespaces of its own: when it ends, so do its guests.
set -euo pipefail
folder=$1 ssh_address=${2:-}

# A /sys that shows this network, and no cgroups for libvirt to change.
umount --lazy /sys
mount -t sysfs sysfs /sys
# Emulation only. With /dev/null as the mask, libvirt would probe QEMU again at every call.
install -m 0 /dev/null "$folder/no-kvm"
[ ! -e /dev/kvm ] || mount --bind "$folder/no-kvm" /dev/kvm
mount --bind /dev/null /etc/resolv.conf
mount -t tmpfs tmpfs /run
for place in etc:/etc/libvirt run:/run/libvirt lib:/var/lib/libvirt log:/var/log/libvirt cache:/var/cache/libvirt; do
  mkdir -p "$folder/${place%:*}" "${place#*:}"
  mount --bind "$folder/${place%:*}" "${place#*:}"
done
mkdir -p /var/lib/libvirt/{images,qemu/nvram} /var/log/libvirt/qemu /run/sshd # as the packages have them
mount -t tmpfs -o size=16M tmpfs /mnt # a disk that is too small for any image
printf '%s\n' 'auth_unix_rw = "none"' 'unix_sock_rw_perms = "0700"' 'unix_sock_ro_perms = "0700"' >/etc/libvirt/libvirtd.conf
printf '%s\n' 'namespaces = []' 'security_driver = "none"' >/etc/libvirt/qemu.conf

[ -z "$ssh_address" ] || /usr/sbin/sshd -D -e -f /dev/null -h "$folder/host_key" -o "ListenAddress=$ssh_address" \
  -o "AuthorizedKeysFile=$folder/authorized_keys" -o StrictModes=no -o PasswordAuthentication=no -o UsePAM=yes &
virtlogd &
libvirtd &
wait
