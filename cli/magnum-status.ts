import type { DeployedMagnum } from "../model/deployment";
import { bulleted } from "../model/errors";
import { hasFailed, isBusy } from "../model/magnum/objects";
import { type MagnumStatus, readMagnumStatus } from "../operations/magnum/status";
import { table } from "./table";

function asText(cluster: MagnumStatus): string {
  const { name, status, driver, version, nodeGroups } = cluster;
  const groups = nodeGroups.map((group) =>
    [group.name, group.role, group.status, group.count, group.min, group.max ?? "-"].map(String),
  );
  const servers = nodeGroups.flatMap((group) =>
    group.servers.map((server) => [server.name, group.name, server.address || "-"]),
  );
  const listed = (title: string, applies: (status: string) => boolean): string[] => {
    const found = [cluster, ...nodeGroups].filter((each) => applies(each.status));
    const lines = found.map((each) => `${each.name} is ${each.status}${each.reason ? `: ${each.reason}` : ""}`);
    return lines.length > 0 ? [`${title}:\n${bulleted(lines)}`] : [];
  };
  return [
    `${name} is ${status}, on the ${driver} driver${version ? `, with Kubernetes ${version}` : ""}.`,
    table([["GROUP", "ROLE", "STATUS", "COUNT", "MIN", "MAX"], ...groups]).join("\n"),
    ...(servers.length > 0 ? [table([["SERVER", "GROUP", "ADDRESS"], ...servers]).join("\n")] : []),
    ...listed("Under way", isBusy),
    ...listed("Failed", hasFailed),
  ].join("\n\n");
}

export async function magnumStatus(deployed: DeployedMagnum, json = false): Promise<void> {
  const found = await readMagnumStatus(deployed);
  console.log(json ? JSON.stringify(found, null, 2) : asText(found));
}
