// Scripts that work on a host of either family. A script is made before anything is known of its host.
import type { Sources } from "../config/sources";
import { HOST_LOCK, PUT, type Script, sh } from "../scripts/shell";
import { debian } from "./debian";
import type { OsFamily } from "./family";
import { rhel } from "./rhel";

/** Sets `family`, `arch`, `system`, such as `rocky-9`, and `platform`. The family is empty if it is neither. */
export const FIND_SYSTEM = sh`
read -r os_id os_release os_like <<<"$(. /etc/os-release && echo "\${ID:-linux} \${VERSION_ID:-rolling} \${ID_LIKE:-}")"
family=
if [[ " $os_id $os_like " != *" "@(rhel|fedora)" "* ]] && command -v apt-get >/dev/null; then
  family=debian system=$os_id-$os_release arch=$(dpkg --print-architecture)
else
  system=$os_id-\${os_release%%.*} arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $(readlink -f "$(command -v dnf)") = */dnf?(-3|4) && ! -e /run/ostree-booted ]]; then family=rhel; fi
fi
platform=$system/$arch`;

export const NO_PACKAGE_MANAGER = "has neither apt nor dnf 4, or its system is an image that they cannot change";

export const byFamily = (part: (family: OsFamily) => Script): Script => sh`
${FIND_SYSTEM}
if [ "$family" = debian ]; then
${part(debian)}
elif [ "$family" = rhel ]; then
${part(rhel)}
else
  fail ${`it ${NO_PACKAGE_MANAGER}`}
fi`;

/** See `OsFamily`. */
export const packageFunctions = (sources: Sources): Script => byFamily((family) => family.packageFunctions(sources));

export const offerMirrorScript = (sources: Sources): Script => sh`
${HOST_LOCK}
${PUT}
${byFamily((family) => sh`${[family.packageFunctions(sources), family.offerMirror(sources)]}`)}`;

export const WITHDRAW_MIRROR = byFamily(({ withdrawMirror }) => withdrawMirror);

export const RELEASE_PACKAGES = byFamily(({ withdrawMirror, release }) => sh`${[withdrawMirror, release]}`);

/** Prints the host's platform, and each package that is installed. */
export const INSTALLED_PACKAGES = sh`
${byFamily(({ listInstalled }) => sh`${listInstalled} | sed 's/^/package /'`)}
echo "platform $platform"`;
