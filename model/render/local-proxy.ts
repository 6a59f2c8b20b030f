// The proxy on each node, through which it reaches the API.
import { hostAndPort } from "../addresses";
import { LOOPBACK } from "../endpoint";
import { HOST_PATHS } from "../host-paths";
import type { LocalProxy } from "../host-settings";
import { MANAGED } from "./containerd";

/**
 * A server whose API is not ready gets no new connection, unless none is ready: a slow API is better than none.
 * An API that takes no anonymous request answers 401.
 */
export function haproxyConfig({ port, apiServerPort, controlPlanes }: LocalProxy): string {
  const servers = (suffix: string, options: string): string[] =>
    controlPlanes.map((address) => `  server ${address}${suffix} ${hostAndPort(address, apiServerPort)} ${options}`);
  return `${MANAGED}
global
  maxconn 4096
  hard-stop-after 1h
  user haproxy
  group haproxy

listen kubernetes-api
  mode tcp
  bind ${LOOPBACK}:${port}
  balance leastconn
  timeout connect 1s
  timeout check 2s
  timeout client 4h
  timeout server 4h
  retries 5
  option redispatch 1
  option allbackups
  option srvtcpka
  option httpchk GET /readyz
  http-check expect status 200,401
  default-server tcp-ut 20s
${[...servers("", "check check-ssl verify none inter 1s fall 2 rise 1"), ...servers("-unready", "backup")].join("\n")}
`;
}

/**
 * A unit of our own, which leaves any other HAProxy on the host alone. A reload drops no connection. Started through sh, it
 * stays out of SELinux's domain for the packaged service, which may not use these ports.
 */
export const proxyService = (target: string, configFile: string): string => `${MANAGED}
[Unit]
Description=Proxy for ${target}
After=network.target
Before=kubelet.service

[Service]
Type=notify
SyslogIdentifier=haproxy
ExecStart=/bin/sh -c 'exec /usr/sbin/haproxy -Ws -f ${configFile}'
ExecReload=/usr/sbin/haproxy -c -q -f ${configFile}
ExecReload=/bin/sh -c 'kill -USR2 $MAINPID'
KillMode=mixed
SuccessExitStatus=143
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
`;

export const LOCAL_PROXY_SERVICE = proxyService("the Kubernetes API", HOST_PATHS.localProxyConfig);
