// Replaces the CAs of a running kubeadm cluster. Each old CA signs its successor, and a certificate that is shown with
// that bridge passes with whoever trusts either. So every certificate is replaced first, and then what is trusted.
import { type Addressed, addressesOf } from "../addresses";
import { HOST_PATHS, PKI_FOLDER } from "../host-paths";
import { loggedKubeadm } from "./kubeadm";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";
import { restartContainers } from "./upgrade";

const NEXT = HOST_PATHS.nextAuthorities;
const KUBELET_PKI = "/var/lib/kubelet/pki";
const NEW_KEY = sh`-config /dev/null -noenc -newkey rsa:2048`;

/** A copy of a control plane's certificates with the new CAs, for kubeadm to work in. */
export const RENEWAL_FOLDER = `${NEXT}/renewal`;

/** What one control plane makes, and the others get. An etcd that is not kubeadm's keeps its CA. */
export const NEXT_FILES = ["ca", "front-proxy-ca", "etcd/ca"]
  .flatMap((name) => [`${name}.crt`, `${name}.key`, `${name}-bridge.pem`])
  .concat("revision");

/** What a control plane has done with the new CAs. */
export type Milestone = "renewed" | "trusted";

/** Prints the `current` and `next` revision of its CAs, and each milestone as `done`. */
export const AUTHORITIES_STATE = sh`
${HOST_LOCK}
[ ! -e ${PKI_FOLDER}/ca.crt ] || openssl x509 -noout -subject -in ${PKI_FOLDER}/ca.crt | sed -nE 's/.* revision ([0-9]+) of .*/current \1/p'
[ ! -e ${NEXT}/revision ] || echo "next $(cat ${NEXT}/revision)"
for milestone in renewed trusted; do [ ! -e ${NEXT}/"$milestone" ] || echo "done $milestone"; done`;

/** The folder appears whole or not at all. */
const inNewFolder = (fill: Script): Script => sh`
${HOST_LOCK}
${PUT}
[ ! -e ${NEXT} ] || exit 0
rm -rf ${NEXT}.partial
install -d -m 700 ${NEXT}.partial ${NEXT}.partial/etcd
${fill}
sync --file-system ${NEXT}.partial
mv ${NEXT}.partial ${NEXT}`;

/** It changes nothing that is in use. */
export const makeAuthoritiesScript = (revision: number, hasOwnEtcd: boolean): Script =>
  inNewFolder(sh`
extensions=(-addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,digitalSignature,keyEncipherment,keyCertSign -addext subjectKeyIdentifier=hash)
for name in ca front-proxy-ca ${hasOwnEtcd && "etcd/ca"}; do
  old=${PKI_FOLDER}/$name
  new=${NEXT}.partial/$name
  [ -e "$old.key" ] || fail "it has no $old.key, so that CA is somebody else's to replace"
  subject="/CN=kubernetes \${name//\//-} revision "${revision}" of $(date -u +%FT%T)"
  openssl req -x509 ${NEW_KEY} -keyout "$new.key" -subj "$subject" -days 3650 "\${extensions[@]}" -out "$new.crt"
  openssl req -x509 -config /dev/null -key "$new.key" -subj "$subject" -days 3650 "\${extensions[@]}" -CA "$old.crt" -CAkey "$old.key" -out "$new-bridge.pem"
  openssl req -x509 -config /dev/null -key "$new.key" -subj /CN=probe -CA "$new.crt" -CAkey "$new.key" |
    openssl verify -CAfile "$old.crt" -untrusted "$new-bridge.pem" >&2 ||
    fail "$old.crt is an intermediate CA, or may sign no other CA, so it is somebody else's to replace"
done
# A pod may be older than several rotations.
[ ! -e ${HOST_PATHS.authorityBridge} ] || cat ${HOST_PATHS.authorityBridge} >>${NEXT}.partial/ca-bridge.pem
echo ${revision} >${NEXT}.partial/revision`);

export const storeAuthoritiesScript = (files: Record<string, string>): Script =>
  inNewFolder(sh`${Object.entries(files).map(([name, text]) => sh`put ${`${NEXT}.partial/${name}`} 600 ${text}`)}`);

