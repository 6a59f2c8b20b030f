// Patching with dnf.
import { checkedFile } from "../bundle/checked-packages";
import { type Script, sh } from "../scripts/shell";
import { DNF_OPTIONS, FINISH_TRANSACTION, RUNTIME_PACKAGES, useRepositories } from "./dnf";
import type { PatchSource } from "./family";

const LOCKS = "/etc/dnf/plugins/versionlock.list";
const RUNTIME_LOCK = `^(${RUNTIME_PACKAGES.join("|")})-[0-9]`;

const NO_ADVISORIES =
  "securityOnly cannot work: none of its repositories says which packages are security fixes. Patch without securityOnly.";

const trustCa = (certificate: string): Script => sh`
{ cat /etc/pki/tls/certs/ca-bundle.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem 2>/dev/null || true; echo ${certificate}; } >"$work/ca.crt"
dnf_options+=(--setopt=sslcacert="$work/ca.crt")`;

const FROM_MIRROR = sh`
mirror=$(sed -n 's/^baseurl=//p' "$folder/kubestead.repo")
curl --silent --fail --max-time 60 --cacert "$work/ca.crt" --output "$work/checked" "$mirror"/${checkedFile("")}"$arch" || echo >"$work/checked"`;

/** In a copy of the plugins' settings, so that no unattended upgrade finds the runtime unlocked meanwhile. */
const IGNORE_OWN_LOCKS = sh`
locked=$(grep -sE ${RUNTIME_LOCK} ${LOCKS} | sed -E 's/-[0-9].*//') || true
if [ -n "$locked" ]; then
  cp -a /etc/dnf/plugins "$work/plugins"
  sed -i -E /${RUNTIME_LOCK}/d "$work/plugins/versionlock.list"
  sed -i -E "s|^(locklist *=).*|\1 $work/plugins/versionlock.list|" "$work/plugins/versionlock.conf"
  dnf_options+=(--setopt=pluginconfpath="$work/plugins")
fi`;

const RENEW_OWN_LOCKS = sh`
for name in $locked; do
  for verb in delete add; do dnf --disablerepo='*' versionlock $verb "$name" || result=$?; done
done`;

/** Only the verbose log has a line for each package that is not cut to the width of a terminal. */
const SIMULATE = sh`
simulate() {
  local word=$1 output
  output=$(upgrade --verbose --assumeno "\${@:2}" 2>&1) || [[ $output = *"Operation aborted"* ]] ||
    { upgrade --assumeno "\${@:2}" >&2; return 1; }
  awk -v word="$word" '
    $1 == "--->" { name = $3; sub(/\.[^.]*$/, "", name) }
    /^---> .* will be upgraded$/ { from[name] = "[" $4 "] " }
    /^---> .* will be (an upgrade|installed|obsoleting)$/ { to[name] = $4 }
    END { for (name in to) print word, name, from[name] "(" to[name] ")" }' <<<"$output" | sort
}`;

/** It exits with 1 for a due reboot and for a failure alike. */
const PRINT_DUE_REBOOT = sh`
answer=$(dnf --disablerepo='*' needs-restarting --reboothint 2>&1) || {
  [[ $answer = *"Reboot is required"* ]] || fail "dnf cannot tell whether a reboot is due. Install dnf-plugins-core. It said: $answer"
  echo "marker yes"
}`;

export function patchFunctions(source: PatchSource, changesNothing: boolean): Script {
  const { hold, securityOnly, ownsRuntime, bundleId } = source;
  const { rpm = [], caCertificate } = source.sources;
  return sh`
${DNF_OPTIONS}
${rpm.length > 0 && [sh`folder=$work/repos`, useRepositories(rpm)]}
${caCertificate !== undefined && trustCa(caCertificate)}
${bundleId !== undefined && FROM_MIRROR}
cache=/var/cache/dnf
${changesNothing && sh`[ ! -d "$cache" ] || cp -a "$cache" "$work/cache"; cache=$work/cache`}
dnf_options+=(--setopt=cachedir="$cache" --setopt='*.skip_if_unavailable=False' --setopt=keepcache=False)
${ownsRuntime && IGNORE_OWN_LOCKS}
# --nobest leaves out what a held package keeps back, which would otherwise be an error.
upgrade() { dnf "\${dnf_options[@]}" upgrade --nobest ${hold.map((name) => `--exclude=${name}`)} ${securityOnly && "--security"} "$@"; }
${SIMULATE}
${FINISH_TRANSACTION}
refresh_lists() {
  dnf "\${dnf_options[@]}" --quiet --refresh makecache >&2 || return
  ${securityOnly && sh`compgen -G "$cache/*/repodata/*updateinfo*" >/dev/null || fail ${NO_ADVISORIES}`}
}
list_updates() {
  if is_interrupted; then echo "interrupted yes"; else simulate Inst; fi
  ${PRINT_DUE_REBOOT}
}
list_fixes() { is_interrupted || simulate Fix --security; }
download_updates() { upgrade --downloadonly; }
install_updates() {
  local result=0
  finish_transaction || true
  upgrade || result=$?
  ${ownsRuntime && RENEW_OWN_LOCKS}
  return $result
}`;
}
