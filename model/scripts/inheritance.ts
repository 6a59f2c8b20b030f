// Keeps on an adopted node what it has beyond the stack file.
import type { Inheritance } from "../adoption/inheritance";
import { HOST_PATHS, STATE_FOLDER } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { KUBERNETES_PROGRAMS } from "../releases/downloads";
import { containerdAsAdopted } from "./configure";
import { REMOVE_LOCAL_PROXY } from "./local-proxy";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

export const READ_INHERITANCE = sh`[ ! -e ${HOST_PATHS.inheritance} ] || cat ${HOST_PATHS.inheritance}`;

const store = (inheritance: Inheritance): Script =>
  sh`put ${HOST_PATHS.inheritance} 600 ${JSON.stringify(inheritance)}`;

/** Its programs are noted as installed, so that none is fetched until the stack file asks for another release. */
export function inheritScript(inheritance: Inheritance, running: HostSettings, containerdVersion: string): Script {
  const { kubernetes, ...others } = inheritance.releases;
  const programs = [...KUBERNETES_PROGRAMS.map((name) => [name, kubernetes] as const), ...Object.entries(others)];
  return sh`
${HOST_LOCK}
${PUT}
${programs.map(([name, release]) => release !== undefined && sh`echo ${release} adopted >${`${STATE_FOLDER}/installed-${name}`}`)}
${inheritance.isFixed && containerdAsAdopted(running, containerdVersion)}
${store(inheritance)}`;
}

export const copyScript = (inheritance: Inheritance): Script => sh`
${HOST_LOCK}
${PUT}
${store(inheritance)}
put ${HOST_PATHS.adopted} 644 copy
rm -f ${HOST_PATHS.preparedWith}`;

/** After a reset: what the node's earlier tools left that would open the cluster, or lead into it. */
export const leaveScript = (dnsServers: string[]): Script => sh`
${HOST_LOCK}
${REMOVE_LOCAL_PROXY}
rm -f ${[HOST_PATHS.kubeletCommand, HOST_PATHS.kubeletConfig, HOST_PATHS.inheritance, HOST_PATHS.preparedWith]}
systemctl daemon-reload
systemctl is-active --quiet etcd || rm -rf /etc/ssl/etcd/ssl
! grep -qs 'server: https://127.0.0.1:' /root/.kube/config || rm /root/.kube/config
rm -f /etc/dhcp/dhclient-exit-hooks.d/zdnsupdate
for server in ${dnsServers}; do
  [ -L /etc/resolv.conf ] || sed -i "/^nameserver $server\$/d" /etc/resolv.conf
  [ ! -e /etc/dhcp/dhclient.conf ] || sed -i -E "/^supersede domain-name-servers/s/ $server,//" /etc/dhcp/dhclient.conf
  if grep -qsw "$server" /etc/systemd/resolved.conf.d/kubespray.conf; then
    sed -i -E "s/\b$server\b ?//" /etc/systemd/resolved.conf.d/kubespray.conf && systemctl try-restart systemd-resolved
  fi
done`;