/** New keys and certificates for a control plane. `config` names `RENEWAL_FOLDER`. etcd reads its own again by itself. */
export const renewUnderNextScript = (config: string): Script => sh`
${HOST_LOCK}
${PUT}
rm -rf ${RENEWAL_FOLDER}
cp -aH ${PKI_FOLDER} ${RENEWAL_FOLDER}
(cd ${NEXT} && cp --parents $(find . -path ./renewal -prune -o -regex '.*ca\.\(crt\|key\)' -print) renewal)
put ${NEXT}/kubeadm.yaml 600 ${config}
${loggedKubeadm(sh`certs renew all --config ${NEXT}/kubeadm.yaml`)}
for file in /etc/kubernetes/{admin,super-admin,controller-manager,scheduler}.conf; do
  [ -e "$file" ] || continue
  chain=$(sed -nE 's/^ *client-certificate-data: //p' "$file" | base64 -d | cat - ${NEXT}/ca-bridge.pem | base64 -w0)
  put "$file" 600 "$(sed -E "s|(client-certificate-data: ).*|\1$chain|" "$file")"$'\n'
done
for pair in apiserver:ca apiserver-kubelet-client:ca front-proxy-client:front-proxy-ca {apiserver-etcd-client,etcd/{server,peer,healthcheck-client}}:etcd/ca; do
  name=\${pair%:*}
  bridge=${NEXT}/\${pair#*:}-bridge.pem
  [ -e "$bridge" ] || continue
  certificate=$(cat ${RENEWAL_FOLDER}/"$name.crt" "$bridge")
  key=$(cat ${RENEWAL_FOLDER}/"$name.key")
  put ${PKI_FOLDER}/"$name.crt" 644 "$certificate"$'\n'
  put ${PKI_FOLDER}/"$name.key" 600 "$key"$'\n'
done
rm -rf ${RENEWAL_FOLDER}
${restartContainers(["kube-controller-manager", "kube-scheduler", "kube-apiserver"])}
touch ${NEXT}/renewed`;

/** Prints `stale` unless the kubelet runs on certificates from this CA. */
export const kubeletFreshnessScript = (caCertificate: string): Script => sh`
${HOST_LOCK}
[ ! -e ${HOST_PATHS.kubeletLacksAuthority} ] && [ -e ${KUBELET_PKI}/kubelet-client-current.pem ] || echo stale
for file in ${KUBELET_PKI}/kubelet-{client,server}-current.pem; do
  [ ! -e "$file" ] || openssl verify -no_check_time -CAfile <(echo ${caCertificate}) "$file" >/dev/null 2>&1 || echo stale
done`;

/** On a control plane. Prints `client` and `server`, each a chain with its key in base64. */
export const issueKubeletScript = ({ name, ...node }: Addressed & { name: string }): Script => sh`
issue() {
  pair=$(openssl req -x509 ${NEW_KEY} -keyout - -subj ${`/O=system:nodes/CN=system:node:${name}`} -days 365 \
    -CA ${NEXT}/ca.crt -CAkey ${NEXT}/ca.key -addext basicConstraints=critical,CA:FALSE \
    -addext keyUsage=critical,digitalSignature,keyEncipherment -addext extendedKeyUsage="$1Auth" "\${@:2}")
  echo "$1 $({ openssl x509 <<<"$pair" && cat ${NEXT}/ca-bridge.pem && openssl pkey <<<"$pair"; } | base64 -w0)"
}
issue client
issue server -addext ${`subjectAltName=DNS:${name},IP:${addressesOf(node).join(",IP:")}`}`;

export interface KubeletCertificates {
  caCertificate: string;
  client: string;
  server: string;
}

/** On a control plane, ca.crt is the API server's too, and changes in that one's turn. */
export const renewKubeletScript = (given: KubeletCertificates, controlPlane: boolean): Script => sh`
${HOST_LOCK}
${PUT}
touch ${HOST_PATHS.kubeletLacksAuthority}
stamp=$(date -u +%F-%H-%M-%S)
put ${KUBELET_PKI}/kubelet-client-"$stamp".pem 600 ${given.client}
ln -sfn ${KUBELET_PKI}/kubelet-client-{"$stamp",current}.pem
if [ -e ${KUBELET_PKI}/kubelet-server-current.pem ]; then
  put ${KUBELET_PKI}/kubelet-server-"$stamp".pem 600 ${given.server}
  ln -sfn ${KUBELET_PKI}/kubelet-server-{"$stamp",current}.pem
fi
edited=$(sed -E -e ${`s|(certificate-authority-data: ).*|\\1${btoa(given.caCertificate)}|`} \
  -e ${`s,(client-(certificate|key))(-data)?: .*,\\1: ${KUBELET_PKI}/kubelet-client-current.pem,`} /etc/kubernetes/kubelet.conf)
put /etc/kubernetes/kubelet.conf 600 "$edited"$'\n'
${!controlPlane && sh`put ${PKI_FOLDER}/ca.crt 644 ${given.caCertificate}`}
systemctl restart kubelet
rm ${HOST_PATHS.kubeletLacksAuthority}`;

export const trustNextScript = (hasOwnEtcd: boolean): Script => sh`
${HOST_LOCK}
${PUT}
for name in ca front-proxy-ca ${hasOwnEtcd && "etcd/ca"}; do
  put ${PKI_FOLDER}/"$name.key" 600 "$(cat ${NEXT}/"$name.key")"$'\n'
  put ${PKI_FOLDER}/"$name.crt" 644 "$(cat ${NEXT}/"$name.crt")"$'\n'
done
put ${HOST_PATHS.authorityBridge} 644 "$(cat ${NEXT}/ca-bridge.pem)"$'\n'
${restartContainers(["kube-controller-manager", "kube-scheduler", ...(hasOwnEtcd ? ["etcd"] : []), "kube-apiserver"])}
touch ${NEXT}/trusted`;

export const END_ROTATION = sh`
${HOST_LOCK}
rm -rf ${NEXT}.partial
[ ! -e ${NEXT} ] || mv ${NEXT} ${NEXT}.partial
rm -rf ${NEXT}.partial`;
