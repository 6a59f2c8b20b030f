import { Mutex } from "async-mutex";
import { Magnum } from "../../clients/openstack/magnum";
import { CloudError, Session } from "../../clients/openstack/session";
import type { NodeGroupConfig } from "../../model/config/magnum";
import { UserError } from "../../model/errors";
import { type Driver, driverOf, ignoredSettings, whyDriverCannot } from "../../model/magnum/drivers";
import {
  creationRequest,
  type GroupServer,
  inEffect,
  mismatches,
  OWNER_LABEL,
  planResize,
  withoutOurMarks,
} from "../../model/magnum/node-group";
import { hasFailed, type Labels, type NodeGroup } from "../../model/magnum/objects";
import type { CloudSelector } from "../../model/openstack/credentials";
import { planGroupDeletion } from "../../model/plan/magnum";
import type { Plan } from "../../model/plan/plan";
import { GroupView } from "./group-view";
import { MagnumNodes, type NodesRequest } from "./nodes";
import { prepareResize } from "./resize";
import { GroupSteps } from "./steps";

export interface GroupRequest extends NodesRequest {
  cloud: CloudSelector;
  owner: string;
  wanted: NodeGroupConfig;
}

export interface GroupFacts {
  uuid: string;
  /** Absent in what earlier releases stored. */
  driver?: Driver;
  stackId: string;
  count: number;
  min: number;
  max: number | null;
  suspended: boolean;
  servers: GroupServer[];
  /** As Magnum has them: floating IPs, where nodes have those. */
  addresses: string[];
  labelsAdded: Labels;
  labelsSkipped: Labels;
  /** With the cluster's values. */
  labelsOverridden: Labels;
}

interface Tools {
  view: GroupView;
  steps: GroupSteps;
  nodes: MagnumNodes;
}

const locks = new Map<string, Mutex>();

export const viewOf = async ({ cloud, clusterId, name }: GroupRequest): Promise<GroupView> =>
  new GroupView(new Magnum(await Session.of(cloud), clusterId), name);

/** One operation for a cluster at a time. */
function exclusively<Result>(
  request: GroupRequest,
  plan: Plan,
  work: (tools: Tools) => Promise<Result>,
): Promise<Result> {
  const lock = locks.get(request.clusterId) ?? new Mutex();
  locks.set(request.clusterId, lock);
  return lock.runExclusive(async () => {
    const view = await viewOf(request);
    const tools = {
      view,
      steps: new GroupSteps(view, request.timeoutSeconds),
      nodes: new MagnumNodes(request, plan),
    };
    return work(tools).catch((error: unknown) => {
      throw error instanceof CloudError ? new UserError(`${request.name}: ${error.message}`) : error;
    });
  });
}

/** A stack that failed to suspend or resume has some servers in each state, and can only be suspended again. */
const isSuspended = (status = ""): boolean => status.startsWith("SUSPEND_") || status === "RESUME_FAILED";

export async function factsOf(view: GroupView, group: NodeGroup, wanted: NodeGroupConfig): Promise<GroupFacts> {
  const isEmptied = inEffect(wanted) !== wanted && group.node_count === 0;
  return {
    uuid: group.uuid,
    driver: driverOf(await view.magnum.cluster()),
    stackId: group.stack_id ?? "",
    addresses: (group.node_addresses ?? []).filter(Boolean),
    count: group.node_count,
    min: group.min_node_count,
    max: group.max_node_count,
    suspended: isEmptied || isSuspended((await view.heat.stack(group.stack_id))?.stack_status),
    servers: await view.servers(group),
    labelsAdded: withoutOurMarks(group.labels_added),
    labelsSkipped: withoutOurMarks(group.labels_skipped),
    labelsOverridden: group.labels_overridden,
  };
}

async function make({ view, steps }: Tools, { name, owner, wanted: written }: GroupRequest): Promise<void> {
  const wanted = inEffect(written);
  const cluster = await view.magnum.cluster();
  const driver = driverOf(cluster);
  const refusal = whyDriverCannot(driver, wanted, false);
  if (refusal !== undefined) throw new UserError(`${name}: ${refusal}`);
  const ignored = ignoredSettings(driver, wanted);
  if (ignored.length > 0)
    throw new UserError(
      `${name}: this cloud's Magnum has the ${driver} driver, which ignores a group's ${ignored.join(" and ")}. Leave that out.`,
    );
  if (wanted.dockerVolume !== undefined && !cluster.docker_volume_size && driver === "heat")
    throw new UserError(
      `${name}: Magnum cannot give a group a Docker volume in a cluster that has none. Leave out dockerVolume.`,
    );
  try {
    await steps.create(creationRequest(name, owner, wanted));
  } catch (error) {
    // It would be in no state, and so outlive the stack.
    if ((await view.find())?.status === "CREATE_FAILED") await steps.delete().catch(() => undefined);
    throw error;
  }
}

