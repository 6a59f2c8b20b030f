// What the proxies for the API and for etcd have in common.
import { hostAndPort } from "../addresses";
import { LOOPBACK } from "../endpoint";
import { MANAGED } from "./containerd";

export interface LoopbackProxy {
  name: string;
  port: number;
  /** How long a connection from before a reload may last. */
  hardStopAfter: string;
  /** Further lines of its `listen` section. */
  options: string[];
  servers: { name: string; address: string }[];
  serverPort: number;
  /** The options of each server's health check. */
  check: string;
}

/** A server that fails its check gets no new connection, unless all do: a slow one is better than none. */
export function loopbackProxyConfig(proxy: LoopbackProxy): string {
  const servers = (suffix: string, options: string): string[] =>
    proxy.servers.map(
      ({ name, address }) => `server ${name}${suffix} ${hostAndPort(address, proxy.serverPort)} ${options}`,
    );
  const lines = [...proxy.options, ...servers("", `check ${proxy.check}`), ...servers("-unready", "backup")];
  return `${MANAGED}
global
  maxconn 4096
  hard-stop-after ${proxy.hardStopAfter}
  user haproxy
  group haproxy

listen ${proxy.name}
  mode tcp
  bind ${LOOPBACK}:${proxy.port}
  balance leastconn
  timeout connect 1s
  timeout check 2s
  timeout client 4h
  timeout server 4h
  retries 5
  option redispatch 1
  option allbackups
${lines.map((line) => `  ${line}`).join("\n")}
`;
}
