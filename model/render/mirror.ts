import { stringify } from "yaml";
import { isIpv6 } from "../addresses";
import { MIRROR_USERS, type MirrorSpec } from "../bundle/mirror";
import { MANAGED } from "./containerd";

export const MIRROR_CONFIG = "/etc/kubestead-mirror";
export const MIRROR_DATA = "/var/lib/kubestead-mirror";
const SOCKET_FOLDER = "kubestead-mirror-registry";
const REGISTRY_SOCKET = `/run/${SOCKET_FOLDER}/socket`;

export const MIRROR_UNITS = ["registry", "web", "ntp", "dns"] as const;
export type MirrorUnit = (typeof MIRROR_UNITS)[number];

/** It listens on a socket that only nginx can open; nginx does TLS and tells readers from writers. */
const registryConfig = (): string =>
  stringify({
    version: 0.1,
    log: { level: "warn", accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: `${MIRROR_DATA}/registry` }, delete: { enabled: true } },
    http: { net: "unix", addr: REGISTRY_SOCKET, relativeurls: true },
  });

const REGISTRY_LOCATION = `
    location /v2/ {
      auth_basic registry;
      auth_basic_user_file ${MIRROR_CONFIG}/readers;
      limit_except GET {
        auth_basic registry;
        auth_basic_user_file ${MIRROR_CONFIG}/writers;
      }
      proxy_pass http://unix:${REGISTRY_SOCKET};
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_request_buffering off;
      proxy_buffering off;
      proxy_read_timeout 15m;
      client_max_body_size 0;
    }`;

/** These are the user's own, and may hold secrets. The rest is upstream's. */
export const PRIVATE_FOLDERS = ["manifests", "charts"];

const PRIVATE_LOCATION = `
    location ~ ^/files/(${PRIVATE_FOLDERS.join("|")})(/|$) {
      auth_basic files;
      auth_basic_user_file ${MIRROR_CONFIG}/readers;
    }`;

const nginxConfig = ({ address, port, services }: MirrorSpec): string => `${MANAGED}
user www-data;
worker_processes auto;
daemon off;
pid /run/kubestead-mirror-web.pid;
error_log stderr;
events {
  worker_connections 4096;
}
http {
  access_log off;
  server_tokens off;
  default_type application/octet-stream;
  server {
    listen ${isIpv6(address) ? `[::]:${port} ipv6only=off` : port} ssl;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate ${MIRROR_CONFIG}/tls.crt;
    ssl_certificate_key ${MIRROR_CONFIG}/tls.key;
    root ${MIRROR_DATA}/www;
    autoindex on;${PRIVATE_LOCATION}${services.includes("registry") ? REGISTRY_LOCATION : ""}
  }
}
`;

const unit = (description: string, ...service: string[]): string => `${MANAGED}
[Unit]
Description=kubestead mirror: ${description}
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
${service.join("\n")}
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
`;

export interface MirrorService {
  unit: string;
  /** By name in the config folder. */
  files: Record<string, { text: string; mode: number }>;
}

export interface MirrorSecrets {
  certificate: string;
  key: string;
  /** crypt(3) hashes. */
  pull: string;
  push: string;
}

/** Units of our own, which leave any nginx or DNS server that the host already runs as it is. */
export function mirrorServices(
  spec: MirrorSpec,
  secrets: MirrorSecrets,
  names: Record<string, string>,
  forwarders: string[],
): Partial<Record<MirrorUnit, MirrorService>> {
  const has = (...wanted: MirrorSpec["services"]): true | undefined =>
    wanted.some((each) => spec.services.includes(each)) || undefined;
  const writers = `${MIRROR_USERS.push}:${secrets.push}\n`;
  return {
    registry: has("registry") && {
      unit: unit(
        "registry",
        "User=www-data",
        `RuntimeDirectory=${SOCKET_FOLDER}`,
        "RuntimeDirectoryMode=0700",
        `ExecStart=/usr/bin/docker-registry serve ${MIRROR_CONFIG}/registry.yaml`,
      ),
      files: { "registry.yaml": { text: registryConfig(), mode: 644 } },
    },
    web: has("registry", "apt", "files") && {
      unit: unit("HTTPS", `ExecStart=/usr/sbin/nginx -c ${MIRROR_CONFIG}/nginx.conf`),
      files: {
        "nginx.conf": { text: nginxConfig(spec), mode: 644 },
        "tls.crt": { text: secrets.certificate, mode: 644 },
        "tls.key": { text: secrets.key, mode: 600 },
        readers: { text: `${MIRROR_USERS.pull}:${secrets.pull}\n${writers}`, mode: 644 },
        writers: { text: writers, mode: 644 },
      },
    },
    // It hands out the host's time and never sets it. The directives are arguments, since AppArmor limits chronyd's files.
    ntp: has("ntp") && {
      unit: unit(
        "NTP",
        "ExecStart=/usr/sbin/chronyd -d -x 'local stratum 10' 'allow all' 'cmdport 0' 'bindcmdaddress /' 'pidfile /run/chrony/kubestead.pid'",
        "ExecStartPre=/usr/bin/install -d -o _chrony -g _chrony -m 700 /run/chrony",
      ),
      files: {},
    },
    // With no server to ask, any other name gets "no such domain" at once.
    dns: has("dns") && {
      unit: unit("DNS", `ExecStart=/usr/sbin/dnsmasq --keep-in-foreground --conf-file=${MIRROR_CONFIG}/dnsmasq.conf`),
      files: {
        "dnsmasq.conf": {
          text: [
            MANAGED,
            "no-resolv",
            "no-hosts",
            "pid-file=",
            "bind-dynamic",
            `listen-address=${spec.address}`,
            ...(forwarders.length === 0 ? ["address=/#/"] : ["domain-needed"]),
            ...forwarders.map((server) => `server=${server}`),
            ...Object.entries(names).map(([name, address]) => `host-record=${name},${address}`),
            "",
          ].join("\n"),
          mode: 644,
        },
      },
    },
  };
}
