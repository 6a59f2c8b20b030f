// Brings a Magnum cluster to another template, through Magnum's upgrade call.
import { Magnum } from "../../clients/openstack/magnum";
import { Session } from "../../clients/openstack/session";
import { step } from "../../clients/progress";
import { UserError } from "../../model/errors";
import { driverOf } from "../../model/magnum/drivers";
import { type ClusterTemplate, hasFailed } from "../../model/magnum/objects";
import type { CloudSelector } from "../../model/openstack/credentials";
import { NO_PLAN } from "../../model/plan/plan";
import { whyNoUpgrade } from "../../model/versions";
import { GroupView } from "./group-view";
import { MagnumNodes, type NodesRequest } from "./nodes";
import { GroupSteps } from "./steps";

export interface UpgradeRequest extends Omit<NodesRequest, "name"> {
  cloud: CloudSelector;
  /** Its name or id. */
  template: string;
}

/** The capi-helm driver goes by the image, and the others by the label. */
async function versionOf(
  { nova }: GroupView,
  template: ClusterTemplate,
  byImage: boolean,
): Promise<string | undefined> {
  const written = byImage ? (await nova.images(template.image_id))[0]?.kube_version : template.labels?.kube_tag;
  return /\d+\.\d+\.\d+/.exec(written ?? "")?.[0];
}

async function refuseBadUpgrade(view: GroupView, target: ClusterTemplate): Promise<void> {
  const cluster = await view.magnum.cluster();
  const driver = driverOf(cluster);
  const current = await view.magnum.template(cluster.cluster_template_id);
  const [from, to] = await Promise.all([current, target].map((each) => versionOf(view, each, driver === "capi-helm")));
  const movesSystem =
    driver === "heat" && Object.keys(target.labels ?? {}).some((label) => label.startsWith("ostree_"));
  const lacksTag = to === undefined && driver !== "capi-helm" && !movesSystem ? "it has no kube_tag label." : undefined;
  const refusal = lacksTag ?? (from && to && whyNoUpgrade(from, to));
  if (refusal) throw new UserError(`${cluster.name} was not upgraded to the template ${target.name}: ${refusal}`);
}

/** On Heat, each group but the default ones has a stack of its own, and is upgraded by itself. */
async function groupsBehind(magnum: Magnum, target: ClusterTemplate): Promise<GroupView[]> {
  const behind: GroupView[] = [];
  for (const { name } of (await magnum.groups()).filter(({ is_default }) => !is_default)) {
    const view = new GroupView(magnum, name);
    const { labels, status, stack_id } = await view.get();
    if (labels.kube_tag !== undefined && labels.kube_tag === target.labels?.kube_tag && !hasFailed(status)) continue;
    if ((await view.heat.stack(stack_id))?.stack_status.startsWith("SUSPEND_"))
      throw new UserError(`${name}: is suspended, and so cannot be upgraded. Resume it first. Nothing was changed.`);
    behind.push(view);
  }
  return behind;
}

/** It finishes what a killed run has begun. */
export async function upgradeCluster(request: UpgradeRequest): Promise<void> {
  const magnum = new Magnum(await Session.of(request.cloud), request.clusterId);
  const target = await magnum.template(request.template);
  const controlPlane = new GroupView(magnum, "default-master");
  await new GroupSteps(controlPlane, request.timeoutSeconds).awaitIdleCluster();

  const cluster = await magnum.cluster();
  const hasHeat = driverOf(cluster) === "heat";
  const isBehind = cluster.cluster_template_id !== target.uuid || hasFailed(cluster.status);
  const groups = hasHeat ? await groupsBehind(magnum, target) : [];
  if (isBehind) await refuseBadUpgrade(controlPlane, target);
  if (isBehind && !hasHeat) await new MagnumNodes({ ...request, name: cluster.name }, NO_PLAN).refuseLossOfVolumes();

  for (const view of isBehind ? [controlPlane, ...groups] : groups)
    await step(view === controlPlane ? cluster.name : view.name, `upgrading to the template ${target.name}`, () =>
      new GroupSteps(view, request.timeoutSeconds).upgrade(target.uuid),
    );
}
