import { bracketed } from "../addresses";
import { HOST_PATHS, LOCAL_PROXY_UNIT, UNITS } from "../host-paths";
import type { LocalProxy } from "../host-settings";
import { haproxyConfig, LOCAL_PROXY_SERVICE } from "../render/local-proxy";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

const MANIFESTS = "/etc/kubernetes/manifests";

/** Sets `theirs` to the configuration of the static pod that Kubespray has for this, if the node has one. */
export const FIND_THEIR_PROXY = sh`
theirs=
for pair in nginx-proxy:nginx haproxy:haproxy; do
  manifest=${MANIFESTS}/\${pair%:*}.yml
  [ ! -e "$manifest" ] || theirs=$(sed -nE 's/^ *path: *"?(\/etc\/[^" ]*).*/\1/p' "$manifest" | tail -1)
  [ ! -e "$manifest" ] || theirs=$(ls "$theirs/\${pair#*:}".{conf,cfg} 2>/dev/null || true)
done`;

/** Each line keeps the form of the first that the file has. */
const listInTheirs = ({ apiServerPort, controlPlanes }: LocalProxy): Script => sh`
edited=$(awk -v port=${apiServerPort} -v list=${controlPlanes.map(bracketed).join(" ")} '
  $1 == "server" && $0 ~ "[]0-9]:" port {
    count = isListed++ ? 0 : split(list, addresses, " ")
    for (i = 1; i <= count; i++) {
      line = $0
      name = addresses[i]
      gsub(/[][]/, "", name)
      sub("server .*[]0-9]:" port, "server " ($2 ~ ":" port ? "" : name " ") addresses[i] ":" port, line)
      print line
    }
    next
  }
  { print }
  END { exit !isListed }' "$theirs") || fail "$theirs lists no control plane"
put "$theirs" "$(stat -c %a "$theirs")" "$edited"$'\n'
# Only the first process of the pod, which reads the file again and keeps its connections.
signal=HUP
[[ $theirs == *nginx* ]] || signal=USR2
for id in $(ctr --namespace k8s.io containers list --quiet 'labels."io.kubernetes.container.name"~="^(nginx-proxy|haproxy)$",labels."io.kubernetes.pod.namespace"==kube-system'); do
  ctr --namespace k8s.io tasks kill --signal "SIG$signal" "$id" 2>/dev/null || true
done`;

/** Needs `PUT`, and `install_packages` where the node has no proxy yet. */
export const localProxy = (proxy: LocalProxy): Script => sh`
${FIND_THEIR_PROXY}
if [ -n "$theirs" ]; then
${listInTheirs(proxy)}
else
  install_packages haproxy
  put ${HOST_PATHS.localProxyConfig} 644 ${haproxyConfig(proxy)}
  put ${UNITS}/${LOCAL_PROXY_UNIT} 644 ${LOCAL_PROXY_SERVICE}
  systemctl daemon-reload
  systemctl enable --quiet ${LOCAL_PROXY_UNIT}
  systemctl reload-or-restart ${LOCAL_PROXY_UNIT}
fi`;

export const REMOVE_LOCAL_PROXY = sh`
[ ! -e ${UNITS}/${LOCAL_PROXY_UNIT} ] || systemctl disable --quiet --now ${LOCAL_PROXY_UNIT}
rm -f ${UNITS}/${LOCAL_PROXY_UNIT} ${HOST_PATHS.localProxyConfig}`;

/** Has a node's own kubeconfigs use `url`, unless they go to the node itself already. Needs `PUT`. */
export const useEndpoint = (url: string, address: string): Script => sh`
for file in /etc/kubernetes/{admin,super-admin,kubelet}.conf; do
  [ -e "$file" ] || continue
  grep -qE "server: https://("${bracketed(address).replace(/[.[\]]/g, "\\$&")}"|127\.0\.0\.1|localhost):" "$file" && continue
  [[ $file != *kubelet* ]] || touch ${HOST_PATHS.kubeletIsStale}
  put "$file" 600 "$(sed -E "s|(server: ).*|\1"${url}"|" "$file")"$'\n'
done
[ ! -e ${HOST_PATHS.kubeletIsStale} ] || { systemctl restart kubelet && rm ${HOST_PATHS.kubeletIsStale}; }`;

export const useEndpointScript = (url: string, address: string): Script => sh`
${HOST_LOCK}
${PUT}
${useEndpoint(url, address)}`;
