import { existsSync } from "node:fs";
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
  return unhealthy.length === 0 ? count : `${count}; not ${unhealthy.join(", ")}`;
}

function asText({ nodes, etcd, drift, warnings }: Status, isCompared: boolean): string {
  const sections = [table([HEADER, ...nodes.map(rowOf)]).join("\n"), ...coverageOf(nodes)];
  if (etcd !== undefined) sections.push(healthOf(etcd));
  if (warnings.length > 0) sections.push(`Releases:\n${bulleted(warnings)}`);
  if (drift.length > 0) sections.push(`Drift from the stack file:\n${bulleted(drift)}`);
  else if (isCompared) sections.push("No drift from the stack file.");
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
  if (found.problems.length > 0) throw new UserError(`Not all could be asked:\n${bulleted(found.problems)}`);
}
