// The files of etcd on hosts of its own, and of the control planes' way to it.
import { hostAndPort } from "../addresses";
import { LOOPBACK } from "../endpoint";
import { ETCD_PATHS } from "../host-paths";
import { MANAGED } from "./containerd";
import { loopbackProxyConfig } from "./haproxy";
import { unitWord } from "./kubelet";

export const ETCD_PORTS = { client: 2379, peer: 2380 };

/** A member on its own host, and the proxy on a control plane. */
const LOCAL_ETCD_URL = `https://${LOOPBACK}:${ETCD_PORTS.client}`;

export const peerUrl = (address: string): string => `https://${hostAndPort(address, ETCD_PORTS.peer)}`;

/** For kubeadm. It names no member, so no API server restarts as they come and go. */
export const ETCD_THROUGH_PROXY = {
  endpoints: [LOCAL_ETCD_URL],
  caFile: ETCD_PATHS.ca,
  certFile: ETCD_PATHS.identity,
  keyFile: ETCD_PATHS.identity,
};

export function ownEtcdFlags({ name, address }: { name: string; address: string }): Record<string, string> {
  const clientUrl = `https://${hostAndPort(address, ETCD_PORTS.client)}`;
  const tls = (prefix: string): Record<string, string> => ({
    [`${prefix}cert-file`]: ETCD_PATHS.identity,
    [`${prefix}key-file`]: ETCD_PATHS.identity,
    [`${prefix}trusted-ca-file`]: ETCD_PATHS.ca,
    [`${prefix}client-cert-auth`]: "true",
  });
  return {
    name,
    "data-dir": ETCD_PATHS.data,
    "listen-client-urls": `${LOCAL_ETCD_URL},${clientUrl}`,
    "advertise-client-urls": clientUrl,
    "listen-peer-urls": peerUrl(address),
    "initial-advertise-peer-urls": peerUrl(address),
    ...tls(""),
    ...tls("peer-"),
  };
}

export function etcdService(host: { name: string; address: string }, extraFlags: Record<string, string>): string {
  const flags = Object.entries({ ...ownEtcdFlags(host), ...extraFlags });
  return `${MANAGED}
[Unit]
Description=etcd
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
EnvironmentFile=${ETCD_PATHS.firstStart}
ExecStart=/usr/local/bin/etcd ${flags.map(([name, value]) => `\\\n  ${unitWord(`--${name}=${value}`)}`).join(" ")}
Restart=always
RestartSec=2
LimitNOFILE=65536
NoNewPrivileges=yes
CapabilityBoundingSet=

[Install]
WantedBy=multi-user.target
`;
}

/**
 * An API server would wait most of a minute on a member whose host has died, so the proxy cuts those connections.
 * A full etcd still counts as healthy, since it has to be read and emptied.
 */
export function etcdProxyConfig(members: { name: string; address: string }[]): string {
  const login = `check-ssl verify required ca-file ${ETCD_PATHS.ca} crt ${ETCD_PATHS.identity}`;
  return loopbackProxyConfig({
    name: "etcd",
    port: ETCD_PORTS.client,
    hardStopAfter: "10s",
    options: ["option httpchk GET /health?exclude=NOSPACE", "default-server tcp-ut 10s"],
    servers: members,
    serverPort: ETCD_PORTS.client,
    check: `${login} inter 1s fall 3 rise 1 on-marked-down shutdown-sessions`,
  });
}
