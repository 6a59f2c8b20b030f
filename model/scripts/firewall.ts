// Keeps kubestead's rules in a host's firewalld or ufw. Nothing is reloaded, and a rule that the host had is never removed.
import { familyOf } from "../addresses";
import { type Opening, OPERATOR } from "../firewall";
import { RUN_LOCK, type Script, sh } from "./shell";

/** Has a list of the rules that kubestead added, for each purpose. It outlives a node's own state. */
const RECORDS = "/var/lib/kubestead-firewall";

export type Purpose = "node" | "mirror";

/**
 * Each tool has three functions. `wanted` turns lines of `FROM TRAFFIC PORT` into rules, `held [saved]` lists the rules in
 * force or those for the next boot, and `change add|remove` takes rules.
 */
const FIREWALLD = sh`
firewalld_zones() {
  { firewall-cmd --get-default-zone && firewall-cmd --get-active-zones; } |
    awk '/^[^ ]/ && $1 !~ /^(trusted|docker|libvirt.*|nm-shared)$/ {print $1}' | sort -u
}
firewalld_wanted() {
  local from traffic port zone zones what family
  zones=$(firewalld_zones)
  while read -r from traffic port; do
    case $traffic in
      pods)
        # A source can be in one zone only, and the host's owner may have chosen it.
        zone=$(firewall-cmd --get-zone-of-source "$from" 2>/dev/null) || zone=trusted
        [ "$zone" != trusted ] || echo "trusted source $from"
        continue ;;
      all) what= ;;
      vrrp) what='protocol value="112" ' ;;
      *) what="port port=\"$port\" protocol=\"$traffic\" " ;;
    esac
    [[ $from = *:* ]] && family=ipv6 || family=ipv4
    for zone in $zones; do echo "$zone rich-rule rule family=\"$family\" source address=\"$from\" \${what}accept"; done
  done
}
firewalld_held() {
  local zone
  for zone in $(firewalld_zones); do
    firewall-cmd \${1:+--permanent} --zone "$zone" --list-rich-rules | sed "s/^/$zone rich-rule /"
  done
  firewall-cmd \${1:+--permanent} --zone trusted --list-sources | tr ' ' '\n' | sed 's/^/trusted source /'
}
firewalld_change() {
  local rules zone kind options
  rules=$(cat)
  cut -d' ' -f1,2 <<<"$rules" | sort -u | while read -r zone kind; do
    mapfile -t options < <(sed -n "s/^$zone $kind /--$1-$kind=/p" <<<"$rules")
    firewall-cmd --quiet --permanent --zone "$zone" "\${options[@]}"
    firewall-cmd --quiet --zone "$zone" "\${options[@]}"
  done
}`;

/** Before 0.36.2 it has no name for VRRP, so that goes by its multicast address. */
const UFW = sh`
ufw_wanted() {
  local from traffic port
  while read -r from traffic port; do
    case $traffic in
      pods) printf '%s\n' "allow from $from" "route allow from $from" ;;
      all) echo "allow from $from" ;;
      vrrp) if [[ $from = *:* ]]; then echo "allow from $from to ff02::12"; else echo "allow from $from to 224.0.0.18"; fi ;;
      *) if [[ $from = */0 ]]; then echo "allow $port/$traffic"; else echo "allow from $from to any port $port proto $traffic"; fi ;;
    esac
  done
}
ufw_held() { ufw show added | sed -n "s/ comment '.*//; s/^ufw //p"; }
ufw_change() {
  local rule
  while read -r rule; do
    if [ "$1" = add ]; then ufw $rule comment kubestead; else ufw \${rule/allow/delete allow}; fi </dev/null >/dev/null
  done
}`;

/** sudo has dropped the variable, which the processes before it still have. */
const FIND_OPERATOR = sh`
find_operator() {
  local process=$$
  cat ${RECORDS}/operator 2>/dev/null && return
  while [ "$process" -gt 1 ]; do
    tr '\0' '\n' <"/proc/$process/environ" | grep -oP '^SSH_CONNECTION=\K[\da-f.:]+(?=[ %])' && return
    process=$(awk '$1 == "PPid:" {print $2}' "/proc/$process/status")
  done
}`;

/** A single address is written without its prefix, as both tools list it. */
function lineOf({ from, traffic }: Opening): string {
  const source = from.replace(familyOf(from) === "IPv4" ? /\/32$/ : /\/128$/, "");
  return `${source} ${traffic.split("/").reverse().join(" ")}`;
}

/** Prints `firewall TOOL` for each that is on, and then runs `action` with `record`, `wanted` and `missing`. */
const forEachFirewall = (purpose: Purpose, openings: Opening[], before: Script, action: Script): Script => sh`
firewalls=()
if systemctl is-active --quiet firewalld; then firewalls+=(firewalld); fi
if command -v ufw >/dev/null && [[ $(ufw status) = "Status: active"* ]]; then firewalls+=(ufw); fi
[ \${#firewalls[@]} -gt 0 ] || exit 0
${FIREWALLD}
${UFW}
${FIND_OPERATOR}
without() { grep -vxF -e "$2" -e '' <<<"$1" || true; }
openings=${openings.map(lineOf).join("\n")}
operator=
${openings.some(({ from }) => from === OPERATOR) && sh`operator=$(find_operator) || true`}
${before}
for tool in "\${firewalls[@]}"; do
  echo "firewall $tool"
  record=${RECORDS}/${purpose}-$tool
  wanted=$(sed "s/^"${OPERATOR}" /$operator /" <<<"$openings" | sed '/^[0-9a-f:]/!d' | "$tool"_wanted | sort -u)
  unsaved=$(without "$wanted" "$("$tool"_held saved)")
  missing=$(without "$unsaved"$'\n'"$(without "$wanted" "$("$tool"_held)")" '' | sort -u)
${action}
done`;

const RECONCILE = sh`
  ours=$(cat "$record" 2>/dev/null || true)
  # Noted first, so that a run which is cut off loses track of none.
  [ -z "$unsaved" ] || echo "$unsaved" >>"$record"
  [ -z "$missing" ] || "$tool"_change add <<<"$missing"
  stale=$(without "$ours" "$wanted")
  [ -z "$stale" ] || "$tool"_change remove <<<"$stale"
  without "$ours"$'\n'"$unsaved" "$stale" | sort -u >"$record.new"
  mv "$record.new" "$record"`;

/** Leaves the host with exactly these openings for this purpose, besides its own. */
export function firewallScript(purpose: Purpose, openings: Opening[]): Script {
  const begin = sh`
${RUN_LOCK}
mkdir -p ${RECORDS}
${purpose === "node" && sh`if [ -n "$operator" ]; then echo "$operator" >${RECORDS}/operator; else rm -f ${RECORDS}/operator; fi`}`;
  return sh`
${forEachFirewall(purpose, openings, begin, RECONCILE)}
find ${RECORDS} -empty -delete`;
}

/** Changes nothing, and prints `lacks TOOL` too where an opening is missing. */
export const firewallCheckScript = (openings: Opening[]): Script =>
  forEachFirewall("node", openings, sh``, sh`[ -z "$missing" ] || echo "lacks $tool"`);

/** A node of an adopted cluster goes on running when its stack is destroyed, and so keeps its ports. */
export const CLOSE_UNLESS_NODE = sh`
! systemctl is-active --quiet kubelet k3s k3s-agent snap.microk8s.daemon-kubelite || exit 0
${firewallScript("node", [])}`;
