import { existsSync } from "node:fs";
import { bulleted, UserError } from "../model/errors";
import { redact } from "../model/redact";
import type { Status } from "../model/status";
import { readStatus } from "../operations/status";
import { loadDeployment, stackFileOf } from "./deployed";
import { loadLayout } from "./stack-file";
import { table } from "./table";

function asText({ nodes, etcd, drift }: Status, isCompared: boolean): string {
  const rows = nodes.map(({ name, address, state, cordoned, version, updates, rebootDue, certificatesExpire }) => [
    ...[name, address, cordoned ? `${state}, cordoned` : state, version ?? "-", `${updates?.length ?? "?"}`],
    ...[rebootDue ? "due" : "-", certificatesExpire?.slice(0, 10) ?? "-"],
  ]);
  const ailing = etcd?.filter(({ healthy }) => !healthy).map(({ name }) => name) ?? [];
  const health =
    etcd &&
    `etcd: ${etcd.length - ailing.length} of ${etcd.length} members are healthy${ailing.length > 0 ? `; not ${ailing.join(", ")}` : ""}`;
  const differences =
    drift.length > 0 ? `Drift from the stack file:\n${bulleted(drift)}` : isCompared && "No drift from the stack file.";
  const header = ["NODE", "ADDRESS", "STATE", "VERSION", "UPDATES", "REBOOT", "CERTIFICATES"];
  return [table([header, ...rows]).join("\n"), health, differences].filter(Boolean).join("\n\n");
}

export async function status({ stack, json = false }: { stack?: string; json?: boolean }): Promise<void> {
  const [deployment, file] = [await loadDeployment(stack), await stackFileOf(stack)];
  // A program of the user's own has no settings to compare with.
  const layout = existsSync(file)
    ? await loadLayout(file).catch((error: Error) => void console.error(`warning: ${error.message}`))
    : undefined;
  const found = await readStatus(deployment, layout);
  const isCompared = layout !== undefined && found.nodes.some(({ state }) => state !== "unknown");
  console.log(redact(json ? JSON.stringify(found, null, 2) : asText(found, isCompared)));
  if (found.problems.length > 0) throw new UserError(`Not all could be asked:\n${bulleted(found.problems)}`);
}
