import type { Sources } from "../config/sources";
import { STATE_FOLDER } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { packageFunctions } from "./apt";
import { DOWNLOAD, exportProxy } from "./download";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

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

const DOWNLOADS = `${STATE_FOLDER}/downloads`;

export const programPath = (name: string, version: string): string => `${DOWNLOADS}/${name}-${version}/${name}`;

/**
 * `fetch NAME VERSION URL CHECKSUM_SUFFIX COMMAND...` runs COMMAND on the verified file, unless that is done already.
 * `stage` only gets the file, for a later `fetch`.
 */
const FETCH = sh`
${DOWNLOAD}
is_current() { [[ $(cat ${STATE_FOLDER}/"installed-$1" 2>/dev/null) == "$2 \${pinned[$1-$arch]:-}"* ]]; }
stage() {
  local url=$3 suffix=$4 file=$downloads/$1-$2/$1 wanted=\${pinned[$1-$arch]:-} actual
  if is_current "$1" "$2" || [ -e "$file" ]; then return; fi
  mkdir -p "\${file%/*}"
  if [ -z "$wanted" ]; then
    download "$url$suffix" "$file.sum"
    wanted=$(head -c 64 "$file.sum")
  fi
  download "$url" "$file.part"
  actual=$(sha256sum <"$file.part" | cut -c-64)
  [ "$actual" = "\${wanted,,}" ] || fail "$url has the SHA-256 checksum $actual, but should have $wanted"
  mv "$file.part" "$file"
}
fetch() {
  local file=$downloads/$1-$2/$1
  if is_current "$1" "$2"; then return; fi
  stage "$@"
  "\${@:5}" "$file"
  echo "$2 $(sha256sum <"$file" | cut -c-64)" >${STATE_FOLDER}/"installed-$1"
  rm -r "\${file%/*}"
}
place_program() { install -m 755 "$1" "/usr/local/bin/\${1##*/}"; }
unpack_into() { mkdir -p "$1" && tar -C "$1" --no-same-owner --no-overwrite-dir -xzf "$2"; }`;

const base = (url: string): string => url.replace(/\/+$/, "");

function containerd({ containerd: { version }, sources }: HostSettings): Script {
  if (version === undefined) {
    return sh`command -v containerd >/dev/null || packages+=(containerd)
install_packages "\${packages[@]}"`;
  }
  const prefix = `${base(sources.containerd)}/v${version}/containerd-${version}-linux-`;
  return sh`command -v runc >/dev/null || packages+=(runc)
install_packages "\${packages[@]}"
fetch containerd ${version} ${prefix}"$arch".tar.gz .sha256sum unpack_into /usr/local`;
}

/** Defines `put`, `stage` and `fetch`. */
export const downloadTools = ({ sources, internal }: HostSettings): Script => sh`
${exportProxy(sources, internal)}
arch=$(dpkg --print-architecture)
downloads=${DOWNLOADS}
mkdir -p "$downloads"
declare -A pinned=()
${Object.entries(sources.checksums).map(([name, digest]) => sh`pinned[${name}]=${digest.toLowerCase()}`)}
${PUT}
${FETCH}`;

export const programsOf = ({ version, sources }: HostSettings, verb: "stage" | "fetch"): Script => sh`
for program in kubeadm kubelet kubectl; do
  ${verb} "$program" ${version} ${`${base(sources.kubernetes)}/v${version}`}"/bin/linux/$arch/$program" .sha256 place_program
done`;

/** Installs what is missing, and prints what the configuration depends on. */
export function installScript(settings: HostSettings, address: string): Script {
  const { version, cniPluginsVersion: cni, sources } = settings;
  return sh`
${HOST_LOCK}
# A first boot may still be installing packages. Whether that went well shows in the steps below.
if [ -e /run/cloud-init/status.json ]; then timeout 900 cloud-init status --wait >/dev/null || true; fi
${downloadTools(settings)}
${packageFunctions(sources)}

packages=(${NODE_PACKAGES} ${settings.virtualIp && "keepalived"})
# containerd refuses to start containers where AppArmor is on and its parser is missing.
if grep -qs Y /sys/module/apparmor/parameters/enabled; then packages+=(apparmor); fi
${containerd(settings)}
# An unattended upgrade would restart the runtime on every node on the same morning.
hold_package containerd
hold_package runc
${programsOf(settings, "fetch")}
fetch cni-plugins ${cni} ${`${base(sources.cniPlugins)}/v${cni}`}"/cni-plugins-linux-$arch-v"${cni}.tgz .sha256 unpack_into /opt/cni/bin

echo "containerd $(containerd --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p)"
echo "sandbox $(kubeadm config images list --kubernetes-version ${version} --image-repository ${settings.imageRepository} | grep /pause:)"
echo "device $(ip -o -4 address show to ${address}/32 | awk 'NR == 1 {print $2}')"`;
}

export const extraPackagesScript = (packages: string[], sources: Sources): Script => sh`
${HOST_LOCK}
${PUT}
${exportProxy(sources, [])}
${packageFunctions(sources)}
install_packages ${packages}
${packages.includes("open-iscsi") && sh`systemctl enable --quiet --now iscsid`}`;
