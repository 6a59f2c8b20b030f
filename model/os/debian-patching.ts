// Patching with apt.
import { SECURITY_SUITE } from "../bundle/apt-repository";
import { checkedFile } from "../bundle/checked-packages";
import type { Sources } from "../config/sources";
import { STATE_FOLDER } from "../host-paths";
import { type Script, sh } from "../scripts/shell";
import { APT_OPTIONS, aptLine, UPDATE_LISTS } from "./apt";
import type { PatchSource } from "./family";

// An installed version has priority 100, so below that a repository supplies only what is missing.
export const SECURITY_PINS = Object.entries({ "a=*security*": 500, "a=now": 100, "*": 50 })
  .map(([release, priority]) => `\nPackage: *\nPin: release ${release}\nPin-Priority: ${priority}\n`)
  .join("");

function repositories({ apt, caCertificate }: Sources): Script {
  const lines = apt.map((repository, index) => aptLine(repository, `{work}/${index}.asc`)).join("\n");
  return sh`
${apt.map(({ key }, index) => key !== undefined && sh`echo ${key} >"$work"/${index}.asc`)}
(umask 077 && echo ${lines} | sed "s|{work}|$work|; s|{codename}|$(. /etc/os-release && echo "$VERSION_CODENAME")|g" >"$work/sources.list")
apt_options+=(-o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-)
lists=${`${STATE_FOLDER}/apt-lists`}
${
  caCertificate !== undefined &&
  sh`{ cat /etc/ssl/certs/ca-certificates.crt 2>/dev/null || true; echo ${caCertificate}; } >"$work/ca.crt"
apt_options+=(-o Acquire::https::CaInfo="$work/ca.crt")`
}`;
}

const NO_ORIGINS =
  "securityOnly cannot work: the mirror does not answer, or its bundle is too old to say which packages are security fixes. " +
  "Make a new bundle, or patch without securityOnly.";

/** A bundle that has the list of what was looked up for it also has the security fixes in a suite of their own. */
const fromMirror = (securityOnly: boolean): Script => sh`
mirror=$(awk '{print $3}' "$work/sources.list")
helper=(/usr/lib/apt/apt-helper -o Acquire::https::CaInfo="$work/ca.crt" -o APT::Sandbox::User=root)
if "\${helper[@]}" download-file "$mirror"/${checkedFile("")}"$arch" "$work/checked" &>/dev/null; then
  echo "deb [trusted=yes] $mirror" ${SECURITY_SUITE} >>"$work/sources.list"
else
  ${securityOnly ? sh`fail ${NO_ORIGINS}` : sh`echo >"$work/checked"`}
fi`;

/** Defines `upgrade OPTION...`, which removes nothing and moves no held package. */
function setUp({ sources, hold, securityOnly, ownsRuntime, bundleId }: PatchSource, changesNothing: boolean): Script {
  return sh`
${APT_OPTIONS}
lists=/var/lib/apt/lists
${sources.apt.length > 0 && repositories(sources)}
${bundleId !== undefined && fromMirror(securityOnly)}
${
  changesNothing &&
  sh`[ ! -d "$lists" ] || cp -a "$lists" "$work/lists"
lists=$work/lists
apt_options+=(-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)`
}
mkdir -p "$lists/partial"
held=$(apt-mark showhold ${ownsRuntime && sh`| sed -E '/^(containerd|runc)$/d'`})
{
  dpkg-query -W -f 'Package: \${Package}\nPin: version \${Version}\nPin-Priority: 1001\n\n' ${hold} $held 2>/dev/null |
    awk -v RS= -v ORS='\n\n' '!/version \n/' || true
  cat /etc/apt/preferences 2>/dev/null || true
  ${securityOnly && sh`echo ${SECURITY_PINS}`}
} >"$work/preferences"
apt_options+=(-o Dir::State::Lists="$lists" -o Dir::Etc::Preferences="$work/preferences" -o APT::Update::Error-Mode=any)
upgrade() { apt-get "\${apt_options[@]}" --ignore-hold --allow-change-held-packages --with-new-pkgs "$@" upgrade; }`;
}

export const patchFunctions = (source: PatchSource, changesNothing: boolean): Script => sh`
${setUp(source, changesNothing)}
${UPDATE_LISTS}
refresh_lists() { update_lists; }
list_updates() {
  [ -z "$(dpkg --audit)" ] || { echo "interrupted yes" && interrupted=yes; }
  upgrade --simulate || [ -n "\${interrupted:-}" ]
  [ ! -e /run/reboot-required ] || echo "marker yes"
  echo "running $(uname -r)"
  for file in /boot/vmlinuz-*; do [ ! -e "$file" ] || echo "kernel \${file#/boot/vmlinuz-}"; done
}
# An ordinary update may supersede a fix, so the two are asked for apart.
list_fixes() {
  echo ${SECURITY_PINS} >>"$work/preferences"
  upgrade --simulate | sed -n 's/^Inst /Fix /p' || [ -n "\${interrupted:-}" ]
}
download_updates() { upgrade --download-only; }
install_updates() {
  local result=0
  # What dpkg cannot finish, a newer package may.
  dpkg --configure -a --force-confdef --force-confold || true
  upgrade || result=$?
  ${source.ownsRuntime && sh`for name in containerd runc; do ! dpkg -s "$name" &>/dev/null || apt-mark hold "$name"; done`}
  return $result
}`;
