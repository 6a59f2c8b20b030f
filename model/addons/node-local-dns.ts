// A cache of the cluster's DNS on each node.
import { hostAndPort, serviceAddress } from "../addresses";
import type { KubernetesConfig } from "../config/kubernetes";
import type { KubernetesObject } from "../kubernetes-objects";
import { workload } from "../render/rbac";

const NAME = "node-local-dns";
const UPSTREAM = "kube-dns-upstream";
const namespace = "kube-system";
const HEALTH_PORT = 9254;

export interface ClusterDns {
  domain: string;
  /** That of the Service kube-dns. */
  address: string;
  /** kube-proxy then holds that address on each node itself. */
  usesIpvs?: boolean;
}

export const clusterDnsOf = ({ dnsDomain, serviceCidr, kubeProxy }: KubernetesConfig): ClusterDns => ({
  domain: dnsDomain,
  address: serviceAddress(serviceCidr, 10) ?? "",
  usesIpvs: kubeProxy?.mode === "ipvs",
});

/** The program fills in the two words that start with __PILLAR__. */
function corefile(domain: string, addresses: string[]): string {
  const zone = (names: string, own: string[]): string =>
    [
      `${names} {`,
      ...["errors", "reload", "loop", `bind ${addresses.join(" ")}`, "prometheus :9253", ...own].map(
        (line) => `  ${line}`,
      ),
      "}\n",
    ].join("\n");
  const inCluster = ["cache 30 {", "  denial 9984 5", "}", "forward . __PILLAR__CLUSTER__DNS__ {", "  force_tcp", "}"];
  return [
    zone(`${domain}:53`, [...inCluster, `health ${hostAndPort(addresses[0] ?? "", HEALTH_PORT)}`]),
    zone("in-addr.arpa:53", inCluster),
    zone("ip6.arpa:53", inCluster),
    zone(".:53", ["cache 30", "forward . __PILLAR__UPSTREAM__SERVERS__"]),
  ].join("");
}

/** Unless kube-proxy uses IPVS, it answers at the Service's address too, so that no pod need be told of it. */
export function nodeLocalDns(image: string, address: string, dns: ClusterDns): KubernetesObject[] {
  const addresses = dns.usesIpvs ? [address] : [address, dns.address];
  const container = {
    name: NAME,
    image,
    args: [
      "-localip",
      addresses.join(),
      "-conf",
      "/etc/Corefile",
      "-upstreamsvc",
      UPSTREAM,
      "-health-port",
      `${HEALTH_PORT}`,
    ],
    securityContext: { capabilities: { add: ["NET_ADMIN"] } },
    resources: { requests: { cpu: "25m", memory: "32Mi" } },
    livenessProbe: {
      httpGet: { host: address, port: HEALTH_PORT, path: "/health" },
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
    },
    volumeMounts: [
      { name: "lock", mountPath: "/run/xtables.lock" },
      { name: "config", mountPath: "/etc/coredns" },
      { name: "stub-domains", mountPath: "/etc/kube-dns" },
    ],
  };
  const ports = ["UDP", "TCP"].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol }));
  return [
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: UPSTREAM, namespace },
      spec: { selector: { "k8s-app": "kube-dns" }, ports },
    },
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: NAME, namespace },
      data: { "Corefile.base": corefile(dns.domain, addresses) },
    },
    workload("DaemonSet", NAME, {
      hostNetwork: true,
      dnsPolicy: "Default",
      automountServiceAccountToken: false,
      priorityClassName: "system-node-critical",
      tolerations: [{ operator: "Exists" }],
      containers: [container],
      volumes: [
        { name: "lock", hostPath: { path: "/run/xtables.lock", type: "FileOrCreate" } },
        { name: "config", configMap: { name: NAME } },
        { name: "stub-domains", configMap: { name: "kube-dns", optional: true } },
      ],
    }),
  ];
}
