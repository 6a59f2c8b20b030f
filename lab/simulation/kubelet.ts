// What a simulated kubelet starts with, and what the pods that it starts get for DNS.
import { encode } from "dns-packet";
import { HOST_PATHS } from "../../model/host-paths";
import { canonical, merge, type Tree } from "../../model/objects";
import type { SimulatedHost } from "./host";
import { type Act, parsedYaml } from "./script";

export const KUBELET_FILE = "/var/lib/kubelet/config.yaml";
export const OWN_KUBELET_FILE = `${HOST_PATHS.kubeletDropIns}/settings.conf`;
const DNS_SERVER = "10.96.0.10";

export function kubeletSettingsOf(host: SimulatedHost): string {
  const command = host.read(HOST_PATHS.kubeletCommand);
  const files = command.includes(HOST_PATHS.kubeletConfig)
    ? [HOST_PATHS.kubeletConfig]
    : [KUBELET_FILE, OWN_KUBELET_FILE];
  const config = files.flatMap((file) => parsedYaml(host.read(file))).reduce((whole, part) => merge(whole, part), {});
  return canonical({
    config,
    flags: command.match(/--(?!config|hostname-override|node-ip|register-with)[\w-]+=[^"]*(?=" )/g) ?? [],
  });
}

export const runningKubelet = ({ system }: SimulatedHost): { config: Tree; flags: string[] } =>
  JSON.parse(system.running.kubelet ?? '{"config": {}, "flags": []}') as { config: Tree; flags: string[] };

const ANSWER = encode({ type: "response", answers: [{ type: "A", name: "kubernetes", data: "10.96.0.1" }] });

export const POD_ACTS: Act[] = [
  [/sandbox\(_image\)\?/, () => "pause"],
  [
    /root\/etc\/resolv\.conf/,
    ({ host }) =>
      `search svc.cluster.local\nnameserver ${(runningKubelet(host).config.clusterDNS as string[] | undefined)?.[0] ?? DNS_SERVER}`,
  ],
  [/dev\/udp[^\n]*\n *(\S+)/, ({ groups }) => (groups[0] === DNS_SERVER ? ANSWER.toString("base64") : "")],
];
