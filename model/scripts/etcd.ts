// Calls to etcd's own JSON gateway from a kubeadm control plane or an etcd host, which therefore needs no etcdctl.
import { ETCD_PATHS, ETCD_UNIT, PKI_FOLDER, UNITS } from "../host-paths";
import { PULL } from "./cri";
import { HOST_LOCK, type Script, sh } from "./shell";

export const API_SERVER_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml";
export const ETCD_MANIFEST = "/etc/kubernetes/manifests/etcd.yaml";

/**
 * Sets `layout`, `endpoints` and `own_etcd`, and defines `etcd_curl` and `on_any_endpoint COMMAND`.
 * An etcd that is not kubeadm's static pod is reached as the API server reaches it.
 */
export const FIND_ETCD = sh`
api_server_flag() { sed -nE "s/^ *- *[\"']?--$1=([^\"' ]*).*/\1/p" ${API_SERVER_MANIFEST} | tail -1; }
own_etcd=https://127.0.0.1:2379
! grep -qsE -e '--listen-client-urls=.*\[::1\]' ${ETCD_MANIFEST} || own_etcd='https://[::1]:2379'
if [ -e ${ETCD_MANIFEST} ]; then
  layout=stacked
  endpoints=$own_etcd
  ca=${PKI_FOLDER}/etcd/ca.crt
  cert=${PKI_FOLDER}/etcd/healthcheck-client.crt
  key=${PKI_FOLDER}/etcd/healthcheck-client.key
elif [ -e ${UNITS}/${ETCD_UNIT} ]; then
  layout=stacked
  endpoints=$own_etcd
  ca=${ETCD_PATHS.ca} cert=${ETCD_PATHS.identity} key=${ETCD_PATHS.identity}
else
  [ -e ${API_SERVER_MANIFEST} ] || fail "it runs no API server"
  layout=external
  endpoints=$(api_server_flag etcd-servers | tr , ' ')
  ca=$(api_server_flag etcd-cafile)
  cert=$(api_server_flag etcd-certfile)
  key=$(api_server_flag etcd-keyfile)
  [ -n "$endpoints" ] || fail "the API server's manifest has no --etcd-servers"
fi
etcd_curl() {
  curl --silent --show-error --fail-with-body --globoff --noproxy '*' --connect-timeout 5 \
    \${ca:+--cacert "$ca"} \${cert:+--cert "$cert"} \${key:+--key "$key"} "$@"
}
on_any_endpoint() {
  local endpoint list
  read -ra list <<<"$endpoints"
  for endpoint in "\${list[@]}"; do if "$1" "\${endpoint%/}"; then return; fi; done
  return 1
}`;

/** Leaves the gateway's answer in `answer`, or the last refusal. */
const defineAsk = (path: string, body: object): Script => sh`
${FIND_ETCD}
ask() { answer=$(etcd_curl --max-time 20 --data ${JSON.stringify(body)} "$1"${path} 2>&1); }`;

/** Prints `layout stacked` or `layout external`, and then the list as JSON. */
export const LIST_MEMBERS = sh`
${defineAsk("/v3/cluster/member/list", {})}
on_any_endpoint ask || fail "etcd does not answer at $endpoints: $answer"
echo "layout $layout"
echo "$answer"`;

/** Prints the ids of the members that are healthy. */
export const healthScript = (members: { id: string; url: string }[]): Script => sh`
${FIND_ETCD}
${members.map(({ id, url }) => sh`{ etcd_curl --max-time 5 ${url}/health >/dev/null && echo ${id}; } &`)}
wait`;

/** Prints etcd's refusal, if it gives one. */
export const changeMembersScript = (verb: "add" | "promote" | "remove", body: object): Script => sh`
${defineAsk(`/v3/cluster/member/${verb}`, body)}
on_any_endpoint ask || echo "$answer"`;

/** Prints what this host's member says of its version, or `external`. */
export const ETCD_VERSION = sh`
${FIND_ETCD}
if [ "$layout" = stacked ]; then etcd_curl --max-time 10 "$endpoints/version"; else echo external; fi`;

const OWN_MEMBER = sh`"$own_etcd"/v3/maintenance`;

/** Prints what this host's member says of itself, as JSON. */
export const ETCD_STATUS = sh`
${FIND_ETCD}
etcd_curl --max-time 10 --data '{}' ${OWN_MEMBER}/status`;

/** The member answers nobody meanwhile. Its alarm for lack of space comes again if that was not enough. */
export const defragmentScript = (id: string): Script => sh`
${HOST_LOCK}
${FIND_ETCD}
etcd_curl --max-time 1800 --data '{}' ${OWN_MEMBER}/defragment >&2
etcd_curl --max-time 20 --data ${JSON.stringify({ action: "DEACTIVATE", alarm: "NOSPACE", memberID: id })} ${OWN_MEMBER}/alarm >&2`;

const imageWithTag = (tag: string): Script => sh`
image=$(grep -m 1 -oP '^\s*image: "?\K[^"@\s]+' ${ETCD_MANIFEST})
image=\${image%:*}:${tag}`;

export const pullEtcdScript = (tag: string): Script => sh`
${PULL}
${imageWithTag(tag)}
require_image "$image"`;

/** The kubelet then restarts etcd. The new file is made outside the folder that it watches. */
export const etcdImageScript = (tag: string): Script => sh`
${HOST_LOCK}
${imageWithTag(tag)}
(umask 077 && sed -E "s|^( *image: ).*|\1$image|" ${ETCD_MANIFEST} >/etc/kubernetes/etcd.yaml.new)
mv /etc/kubernetes/etcd.yaml.new ${ETCD_MANIFEST}`;
