import { type Endpoint, endpointUrl } from "../model/endpoint";
import type { Layout } from "../model/layout/layout";
import { loadLayout } from "./stack-file";
import { table } from "./table";

function mtuLine({ config, mtu: { network, pod } }: Layout): string {
  if (network === null) return "the cloud's own";
  const overlay = config.kubernetes?.cni ?? config.openshift?.networkType ?? "";
  return `network ${network} -> NICs ${network}${pod === null ? "" : ` -> ${overlay} (-${network - pod}) -> pods ${pod}`}`;
}

function machineRows(layout: Layout): string[][] {
  if (layout.backend === "magnum") {
    const groups = Object.entries(layout.magnum.nodeGroups);
    const rows = groups.map(([name, { count, min = 0, max, flavor, suspended }]) =>
      [name, count, min, max ?? "-", flavor ?? "-", suspended ? "yes" : "no"].map(String),
    );
    return [["GROUP", "COUNT", "MIN", "MAX", "FLAVOR", "SUSPENDED"], ...rows];
  }
  if (layout.backend === "openshift") {
    const pools = Object.entries({ master: layout.openshift.controlPlane, worker: layout.openshift.workers });
    return [["POOL", "COUNT", "FLAVOR"], ...pools.map(([name, { count, flavor }]) => [name, `${count}`, flavor])];
  }
  const more = { hosts: [], libvirt: ["MAC", "HYPERVISOR"], openstack: ["FLAVOR", "ZONE"] }[layout.backend];
  const rows = layout.nodes.map((node) => [
    node.name,
    node.role,
    node.address,
    node.pool ?? "-",
    ...("mac" in node ? [node.mac, node.hypervisor.name] : []),
    ...("flavor" in node ? [node.flavor, node.zone ?? "-"] : []),
  ]);
  return [["NODE", "ROLE", "ADDRESS", "POOL", ...more], ...rows];
}

function kindOf({ routerId, localProxy }: Endpoint): string {
  if (localProxy !== undefined) return " (a proxy on each node)";
  return routerId === undefined ? "" : " (virtual IP)";
}

function asText(layout: Layout): string {
  const { config, backend, endpoint } = layout;
  const { name, kubernetes } = config;
  const facts = [["Cluster", `${name}, on ${backend}`]];
  if (kubernetes)
    facts.push(["Kubernetes", `${kubernetes.version}, pods ${kubernetes.podCidr}, services ${kubernetes.serviceCidr}`]);
  if (config.k3s) facts.push(["k3s", config.k3s.version]);
  if (config.microk8s) facts.push(["MicroK8s", config.microk8s.channel]);
  if (config.patching) facts.push(["Patching", `revision ${config.patching.revision}`]);
  if (endpoint) facts.push(["Endpoint", endpointUrl(endpoint) + kindOf(endpoint)]);
  return [...table([...facts, ["MTU", mtuLine(layout)]]), "", ...table(machineRows(layout))].join("\n");
}

function asJson({ config, backend, nodes, endpoint, mtu }: Layout): string {
  const listed = nodes.map(({ name, role, address }) => ({ name, role, address }));
  return JSON.stringify(
    { name: config.name, backend, endpoint: endpoint ? endpointUrl(endpoint) : null, nodes: listed, mtu },
    null,
    2,
  );
}

export async function check(file: string, { json = false }: { json?: boolean }): Promise<void> {
  const layout = await loadLayout(file);
  console.log(json ? asJson(layout) : asText(layout));
}
