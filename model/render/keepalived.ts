import { familyOf, singleHost } from "../addresses";
import type { Endpoint } from "../endpoint";
import { HOST_PATHS } from "../host-paths";
import { MANAGED } from "./containerd";

/**
 * The same on every control plane but for the interface. VRRP goes by multicast, so the file names no peers and stays
 * as it is when they come and go. A node whose API server is not ready yields to one whose is, but keeps the
 * address while there is none: when all are overloaded, a slow endpoint is better than no endpoint.
 * Two standbys may take the address in the same instant. Their ARP announcements are spaced out, so that the one which
 * keeps it has the last word; otherwise clients go to the other for 5 s.
 */
export function keepalivedConfig(
  { host, port, routerId }: Endpoint,
  address: string,
  device: string,
  login: string[] = [],
): string {
  const options = ["--silent --fail --insecure --max-time 4 --output /dev/null", ...login].join(" ");
  return `${MANAGED}
global_defs {
  enable_script_security
  script_user root
  vrrp_version 3
  ${familyOf(host) === "IPv4" ? "vrrp_garp_interval" : "vrrp_gna_interval"} 0.1
}

vrrp_script api_server {
  script "/usr/bin/curl ${options} https://127.0.0.1:${port}/readyz"
  interval 5
  timeout 5
  rise 1
  fall 2
  weight -50
  init_fail
}

vrrp_instance kubernetes_api {
  state BACKUP
  interface ${device}
  mcast_src_ip ${address}
  virtual_router_id ${routerId ?? ""}
  priority 100
  advert_int 1
  virtual_ipaddress {
    ${singleHost(host)}
  }
  track_script {
    api_server
  }
}
`;
}

/**
 * A unit of our own, which leaves any other keepalived on the host alone. Started through sh, it stays out of SELinux's
 * domain for the packaged service, which may neither reach the API's port nor use this folder.
 */
export const KEEPALIVED_SERVICE = `${MANAGED}
[Unit]
Description=Virtual IP of the Kubernetes API
Wants=network-online.target
After=network-online.target

[Service]
RuntimeDirectory=kubestead-keepalived
SyslogIdentifier=keepalived
ExecStart=/bin/sh -c 'exec /usr/sbin/keepalived --dont-fork --vrrp --use-file=${HOST_PATHS.keepalivedConfig} \\
  --pid=/run/kubestead-keepalived/main.pid --vrrp_pid=/run/kubestead-keepalived/vrrp.pid'
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
`;
