// Work on a host that runs only etcd. Its programs come from kubeadm's image, and run as a service that needs no containerd.
import { ETCD_FOLDER, ETCD_PATHS, ETCD_UNIT, HOST_PATHS, UNITS } from "../host-paths";
import { formatMembership, type Stage } from "../membership";
import { peerUrl } from "../render/etcd-hosts";
import { DATA_BEFORE_RESTORE, STAGE } from "./backup";
import { PULL } from "./cri";
import { FIND_ETCD } from "./etcd";
import type { Member } from "./kubeadm";
import { useStaged } from "./programs";
import { HOST_LOCK, PUT, RUN_LOCK, type Script, sh } from "./shell";

const UNIT_FILE = `${UNITS}/${ETCD_UNIT}`;
const PROGRAMS = ["etcd", "etcdctl", "etcdutl"];
const NEW_KEY = sh`-config /dev/null -noenc -newkey rsa:2048`;

/** A member that has lost its data then refuses to start. Otherwise it would serve an empty cluster. */
const NEVER_FOUND_AGAIN = sh`put ${ETCD_PATHS.firstStart} 600 $'ETCD_INITIAL_CLUSTER_STATE=existing\n'`;

const record = (member: Member, stage: Stage): Script =>
  sh`put ${HOST_PATHS.membership} 644 ${formatMembership({ ...member, stage })}`;

export const ETCD_HOST_STATE = sh`
${RUN_LOCK}
echo "membership $(cat ${HOST_PATHS.membership} 2>/dev/null)"
[ ! -e ${HOST_PATHS.preparedWith} ] || echo "prepared-with $(cat ${HOST_PATHS.preparedWith})"
[ ! -d ${ETCD_PATHS.data}/member ] || echo "data yes"
[ ! -e ${ETCD_PATHS.image} ] || echo "image $(cat ${ETCD_PATHS.image})"
[ ! -e ${ETCD_PATHS.identity} ] || echo "certificate $(openssl x509 -in ${ETCD_PATHS.identity} | base64 -w0)"
if cmp -s ${UNIT_FILE} ${ETCD_PATHS.goodUnit}; then echo "unit $(sha256sum <${UNIT_FILE} | cut -c-64)"; fi
! systemctl is-active --quiet ${ETCD_UNIT} || echo "running yes"`;

/** Prints the image that the kubeadm of this version would run etcd from. That kubeadm must be on the host. */
export const etcdImageNameScript = (version: string, imageListConfig: string): Script => sh`
${useStaged("kubeadm", version)}
kubeadm config images list --config <(printf %s ${imageListConfig}) | grep /etcd:`;

export const fetchEtcdScript = (image: string): Script => sh`
${PULL}
require_image ${image}`;

/** Needs `PUT`. */
const installPrograms = (image: string): Script => sh`
${fetchEtcdScript(image)}
root=$(mktemp -d /run/kubestead-image.XXXXXX)
ctr --namespace k8s.io images mount ${image} "$root" >/dev/null
for program in ${PROGRAMS}; do
  install -m 755 "$root/usr/local/bin/$program" "/usr/local/bin/$program.new"
  mv "/usr/local/bin/$program"{.new,}
done
ctr --namespace k8s.io images unmount --rm "$root" >/dev/null && rmdir "$root"
put ${ETCD_PATHS.image} 644 ${image}`;

/** Prints a new certificate with its key. */
const issue = (name: string, ...extensions: string[]): Script => sh`
pair=$(openssl req -x509 ${NEW_KEY} -keyout - -subj ${`/CN=${name}`} -days 365 -CA ${ETCD_PATHS.ca} -CAkey ${ETCD_PATHS.caKey} \
  -addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature,keyEncipherment \
  ${extensions.flatMap((extension) => ["-addext", extension])} 2>/dev/null) || fail "openssl cannot sign with etcd's CA"
openssl x509 <<<"$pair" && openssl pkey <<<"$pair"`;

export const issueClientScript = (controlPlane: string): Script => issue(controlPlane, "extendedKeyUsage=clientAuth");

export interface EtcdHost {
  name: string;
  address: string;
}

/** etcd reads it again for each connection. Needs `PUT`. */
const newIdentity = ({ name, address }: EtcdHost): Script => sh`
identity=$(${issue(name, "extendedKeyUsage=serverAuth,clientAuth", `subjectAltName=DNS:${name},DNS:localhost,IP:127.0.0.1,IP:${address}`)})
put ${ETCD_PATHS.identity} 600 "$identity"$'\n'`;

export const renewMemberScript = (host: EtcdHost): Script => sh`
${HOST_LOCK}
${PUT}
${newIdentity(host)}`;

export interface Authority {
  certificate: string;
  key: string;
}

const NEW_AUTHORITY = sh`
if [ ! -e ${ETCD_PATHS.ca} ]; then
  (umask 077 && openssl req -x509 ${NEW_KEY} -keyout ${ETCD_PATHS.caKey} -out ${ETCD_PATHS.ca}.new -subj /CN=etcd-ca -days 3650 \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign,digitalSignature 2>/dev/null)
  install -m 644 ${ETCD_PATHS.ca}.new ${ETCD_PATHS.ca} && rm ${ETCD_PATHS.ca}.new
fi`;

export interface MemberSetup {
  image: string;
  unit: string;
  /** Absent for the first member, which makes it. */
  authority?: Authority;
}

