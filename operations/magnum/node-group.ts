import { Mutex } from "async-mutex";
import { Magnum } from "../../clients/openstack/magnum";
import { CloudError, Session } from "../../clients/openstack/session";
import type { DrainPolicy } from "../../model/config/kubernetes";
import type { NodeGroupConfig } from "../../model/config/magnum";
import { UserError } from "../../model/errors";
import {
  creationRequest,
  type GroupServer,
  mismatches,
  OWNER_LABEL,
  planResize,
  withoutOwner,
} from "../../model/magnum/node-group";
import { hasFailed, type Labels, type NodeGroup } from "../../model/magnum/objects";
import type { CloudSelector } from "../../model/openstack/credentials";
import { GroupView } from "./group-view";
import { MagnumNodes } from "./nodes";
import { GroupSteps } from "./steps";

export interface GroupRequest {
  cloud: CloudSelector;
  clusterId: string;
  /** In Magnum. */
  name: string;
  owner: string;
  wanted: NodeGroupConfig;
  kubeconfig: string;
  drain: DrainPolicy;
  timeoutSeconds: number;
}

export interface GroupFacts {
  uuid: string;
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

const turns = new Map<string, Mutex>();

export const viewOf = async ({ cloud, clusterId, name }: GroupRequest): Promise<GroupView> =>
  new GroupView(new Magnum(await Session.of(cloud), clusterId), name);

/** One operation for a cluster at a time. */
function inTurn<Result>(request: GroupRequest, work: (tools: Tools) => Promise<Result>): Promise<Result> {
  const turn = turns.get(request.clusterId) ?? new Mutex();
  turns.set(request.clusterId, turn);
  return turn.runExclusive(async () => {
    const view = await viewOf(request);
    const tools = {
      view,
      steps: new GroupSteps(view, request.timeoutSeconds),
      nodes: new MagnumNodes(request.kubeconfig, request.drain),
    };
    return work(tools).catch((error: unknown) => {
      throw error instanceof CloudError ? new UserError(`${request.name}: ${error.message}`) : error;
    });
  });
}

/** A stack that failed to suspend or resume has some servers in each state, and can only be suspended again. */
const isAsleep = (status = ""): boolean => status.startsWith("SUSPEND_") || status === "RESUME_FAILED";

export async function factsOf(view: GroupView, group: NodeGroup): Promise<GroupFacts> {
  return {
    ...{ uuid: group.uuid, stackId: group.stack_id ?? "", addresses: (group.node_addresses ?? []).filter(Boolean) },
    ...{ count: group.node_count, min: group.min_node_count, max: group.max_node_count },
    suspended: isAsleep((await view.heat.stack(group.stack_id))?.stack_status),
    servers: await view.servers(group),
    ...{
      labelsAdded: withoutOwner(group.labels_added),
      labelsSkipped: group.labels_skipped,
      labelsOverridden: group.labels_overridden,
    },
  };
}

const NO_HEAT =
  "cannot be suspended, as it has no Heat stack: this cloud's Magnum does not use Heat. Set its count to 0 instead.";

async function make({ view, steps }: Tools, { name, owner, wanted }: GroupRequest): Promise<void> {
  const cluster = await view.magnum.cluster();
  const hasHeat = (await view.heat.stack(cluster.stack_id)) !== undefined;
  if (wanted.suspended && !hasHeat) throw new UserError(`${name}: ${NO_HEAT}`);
  if (wanted.dockerVolume !== undefined && !cluster.docker_volume_size && hasHeat)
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

async function converge(
  { view, steps, nodes }: Tools,
  { name, wanted }: GroupRequest,
  removed: string[],
): Promise<GroupFacts> {
  const group = await view.get();
  const status = (await view.heat.stack(group.stack_id))?.stack_status;
  if (wanted.suspended && status === undefined) throw new UserError(`${name}: ${NO_HEAT}`);
  const gone = [
    ...removed,
    ...(await alreadyDeleted(
      view,
      wanted.remove.filter((entry) => !removed.includes(entry)),
    )),
  ];
  const resize = planResize(group, await view.servers(group), wanted, gone);
  const resizes = resize.count !== group.node_count || resize.leaving.length > 0 || hasFailed(group.status);

  const wakes = isAsleep(status) && (resizes || !wanted.suspended);
  if (wakes && status !== "SUSPEND_COMPLETE") await steps.setSuspended("suspend");
  if (wakes) await steps.setSuspended("resume");

  const { min = 0, max = null } = wanted;
  if (resizes) {
    // Magnum keeps the count within the bounds at every moment.
    const wide = max === null || group.max_node_count === null ? null : Math.max(max, group.max_node_count);
    await steps.setBounds(Math.min(min, group.min_node_count), wide);
    await nodes.drain(resize.leaving);
    await steps.resize(resize);
    await nodes.forget(resize.leaving);
    await steps.awaitIdleCluster();
  }
  await steps.setBounds(min, max);

  const servers = await view.servers(await view.get());
  if (wanted.suspended && (wakes || status !== "SUSPEND_COMPLETE")) {
    await nodes.drain(servers);
    await steps.setSuspended("suspend");
  } else if (!wanted.suspended && (wakes || status === "RESUME_COMPLETE")) await nodes.uncordon(servers);
  return factsOf(view, await view.get());
}

/** Makes the group, or takes over one that is ours or may be adopted. */
export function establishGroup(request: GroupRequest): Promise<GroupFacts> {
  const { name, owner, wanted } = request;
  return inTurn(request, async (tools) => {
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

export const changeGroup = (request: GroupRequest, removed: string[]): Promise<GroupFacts> =>
  inTurn(request, (tools) => tools.steps.awaitIdleCluster().then(() => converge(tools, request, removed)));

/** A default group goes only with its cluster. */
export function deleteGroup(request: GroupRequest, { drains }: { drains: boolean }): Promise<void> {
  return inTurn(request, async ({ view, steps, nodes }) => {
    if ((await view.find())?.is_default !== false) return;
    await steps.awaitIdleCluster();
    const group = await view.find();
    if (group === undefined) return;
    const servers = drains ? await view.servers(group) : [];
    await nodes.drain(servers);
    await steps.delete();
    await nodes.forget(servers);
    await steps.awaitIdleCluster();
  });
}
