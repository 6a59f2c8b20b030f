import { endpointUrl } from "../model/endpoint";
import type { Layout } from "../model/layout/layout";
import { loadLayout } from "./stack-file";

function table(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

function asText({ config: { name, kubernetes }, backend, nodes, endpoint, mtu }: Layout): string {
  const pods = mtu.pod === null ? "" : ` -> ${kubernetes?.cni ?? ""} (-${mtu.network - mtu.pod}) -> pods ${mtu.pod}`;
  const facts = [
    ["Cluster", `${name}, on ${backend}`],
    [
      "Kubernetes",
      kubernetes ? `${kubernetes.version}, pods ${kubernetes.podCidr}, services ${kubernetes.serviceCidr}` : "none",
    ],
    ...(endpoint
      ? [["Endpoint", endpointUrl(endpoint) + (endpoint.routerId === undefined ? "" : " (virtual IP)")]]
      : []),
    ["MTU", `network ${mtu.network} -> NICs ${mtu.network}${pods}`],
  ];
  const heading = ["NODE", "ROLE", "ADDRESS", "POOL", ...(backend === "libvirt" ? ["MAC", "HYPERVISOR"] : [])];
  const rows = nodes.map((node) => [
    node.name,
    node.role,
    node.address,
    node.pool ?? "-",
    ...("mac" in node ? [node.mac, node.hypervisor.name] : []),
  ]);
  return [...table(facts), "", ...table([heading, ...rows])].join("\n");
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
