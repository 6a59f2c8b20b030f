// The proxy on each node, through which it reaches the API.
import { HOST_PATHS } from "../host-paths";
import type { LocalProxy } from "../host-settings";
import { MANAGED } from "./containerd";
import { loopbackProxyConfig } from "./haproxy";

export function haproxyConfig({ port, apiServerPort, controlPlanes }: LocalProxy): string {
  return loopbackProxyConfig({
    name: "kubernetes-api",
    port,
    hardStopAfter: "1h",
    options: [
      "option srvtcpka",
      "option httpchk GET /readyz",
      // An API that takes no anonymous request answers 401.
      "http-check expect status 200,401",
      "default-server tcp-ut 20s",
    ],
    servers: controlPlanes.map((address) => ({ name: address, address })),
    serverPort: apiServerPort,
    check: "check-ssl verify none inter 1s fall 2 rise 1",
  });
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
