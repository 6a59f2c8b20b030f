// Moves clients and etcd's leadership away from a control plane that is about to go down.
import { HOST_PATHS, KEEPALIVED_UNIT } from "../host-paths";
import { FIND_ETCD } from "./etcd";
import { RUN_LOCK, type Script, sh } from "./shell";

/** keepalived reads its file again and keeps its state. */
const setPriority = (priority: number): Script => sh`
sed -i -E ${`s/^( *priority) [0-9]+/\\1 ${priority}/`} ${HOST_PATHS.keepalivedConfig}
systemctl kill --kill-who=main --signal=HUP ${KEEPALIVED_UNIT}`;

/** Sets `address`, and defines `has_address`. */
const FIND_VIRTUAL_IP = sh`
address=$(grep -oP '[\da-f.:]+(?=/(32|128)$)' ${HOST_PATHS.keepalivedConfig})
has_address() { [ -n "$(ip -o address show to "$address")" ]; }`;

/**
 * An idle client, such as kube-proxy, would watch its dead connection for 30 s, and miss the next node's drain.
 * The kernel sends a reset only from an address that it has, so this borrows it, with a lifetime in case of a kill.
 */
const RESET_CLIENTS = sh`
ip address add "$address" dev lo valid_lft 2 preferred_lft 0
ss --kill --tcp src "[$address]" >/dev/null || true
ip address flush dev lo to "$address"`;

/**
 * Below a peer whose API is ready, and above one whose API is not. The address moves while both still serve it.
 * Prints `moved yes` if it did.
 */
const YIELD_VIRTUAL_IP = sh`
if systemctl is-active --quiet ${KEEPALIVED_UNIT}; then
${FIND_VIRTUAL_IP}
  had_address=$(! has_address || echo yes)
${setPriority(75)}
  for _ in {1..80}; do has_address && sleep 0.1 || break; done
  if [ -n "$had_address" ] && ! has_address; then
${RESET_CLIENTS}
    echo "moved yes"
  fi
fi`;

/** The host that has taken the address ignores those resets, since they seem to come from itself. */
export const RESET_OWN_CLIENTS_SCRIPT = sh`
systemctl is-active --quiet ${KEEPALIVED_UNIT} || exit 0
${FIND_VIRTUAL_IP}
! has_address || ss --kill --tcp dst "[$address]" and not src "[$address]" >/dev/null`;

export const yieldLeadership = (peers: string[]): Script => sh`
${FIND_ETCD}
status=$(etcd_curl --max-time 5 --data '{}' "$own_etcd/v3/maintenance/status")
if [ "$(grep -oP '"member_id": ?"\K\d+' <<<"$status")" = "$(grep -oP '"leader": ?"\K\d+' <<<"$status")" ]; then
  for id in ${peers}; do
    ! etcd_curl --max-time 10 --data "{\"targetID\":\"$id\"}" "$own_etcd/v3/maintenance/transfer-leadership" >/dev/null || break
  done
fi`;

/** `peers` are the ids of etcd's other healthy members. A host whose etcd is elsewhere or down leads nothing. */
export const handOverScript = (peers: string[]): Script => sh`
${RUN_LOCK}
(
${yieldLeadership(peers)}
) 2>/dev/null || true
${YIELD_VIRTUAL_IP}`;

export const STAND_BY_SCRIPT = sh`
${RUN_LOCK}
if systemctl is-active --quiet ${KEEPALIVED_UNIT}; then
${setPriority(100)}
fi`;
