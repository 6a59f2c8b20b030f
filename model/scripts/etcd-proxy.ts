// The proxy on each control plane, through which its API server reaches the etcd hosts.
import { ETCD_PATHS, ETCD_PROXY_UNIT, UNITS } from "../host-paths";
import type { HostSettings } from "../host-settings";
import { packageFunctions } from "../os";
import { proxyService } from "../render/local-proxy";
import { exportProxy } from "./download";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

const UNIT_FILE = `${UNITS}/${ETCD_PROXY_UNIT}`;

export interface EtcdAccess {
  ca: string;
  identity: string;
  proxyConfig: string;
}

export const etcdProxyScript = ({ ca, identity, proxyConfig }: EtcdAccess, settings: HostSettings): Script => sh`
${HOST_LOCK}
${PUT}
${exportProxy(settings.sources, settings.internal)}
${packageFunctions(settings.sources)}
install_packages haproxy
put ${ETCD_PATHS.ca} 644 ${ca}
put ${ETCD_PATHS.identity} 600 ${identity}
put ${UNIT_FILE} 644 ${proxyService("etcd", ETCD_PATHS.proxyConfig)}
put ${ETCD_PATHS.proxyConfig} 644 ${proxyConfig}
systemctl daemon-reload
systemctl enable --quiet ${ETCD_PROXY_UNIT}
systemctl reload-or-restart ${ETCD_PROXY_UNIT}`;

export const REMOVE_ETCD_PROXY = sh`
[ ! -e ${UNIT_FILE} ] || systemctl disable --quiet --now ${ETCD_PROXY_UNIT}
rm -f ${UNIT_FILE}`;
