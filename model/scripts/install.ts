import type { HostSettings } from "../host-settings";
import { packageFunctions } from "./apt";
import { downloadTools, programsOf } from "./programs";
import { HOST_LOCK, type Script, sh } from "./shell";

export const NODE_PACKAGES = [
  "ca-certificates",
  "conntrack",
  "curl",
  "ethtool",
  "iproute2",
  "iptables",
  "iputils-ping",
  "kmod",
  "procps",
];

/** Installs what is missing, and prints what the configuration depends on. */
export function installScript(settings: HostSettings, address: string): Script {
  const { version, containerd, sources } = settings;
  return sh`
${HOST_LOCK}
# A first boot may still be installing packages. Whether that went well shows in the steps below.
if [ -e /run/cloud-init/status.json ]; then timeout 900 cloud-init status --wait >/dev/null || true; fi
${downloadTools(settings)}
${packageFunctions(sources)}

packages=(${NODE_PACKAGES} ${settings.virtualIp && "keepalived"} ${settings.packages})
# containerd refuses to start containers where AppArmor is on and its parser is missing.
if grep -qs Y /sys/module/apparmor/parameters/enabled; then packages+=(apparmor); fi
${containerd.version === undefined && sh`command -v containerd >/dev/null || packages+=(containerd)`}
${containerd.runcVersion === undefined && sh`command -v runc >/dev/null || packages+=(runc)`}
install_packages "\${packages[@]}"
# An unattended upgrade would restart the runtime on every node on the same morning.
hold_package containerd
hold_package runc
${programsOf(settings, "fetch")}
hash -r

echo "containerd $(containerd --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p)"
echo "sandbox $(kubeadm config images list --kubernetes-version ${version} --image-repository ${settings.imageRepository} | grep /pause:)"
echo "device $(ip -o -4 address show to ${address}/32 | awk 'NR == 1 {print $2}')"`;
}
