import { familyOf } from "../addresses";
import { fullPingSize } from "../mtu";
import { type Script, sh } from "./shell";

const OTHER_CONTAINERD_CONFIGS = [
  "/var/lib/rancher/k3s/agent/etc/containerd/config.toml",
  "/var/snap/microk8s/current/args/containerd.toml",
];

/** Defines `in_pod COMMAND...`, which runs the host's own tools in a pod's network. No probe image is needed. */
const enterPod = (podIp: string): Script => sh`
namespace=
for file in /run/netns/*; do
  if [ -n "$(nsenter --net="$file" ip -o address show to ${podIp} 2>/dev/null)" ]; then namespace=$file; fi
done
[ -n "$namespace" ] || fail "no network namespace has the probe pod's address"
in_pod() { nsenter --net="$namespace" "$@"; }`;

/** Prints whether a small packet, and a full-size one that may not be fragmented, were answered. */
const pings = (prefix: Script, to: string, mtu: number): Script => sh`
${prefix} ping -q -c 1 -w 2 ${to} >/dev/null && echo "small yes" || exit 0
${prefix} ping -q -c 1 -i 0.5 -w 5 -M "do" -s ${fullPingSize(mtu, familyOf(to))} ${to} >/dev/null && echo "full yes" || exit 0`;

export const hostPingScript = (to: string, mtu: number): Script => pings(sh`command`, to, mtu);

/** Prints the pod's MTU too. */
export const pingScript = (from: string, to: string, podMtu: number): Script => sh`
${enterPod(from)}
echo "mtu $(in_pod ip -o link show eth0 | grep -oP 'mtu \K\d+')"
${pings(sh`in_pod`, to, podMtu)}`;

/** Sends a DNS message from the pod, and prints the answer in base64. sed writes it as one packet, which uutils would split. */
export const dnsScript = (from: string, server: string, query: Buffer): Script => sh`
${enterPod(from)}
in_pod timeout 2 bash -c 'exec 3<>"/dev/udp/$0/53"; base64 -d <<<"$1" | sed -n p >&3; dd bs=4096 count=1 status=none <&3 | base64 -w0' \
  ${server} ${query.toString("base64")} || true`;

/** Prints the sandbox image. A node is Ready a moment before flannel runs, and kubelet waits long after a failed start. */
export const BEFORE_PROBE_SCRIPT = sh`
for _ in {1..100}; do [ -e /etc/cni/net.d/10-flannel.conflist ] && [ ! -e /run/flannel/subnet.env ] && sleep 0.1 || break; done
{ cat ${OTHER_CONTAINERD_CONFIGS}; containerd config dump; } 2>/dev/null | grep -oP '^\s*sandbox(_image)? = .\K[^"'"'"']+' | sed -n 1p || true`;

/** Prints the pod's own resolv.conf. */
export const podResolverScript = (podIp: string): Script => sh`
${enterPod(podIp)}
cat "/proc/$(ip netns pids "\${namespace##*/}" | tail -1)/root/etc/resolv.conf"`;
