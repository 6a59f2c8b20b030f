// Moves clients and etcd's leadership away from a control plane that is about to go down.
import { HOST_PATHS, KEEPALIVED_UNIT } from "../host-paths";
import { FIND_ETCD } from "./etcd";
import { RUN_LOCK, type Script, sh } from "./shell";

/** keepalived reads its file again and keeps its state. */
const setPriority = (priority: number): Script => sh`
sed -i -E ${`s/^( *priority) [0-9]+/\\1 ${priority}/`} ${HOST_PATHS.keepalivedConfig}
systemctl kill --kill-who=main --signal=HUP ${KEEPALIVED_UNIT}`;

/** Below a peer whose API is ready, and above one whose API is not. The address moves while both still serve it. */
const YIELD_VIRTUAL_IP = sh`
if systemctl is-active --quiet ${KEEPALIVED_UNIT}; then
${setPriority(75)}
  address=$(grep -oP '[\da-f.:]+(?=/(32|128)$)' ${HOST_PATHS.keepalivedConfig})
  for _ in {1..80}; do [ -n "$(ip -o address show to "$address")" ] && sleep 0.1 || break; done
fi`;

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