/** All but the data. It starts nothing. */
export const installMemberScript = (host: EtcdHost, { image, unit, authority }: MemberSetup): Script => sh`
${HOST_LOCK}
${PUT}
${installPrograms(image)}
${
  authority === undefined
    ? NEW_AUTHORITY
    : sh`put ${ETCD_PATHS.caKey} 600 ${authority.key}
put ${ETCD_PATHS.ca} 644 ${authority.certificate}`
}
${newIdentity(host)}
put ${UNIT_FILE} 644 ${unit}
systemctl daemon-reload`;

/** `members` has this host among them. With `founds`, it is the only one. */
export function firstStartScript(member: Member, members: EtcdHost[], founds: boolean): Script {
  const settings = [
    `ETCD_INITIAL_CLUSTER=${members.map(({ name, address }) => `${name}=${peerUrl(address)}`).join()}`,
    `ETCD_INITIAL_CLUSTER_STATE=${founds ? "new" : "existing"}`,
  ];
  return sh`
${HOST_LOCK}
${PUT}
${record(member, "joining")}
put ${ETCD_PATHS.firstStart} 600 ${`${settings.join("\n")}\n`}
systemctl enable --quiet ${ETCD_UNIT}
systemctl restart ${ETCD_UNIT}`;
}

/** Once the member is healthy, with the unit that it has now. */
export const confirmScript = (member: Member): Script => sh`
${HOST_LOCK}
${PUT}
${NEVER_FOUND_AGAIN}
cp ${UNIT_FILE} ${ETCD_PATHS.goodUnit}
${record(member, "joined")}`;

export const START_MEMBER = sh`
${RUN_LOCK}
systemctl enable --quiet --now ${ETCD_UNIT}`;

export const restartMemberScript = ({ image, unit }: Partial<MemberSetup>): Script => sh`
${HOST_LOCK}
${PUT}
${image !== undefined && installPrograms(image)}
${unit !== undefined && sh`put ${UNIT_FILE} 644 ${unit}`}
systemctl daemon-reload
systemctl restart ${ETCD_UNIT}`;

export const MEMBER_LOG_TAIL = sh`journalctl --unit ${ETCD_UNIT} --identifier etcd --output cat --lines 200 --no-pager |
  grep -iE '"level":"(error|fatal|panic)"|^flag |^invalid ' | tail -n 4 | cut -c-400 || true`;

export const BACK_TO_GOOD_UNIT = sh`
${RUN_LOCK}
cp ${ETCD_PATHS.goodUnit} ${UNIT_FILE}
systemctl daemon-reload
systemctl restart ${ETCD_UNIT}`;

/** Prints `quorum` if this host's member can read through one, and votes. A learner is healthy too, but lists no members. */
export const HAS_QUORUM = sh`
${FIND_ETCD}
{ etcd_curl --max-time 5 "$own_etcd/health?exclude=NOSPACE" && etcd_curl --max-time 5 --data '{}' "$own_etcd/v3/cluster/member/list"; } &>/dev/null || exit 0
echo quorum`;

export const HOLDS_ETCD = sh`[ ! -e ${UNIT_FILE} ] || echo yes`;

/** Needs a lock. */
const STOP = sh`[ ! -e ${UNIT_FILE} ] || systemctl disable --quiet --now ${ETCD_UNIT}`;

/** For data that may be worth more than what takes its place. Prints `kept FOLDER`. */
export const SET_DATA_ASIDE = sh`
${HOST_LOCK}
${STOP}
if [ -d ${ETCD_PATHS.data}/member ]; then
  while copy=${DATA_BEFORE_RESTORE}/$(date -u +%Y%m%dT%H%M%SZ) && [ -e "$copy" ]; do sleep 1; done
  install -d -m 700 ${DATA_BEFORE_RESTORE} "$copy"
  mv ${ETCD_PATHS.data}/member "$copy"
  echo "kept $copy"
fi`;

/** Leaves the host as it was when prepared. */
export const removeEtcdScript = (member: Member): Script => sh`
${HOST_LOCK}
${PUT}
${STOP}
rm -rf ${ETCD_PATHS.data}/member ${[ETCD_FOLDER, UNIT_FILE, ...PROGRAMS.map((name) => `/usr/local/bin/${name}`)]}
systemctl daemon-reload
${record(member, "prepared")}`;

/** Makes a cluster of one member from the received snapshot. With a new token, no member from before is taken for its peer. */
export const unpackOnEtcdHostScript = ({ name, address }: EtcdHost): Script => sh`
${HOST_LOCK}
# The revision must not go back, or every controller's cache would look current.
etcdutl snapshot restore ${STAGE}/snapshot.db --data-dir ${STAGE}/data --name ${name} --bump-revision 1000000000 --mark-compacted \
  --initial-cluster ${`${name}=${peerUrl(address)}`} --initial-advertise-peer-urls ${peerUrl(address)} \
  --initial-cluster-token "$(cat /proc/sys/kernel/random/uuid)" >&2`;

export const START_ON_RESTORED_DATA = sh`
${HOST_LOCK}
${PUT}
install -d -m 700 ${ETCD_PATHS.data}
mv ${STAGE}/data/member ${ETCD_PATHS.data}/
rm -rf ${STAGE}
${NEVER_FOUND_AGAIN}
systemctl enable --quiet --now ${ETCD_UNIT}`;