/** The entries of `remove` that name a deleted server, as after a run that was killed. */
async function alreadyDeleted(view: GroupView, entries: string[]): Promise<string[]> {
  const all = entries.length === 0 ? [] : await view.nova.servers({ withDeleted: true });
  return entries.filter((entry) => {
    const named = all.filter(({ id, name }) => entry === id || entry === name);
    return named.length > 0 && named.every(({ status }) => status === "DELETED");
  });
}

/** Under a driver that names its servers in an unknown way, none are found although there are some. */
async function requireKnownServers({ view, nodes }: Tools, group: NodeGroup, servers: GroupServer[]): Promise<void> {
  if (servers.length > 0 || group.node_count === 0 || group.status === "CREATE_FAILED") return;
  if ((await view.heat.stack(group.stack_id)) === undefined)
    nodes.requireConsent("its servers cannot be told from others, so its nodes cannot be drained.");
}

async function converge(tools: Tools, request: GroupRequest, removed: string[]): Promise<GroupFacts> {
  const { view, steps, nodes } = tools;
  const wanted = inEffect(request.wanted);
  const cluster = await view.magnum.cluster();
  const group = await view.get();
  const status = (await view.heat.stack(group.stack_id))?.stack_status;

  const servers = await view.servers(group);
  const asked = wanted.remove.filter((entry) => !removed.includes(entry));
  const deleted = await alreadyDeleted(view, asked);
  const refusal = whyDriverCannot(driverOf(cluster), wanted, asked.length > deleted.length);
  if (refusal !== undefined) throw new UserError(`${request.name}: ${refusal} Nothing was changed.`);
  const resize = planResize(group, servers, wanted, [...removed, ...deleted]);
  const resizes = resize.count !== group.node_count || resize.leaving.length > 0 || hasFailed(group.status);
  const wakes = isSuspended(status) && (resizes || !wanted.suspended);
  const suspends = wanted.suspended && (wakes || status !== "SUSPEND_COMPLETE");

  if (resize.count < group.node_count) await requireKnownServers(tools, group, servers);
  const doResize = resizes
    ? await prepareResize(steps, nodes, { ...resize, cluster, group, servers, wanted })
    : undefined;
  const staying = servers.filter((server) => !resize.leaving.includes(server));
  if (suspends || wakes) await nodes.locate(staying, suspends ? "pods" : "nothing");

  if (wakes && status !== "SUSPEND_COMPLETE") await steps.setSuspended("suspend");
  if (wakes) await steps.setSuspended("resume");
  // Before the resize, which may fail, and whose drain needs room.
  if (wakes || !wanted.suspended) await nodes.readmit(staying);
  await doResize?.();
  await steps.setBounds(wanted.min ?? 0, wanted.max ?? null);

  if (suspends) {
    const all = await nodes.locate(await view.servers(await view.get()), "pods");
    await nodes.takeOut(all, "pods", () => steps.setSuspended("suspend"));
  }
  return factsOf(view, await view.get(), request.wanted);
}

/** Makes the group, or takes over one that is ours or may be adopted. */
export function establishGroup(request: GroupRequest, plan: Plan): Promise<GroupFacts> {
  const { name, owner, wanted } = request;
  return exclusively(request, plan, async (tools) => {
    await tools.steps.awaitIdleCluster();
    const found = await tools.view.find();
    const isOurs = found?.labels[OWNER_LABEL] === owner;
    if (found && !isOurs && !found.is_default && !wanted.adopt)
      throw new UserError(`${name}: the cluster has a node group of that name already. To manage it here, set adopt.`);
    const isBroken = isOurs && found.status === "CREATE_FAILED";
    const differences = found && !isBroken ? mismatches(found, wanted) : [];
    if (differences.length > 0)
      throw new UserError(`${name}: cannot be adopted as it is written: ${differences.join(", ")}.`);
    if (isBroken) await tools.steps.delete().then(() => tools.steps.awaitIdleCluster());
    const isNew = found === undefined || isBroken;
    if (isNew) await make(tools, request).then(() => tools.steps.awaitIdleCluster());
    // What `remove` lists was in the group that this one replaces.
    return converge(tools, request, isNew ? wanted.remove : []);
  });
}

export function changeGroup(request: GroupRequest, removed: string[], plan: Plan): Promise<GroupFacts> {
  return exclusively(request, plan, async (tools) => {
    await tools.steps.awaitIdleCluster();
    return converge(tools, request, removed);
  });
}

/** A default group goes only with its cluster. */
export function deleteGroup(request: GroupRequest, { drains }: { drains: boolean }): Promise<void> {
  return exclusively(request, planGroupDeletion(request.name), async (tools) => {
    const { view, steps, nodes } = tools;
    if ((await view.find())?.is_default !== false) return;
    await steps.awaitIdleCluster();
    const group = await view.find();
    if (group === undefined) return;
    const servers = drains ? await view.servers(group) : [];
    if (drains) await requireKnownServers(tools, group, servers);
    await nodes.remove(await nodes.locate(servers, "membership"), () => steps.delete());
    await steps.awaitIdleCluster();
  });
}
