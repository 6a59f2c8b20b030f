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
[ ! -e /etc/kubernetes/kubelet.conf ] || fail "it is a node already; another run has just joined it"
put /var/lib/kubestead/membership 644 'v1 joining cp1 kubestead/prod/prod'
trap 'rm -f /etc/kubestead/discovery.conf' EXIT


put /etc/kubestead/kubeadm.yaml 600 'it'\''s: config
'
rm -rf /etc/kubestead/patches
put /etc/kubestead/discovery.conf 600 x
put /etc/kubernetes/pki/ca.key 600 y
systemctl enable --quiet kubelet
[ ! -e /etc/kubestead/keepalived.conf ] || systemctl enable --quiet --now kubestead-keepalived.service
for file in /etc/cni/net.d/*.{conf,conflist,json}; do
  if [ -e "$file" ] && [ "${file##*/}" != 10-flannel.conflist ]; then ln -sfn 10-flannel.conflist /etc/cni/net.d/0-kubestead.conflist; fi
done
# It has read the other file already, and does not notice a new link.
[ ! -L /etc/cni/net.d/0-kubestead.conflist ] || systemctl restart containerd
ignored=()
# kubeadm would copy these into the control plane's pods.
unset http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY
# Into a file, so that it carries on if the connection is cut.
install -m 600 /dev/null /var/log/kubestead-kubeadm.log
rm -rf /run/kubestead-last-lines && install -d -m 700 /run/kubestead-last-lines && touch /run/kubestead-last-lines/.since
while sleep 1 && kill -0 $$; do
  for pod in $(find /var/log/pods -maxdepth 1 -regextype egrep -regex '.*/kube-system_(etcd|kube-(apiserver|controller-manager|scheduler))-.*' -newer /run/kubestead-last-lines/.since); do
    logs=($(ls -tr "$pod"/*/*.log))
    [ ${#logs[@]} -lt 2 ] || cut -d' ' -f4- "${logs[-2]}" | sed '/^goroutine [0-9]/,$d' | tail -n 6 | cut -c-400 >/run/kubestead-last-lines/"$(basename "${logs[0]%/*}")"
  done || true
done >/dev/null 2>&1 9>&- &
watcher=$!
if ! kubeadm join --config /etc/kubestead/kubeadm.yaml   "${ignored[@]}" >/var/log/kubestead-kubeadm.log 2>&1; then
  journalctl --unit kubelet --lines 6 --no-pager --quiet | cut -c-300 >&2
  tail -n 18 /var/log/kubestead-kubeadm.log >&2
  for file in /run/kubestead-last-lines/*; do [ ! -s "$file" ] || { echo "The last lines of ${file##*/}:" && cat "$file"; } >&2; done
  fail "The whole log is in "/var/log/kubestead-kubeadm.log" on the host."
fi
kill "$watcher" 2>/dev/null || true

if [ -e /etc/kubernetes/pki/ca-bridge.pem ]; then
  put /etc/kubernetes/pki/apiserver.crt 644 "$(sed /END/q /etc/kubernetes/pki/apiserver.crt && cat /etc/kubernetes/pki/ca-bridge.pem)"$'\n'
fi

put /var/lib/kubestead/membership 644 'v1 joined cp1 kubestead/prod/prod'
} </dev/null
