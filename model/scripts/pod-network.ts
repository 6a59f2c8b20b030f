// What the pod networks and kube-proxy put on a host.
import type { Cni } from "../mtu";
import { IN_IMAGE } from "./cri";
import { type Script, sh } from "./shell";

const FOLDER = "/etc/cni/net.d";
const CONFIG_FILES = { flannel: "10-flannel.conflist", calico: "10-calico.conflist", cilium: "05-cilium.conflist" };
/** It sorts before any name that starts with two digits or a letter. */
const FIRST = `${FOLDER}/0-kubestead.conflist`;

/**
 * containerd uses whichever file comes first. Where another program has left one, a link to the pod network's own goes
 * before it. Until that file is there, the link keeps the node from being Ready on the wrong network.
 */
export const preferOwnConfig = (cni: Cni): Script | false =>
  cni !== "none" &&
  sh`
for file in ${FOLDER}/*.{conf,conflist,json}; do
  if [ -e "$file" ] && [ "\${file##*/}" != ${CONFIG_FILES[cni]} ]; then ln -sfn ${CONFIG_FILES[cni]} ${FIRST}; fi
done
# It has read the other file already, and does not notice a new link.
[ ! -L ${FIRST} ] || systemctl restart containerd`;

const DEVICES = String.raw`^(cni0|flannel(-v6)?\.1|kube-ipvs0|vxlan(-v6)?\.calico|cilium_(host|net|vxlan|geneve)|lxc_health|cali[0-9a-f]{11}|lxc[0-9a-f]{12})$`;
/** Calico marks its routes with this number. */
const CALICO_ROUTES = 80;

/** kube-proxy brings its own `nft`, which serves where the host has none. */
const DELETE_NFTABLES = sh`
${IN_IMAGE}
proxy_image=$(ctr --namespace k8s.io images list --quiet | grep /kube-proxy: | tail -1 || true)
for table in "ip kube-proxy" "ip6 kube-proxy" "ip calico" "ip6 calico"; do
  if command -v nft >/dev/null; then nft "delete table $table" 2>/dev/null || true
  elif [ -n "$proxy_image" ]; then in_image "$proxy_image" nft "delete table $table" 2>/dev/null || true; fi
done`;

/** After the node's containers have gone. The files of other programs stay. */
export const REMOVE_POD_NETWORK = sh`
rm -f ${[FIRST, ...[...Object.values(CONFIG_FILES), "calico-kubeconfig"].map((name) => `${FOLDER}/${name}`)]}
# Cilium sets the files of others aside.
for file in ${FOLDER}/*.cilium_bak; do
  if [ -L "$file" ] && [ "$file" = ${FIRST}.cilium_bak ]; then rm "$file"; elif [ -e "$file" ]; then mv -n "$file" "\${file%.*}"; fi
done
for device in $(ls /sys/class/net | grep -E ${DEVICES}); do ip link delete "$device" 2>/dev/null || true; done
for family in -4 -6; do ip "$family" route flush protocol ${CALICO_ROUTES} 2>/dev/null || true; done
for table in 2004 2005; do while ip rule delete lookup "$table" 2>/dev/null; do :; done; done
for tool in iptables ip6tables; do
  rules=$("$tool-save" 2>/dev/null) || continue
  grep -vE '(KUBE|FLANNEL|CNI|cali)-|cali:|CILIUM_|cilium' <<<"$rules" | "$tool-restore" || true
done
${DELETE_NFTABLES}
if command -v ipset >/dev/null; then ipset list -name | grep -E '^(cali[46]0|cilium_)' | xargs -r -n 1 ipset destroy || true; fi
umount /run/cilium/cgroupv2 /run/calico/cgroup 2>/dev/null || true
# A BPF program goes with its last pin.
rm -rf --one-file-system /sys/fs/bpf/{cilium,calico} /sys/fs/bpf/tc/globals/{cilium_,cali_}* \
  /var/lib/{cni,calico} /run/{flannel,calico,cilium} /etc/sysctl.d/99-zzz-override_cilium.conf || true`;
