# What the k3s and MicroK8s stand-ins share. Their cluster is a real API server elsewhere, with no kubelets.
# /etc/stand-in/ has its address, token and CA. Each call is logged to /var/log/stand-in.
. /etc/stand-in/env
echo "${0##*/} $*" >>/var/log/stand-in

# api METHOD PATH [BODY]
api() {
  local type=application/json
  [ "$1" != PATCH ] || type=application/merge-patch+json
  curl -sf --noproxy '*' --cacert /etc/stand-in/ca.crt -H "Authorization: Bearer $TOKEN" -H "Content-Type: $type" \
    -X "$1" "$API/api/v1/$2?pretty=false" ${3:+--data "$3"}
}
field() { grep -oP "\"$1\":\"\K[^\"]*" | head -1; }
remember() { api POST namespaces/kube-system/secrets "{\"metadata\":{\"name\":\"$1\"},\"stringData\":{\"value\":\"$2\"}}" >/dev/null; }
recall() { api GET "namespaces/kube-system/secrets/$1" | field value | base64 -d; }
forget() { api DELETE "namespaces/kube-system/secrets/$1" >/dev/null; }
random() { head -c 16 /dev/urandom | od -An -tx1 | tr -d ' \n'; }

# report NAME ADDRESS VERSION READY
report() {
  api PATCH "nodes/$1/status" "{\"status\":{\"addresses\":[{\"type\":\"InternalIP\",\"address\":\"$2\"}],
    \"conditions\":[{\"type\":\"Ready\",\"status\":\"$4\"}],\"nodeInfo\":{\"kubeletVersion\":\"$3\",
    \"machineID\":\"$(cat /etc/machine-id)\",\"bootID\":\"$(cat /proc/sys/kernel/random/boot_id)\"}}}" >/dev/null
}

# kubeconfig SERVER CA_FILE
kubeconfig() {
  echo "{clusters: [{name: c, cluster: {server: '$1', certificate-authority-data: $(base64 -w0 "$2")}}],
  users: [{name: u, user: {token: $TOKEN}}], contexts: [{name: x, context: {cluster: c, user: u}}], current-context: x}"
}
