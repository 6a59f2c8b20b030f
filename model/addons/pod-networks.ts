import { cidrOfFamily, familiesIn } from "../addresses";
import type { KubernetesConfig } from "../config/kubernetes";
import { overheadOf } from "../mtu";
import { merge, type Tree, valueAt } from "../objects";

export interface NetworkFacts {
  podCidr: string;
  networkMtu: number;
}

interface Probe {
  exec?: { command: string[] };
}

interface Container {
  name: string;
  livenessProbe?: Probe;
  readinessProbe?: Probe;
  env?: { name: string }[];
}

/** In kube-system. */
export const DAEMON_SETS = { calico: "calico-node", cilium: "cilium" };

export const calicoManifest = ({ manifest, version }: KubernetesConfig["calico"]): string =>
  manifest ?? `https://raw.githubusercontent.com/projectcalico/calico/v${version}/manifests/calico.yaml`;

/** Without BGP there is no BIRD to ask. The rest of the command differs between releases. */
function withoutBird(probe: Probe | undefined): Probe | undefined {
  if (probe?.exec === undefined) return probe;
  return { ...probe, exec: { command: probe.exec.command.filter((word) => !/^--?bird6?-/.test(word)) } };
}

function calicoVariables(podCidr: string): Record<string, string> {
  const ipv4 = cidrOfFamily(podCidr, "IPv4");
  const ipv6 = cidrOfFamily(podCidr, "IPv6");
  // Left to itself it takes the first interface, or the virtual IP.
  const detection = "kubernetes-internal-ip";
  const withIpv4 = ipv4 && {
    CALICO_IPV4POOL_CIDR: ipv4,
    CALICO_IPV4POOL_IPIP: "Never",
    CALICO_IPV4POOL_VXLAN: "Always",
    IP_AUTODETECTION_METHOD: detection,
  };
  const withIpv6 = ipv6 && {
    CALICO_IPV6POOL_CIDR: ipv6,
    CALICO_IPV6POOL_VXLAN: "Always",
    CALICO_IPV6POOL_NAT_OUTGOING: "true",
    IP6: "autodetect",
    IP6_AUTODETECTION_METHOD: detection,
    FELIX_IPV6SUPPORT: "true",
  };
  return { ...(withIpv4 || { IP: "none" }), ...withIpv6 };
}

/** The template is not JSON until Calico has filled it in. */
function withIpv6Ipam(template: unknown, podCidr: string): string {
  const ipam = '"type": "calico-ipam"';
  const hasIpv4 = familiesIn(podCidr).includes("IPv4");
  return String(template).replace(ipam, `${ipam}, "assign_ipv4": "${hasIpv4}", "assign_ipv6": "true"`);
}

/** One of calico.yaml's objects, set to VXLAN, the pods' range, the pods' MTU and the nodes' own addresses. */
export function adaptCalico(object: Tree, { podCidr, networkMtu }: NetworkFacts): Tree {
  const id = `${String(object.kind)} ${String(valueAt(object, ["metadata", "name"]))}`;
  if (id === "ConfigMap calico-config") {
    const data: Tree = { calico_backend: "vxlan", veth_mtu: `${networkMtu - overheadOf({ cni: "calico", podCidr })}` };
    if (familiesIn(podCidr).includes("IPv6"))
      data.cni_network_config = withIpv6Ipam(valueAt(object, ["data", "cni_network_config"]), podCidr);
    return merge(object, { data });
  }
  if (id !== "DaemonSet calico-node") return object;

  const variables = calicoVariables(podCidr);
  const containers = (valueAt(object, ["spec", "template", "spec", "containers"]) as Container[]).map((container) => {
    const env = [
      ...(container.env ?? []).filter(({ name }) => !(name in variables)),
      ...Object.entries(variables).map(([name, value]) => ({ name, value })),
    ];
    if (container.name !== "calico-node") return container;
    const { livenessProbe, readinessProbe } = container;
    return {
      ...container,
      env,
      livenessProbe: withoutBird(livenessProbe),
      readinessProbe: withoutBird(readinessProbe),
    };
  });
  return merge(object, { spec: { template: { spec: { containers } } } });
}

function ciliumFamilies(podCidr: string): Tree {
  const families = familiesIn(podCidr);
  if (!families.includes("IPv6")) return {};
  const underlayProtocol = families[0]?.toLowerCase();
  return { ipv4: { enabled: families.includes("IPv4") }, ipv6: { enabled: true }, underlayProtocol };
}

/** Cilium takes the network's MTU and subtracts by itself. It uses the interface that has the node's address. */
export const ciliumValues = ({ values }: KubernetesConfig["cilium"], { podCidr, networkMtu }: NetworkFacts): Tree =>
  merge(
    {
      MTU: networkMtu,
      ipam: { mode: "kubernetes" },
      routingMode: "tunnel",
      tunnelProtocol: "vxlan",
      ...ciliumFamilies(podCidr),
      // Hubble's certificates would be made anew at every preview.
      envoy: { enabled: false },
      hubble: { enabled: false },
      image: { useDigest: false },
      operator: { image: { useDigest: false } },
    },
    values,
  );

export const ciliumImages = ({ version }: KubernetesConfig["cilium"]): string[] =>
  ["cilium", "operator-generic"].map((name) => `quay.io/cilium/${name}:v${version}`);
