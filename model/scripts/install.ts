import type { HostSettings } from "../host-settings";
import { byFamily, packageFunctions } from "../os";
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

const PACKAGED_CONTAINERD = sh`
if ! command -v containerd >/dev/null; then
  [ "$family" = debian ] || fail "its system has no package of containerd. Set kubernetes.containerd.version to an upstream release"
  packages+=(containerd)
fi`;

/** None of these restarts anything of a running node. */
export const missingPackages = (settings: HostSettings): Script => sh`
${packageFunctions(settings.sources)}

packages=(${NODE_PACKAGES} ${settings.virtualIp && "keepalived"} ${settings.packages})
${byFamily(({ nodePackages }) => nodePackages)}
${settings.containerd.version === undefined && PACKAGED_CONTAINERD}
${settings.containerd.runcVersion === undefined && sh`command -v runc >/dev/null || packages+=(runc)`}
install_packages "\${packages[@]}"`;

/** Installs what is missing, and prints what the configuration depends on. */
export function installScript(settings: HostSettings, address: string): Script {
  const { version } = settings;
  return sh`
${HOST_LOCK}
# A first boot may still be installing packages. Whether that went well shows in the steps below.
if [ -e /run/cloud-init/status.json ]; then timeout 900 cloud-init status --wait >/dev/null || true; fi
${downloadTools(settings)}
${missingPackages(settings)}
# An unattended upgrade would restart the runtime on every node on the same morning.
hold_package containerd
hold_package runc
${programsOf(settings, "fetch")}
relabel /usr/local/bin /usr/local/sbin
hash -r

echo "containerd $(containerd --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p)"
echo "sandbox $(kubeadm config images list --kubernetes-version ${version} --image-repository ${settings.imageRepository} | grep /pause:)"
echo "device $(ip -o address show to ${address} | awk 'NR == 1 {print $2}')"`;
}
