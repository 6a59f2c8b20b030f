import { existsSync } from "node:fs";
import { ageOf } from "../model/node-health";
import { CONFIG_KEY } from "../model/config/cluster";
import { bulleted, messageOf, UserError } from "../model/errors";
import type { Layout } from "../model/layout/layout";
import { describeUnchecked } from "../model/patching/updates";
import { redact } from "../model/redact";
import type { NodeStatus, Status } from "../model/status";
import { readStatus } from "../operations/status";
import { chooseDeployment, readDeployments, readMagnumClusters } from "../model/deployment";
import { type ClusterChoice, exportState, stackFileOf } from "./deployed";
import { magnumStatus } from "./magnum-status";
import { loadLayout } from "./stack-file";
import { table } from "./table";

const HEADER = ["NODE", "ADDRESS", "STATE", "VERSION", "UPDATES", "REBOOT", "CERTIFICATES"];

function updatesOf({ updates, securityFixes = [], coverage }: NodeStatus): string {
  if (updates === undefined) return "?";
  const more = coverage?.unchecked.length ? " or more" : "";
  return `${updates.length}${more}${securityFixes.length > 0 ? ` (${securityFixes.length} security)` : ""}`;
}

function coverageOf(nodes: NodeStatus[]): string[] {
  const date = nodes.find(({ coverage }) => coverage?.date)?.coverage?.date;
  const gaps = nodes.flatMap(({ name, coverage }) =>
    coverage?.unchecked.length ? `${name}: ${describeUnchecked(coverage.unchecked.length)}` : [],
  );
  return [
    ...(date === undefined ? [] : [`The updates are those that upstream had on ${date}, when the bundle was made.`]),
    ...(gaps.length > 0 ? [`Not checked:\n${bulleted(gaps)}`] : []),
  ];
}

function rowOf(node: NodeStatus): string[] {
  const none = node.updates === undefined ? "?" : "-";
  return [
    node.name,
    node.address,
    node.cordoned ? `${node.state}, cordoned` : node.state,
    node.version ?? "-",
    updatesOf(node),
    node.rebootDue ? "due" : none,
    node.certificatesExpire?.slice(0, 10) ?? none,
  ];
}

function healthOf(etcd: NonNullable<Status["etcd"]>): string {
  const unhealthy = etcd.filter(({ healthy }) => !healthy).map(({ name }) => name);
  const count = `etcd: ${etcd.length - unhealthy.length} of ${etcd.length} members are healthy`;
  const mib = (key: "bytes" | "bytesInUse"): number =>
    Math.ceil(Math.max(...etcd.map((member) => member[key] ?? 0)) / 2 ** 20);
  const size =
    mib("bytes") > 0 ? `. The largest takes ${mib("bytes")} MiB, and ${mib("bytesInUse")} MiB are in use.` : "";
  return `${count}${unhealthy.length === 0 ? "" : `; not ${unhealthy.join(", ")}`}${size}`;
}

const backupOf = (time: string | null): string =>
  time === null
    ? "No scheduled backup has been made yet."
    : `The last good backup is ${ageOf(new Date(time), new Date())} old.`;

function asText(found: Status, isCompared: boolean): string {
  const { nodes, etcd, lastBackup, drift } = found;
  const sections = [table([HEADER, ...nodes.map(rowOf)]).join("\n"), ...coverageOf(nodes)];
  if (etcd !== undefined) sections.push(healthOf(etcd));
  if (lastBackup !== undefined) sections.push(backupOf(lastBackup));
  const lists = {
    "Pending certificate requests, by": found.pendingCertificates,
    Releases: found.warnings,
    "Worth doing": found.advice,
    "Drift from the stack file": drift,
  };
  for (const [title, items] of Object.entries(lists))
    if (items.length > 0) sections.push(`${title}:\n${bulleted(items)}`);
  if (drift.length === 0 && isCompared) sections.push("No drift from the stack file.");
  return sections.join("\n\n");
}

/** A program of the user's own has no settings to compare with. */
async function layoutIfAny(file: string, stack?: string): Promise<Layout | undefined> {
  if (!existsSync(file)) return undefined;
  return loadLayout(file, stack).catch((error: unknown) => {
    if (messageOf(error).includes(`it has no "${CONFIG_KEY}"`)) return undefined;
    throw error;
  });
}

export async function status({ stack, cluster, json }: ClusterChoice & { json?: boolean }): Promise<void> {
  const state = await exportState(stack);
  const deployments = readDeployments(state);
  const deployment = chooseDeployment([...deployments, ...readMagnumClusters(state)], cluster);
  if ("clusterId" in deployment) return magnumStatus(deployment, json);
  const problems: string[] = [];
  const written = await layoutIfAny(await stackFileOf(stack), stack).catch((error: unknown) => {
    problems.push(`Drift is unknown: ${messageOf(error)}`);
    return undefined;
  });
  const layout = deployments.length === 1 || written?.config.name === deployment.name ? written : undefined;

  const found = await readStatus(deployment, layout);
  found.problems.push(...problems);
  const isCompared = layout !== undefined && found.nodes.every(({ state }) => state !== "unknown");
  console.log(redact(json ? JSON.stringify(found, null, 2) : asText(found, isCompared)));
  const failures = Object.entries({
    "The cluster is unhealthy": found.faults,
    "Not all could be asked": found.problems,
  })
    .filter(([, items]) => items.length > 0)
    .map(([title, items]) => `${title}:\n${bulleted(items)}`);
  if (failures.length > 0) throw new UserError(failures.join("\n"));
}
