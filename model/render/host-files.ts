import type { HostSettings } from "../host-settings";
import { MANAGED } from "./containerd";

export const KERNEL_MODULES = ["overlay", "br_netfilter"];

export const REQUIRED_SYSCTLS = {
  "net.bridge.bridge-nf-call-iptables": "1",
  "net.bridge.bridge-nf-call-ip6tables": "1",
  "net.ipv4.ip_forward": "1",
};

export const sysctlsOf = (settings: HostSettings): Record<string, string> => ({
  ...REQUIRED_SYSCTLS,
  ...(settings.hasIpv6 && { "net.ipv6.conf.all.forwarding": "1" }),
  ...settings.sysctls,
});

export const managedLines = (lines: string[]): string => [MANAGED, ...lines, ""].join("\n");

export function proxyVariables({
  sources: { proxy },
  internal,
}: {
  sources: Pick<HostSettings["sources"], "proxy">;
  internal: string[];
}): Record<string, string> {
  if (proxy === undefined) return {};
  const direct = ["localhost", "127.0.0.1", ...internal, ...proxy.noProxy].join(",");
  return { http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: direct };
}

/** Kept apart from the unit, whose environment any user can read with `systemctl show`. */
export const proxyEnvironment = (settings: HostSettings): string =>
  managedLines(Object.entries(proxyVariables(settings)).map(([name, value]) => `${name}="${value}"`));

export const containerdDropIn = (environmentFile: string): string =>
  managedLines(["[Service]", `EnvironmentFile=${environmentFile}`]);

/** For an upstream release, which comes without one. */
export const CONTAINERD_SERVICE = `${MANAGED}
[Unit]
Description=containerd
After=network.target dbus.service

[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
RestartSec=5
TasksMax=infinity
LimitNOFILE=1048576
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
`;
