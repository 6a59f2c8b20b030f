// etcd goes to its next minor only from a late patch release, which is later than the one that kubeadm brings.
import { step, waitFor } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { messageOf, UserError } from "../../../model/errors";
import { choosesEtcd, ownEtcdTag } from "../../../model/etcd";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { etcdStepsBetween } from "../../../model/releases/path";
import { factsOf } from "../../../model/releases/support";
import { etcdImageScript, ETCD_VERSION, pullEtcdScript } from "../../../model/scripts/etcd";
import { isOlderRelease } from "../../../model/versions";
import type { IdentifiedNode } from "../../cluster/identify";
import { forAll } from "../../concurrency";
import type { ManagedCluster, Roll } from "../distribution";

type Cluster = ManagedCluster<KubeadmSettings>;

/** Undefined if its etcd is not kubeadm's static pod. */
export async function etcdVersion(machine: KnownMachine): Promise<string | undefined> {
  const answer = await Host.of(machine).run("reading etcd's version", ETCD_VERSION);
  if (answer.trim() === "external") return undefined;
  const version = /"etcdserver": ?"([\d.]+)/.exec(answer)?.[1];
  if (version === undefined) throw new UserError(`${machine.name}: etcd's answer names no version.`);
  return version;
}

/** The steps that each member lacks, for those that lack any. */
async function stepsTo(tag: string, { controlPlanes }: Roll): Promise<{ node: IdentifiedNode; steps: string[] }[]> {
  if (etcdStepsBetween("0.0.0", tag).length === 0) return [];
  const members = await forAll(controlPlanes, async (node) => {
    const version = await etcdVersion(node.machine);
    return { node, steps: version === undefined ? [] : etcdStepsBetween(version, tag) };
  });
  return members.filter(({ steps }) => steps.length > 0);
}

export async function whyNotOwnEtcd({ settings }: Cluster, roll: Roll): Promise<string | undefined> {
  const tag = ownEtcdTag(settings.spec);
  if (tag === undefined || roll.skippedChecks.includes("etcd")) return undefined;
  const [member] = await stepsTo(tag, roll);
  if (member === undefined) return undefined;
  return `etcd on ${member.node.name} is too old to go to ${tag}. Set kubernetes.kubeadm.cluster.etcd.local.imageTag to ${member.steps[0]} first, or name etcd in skipUpgradeChecks.`;
}

async function moveMember({ rules }: Cluster, { machine }: IdentifiedNode, tag: string): Promise<void> {
  const doing = `moving etcd to ${tag}`;
  await step(machine.name, doing, () => Host.of(machine).run(doing, etcdImageScript(tag)));
  const obstacle = async (): Promise<string | undefined> => {
    const version = (await etcdVersion(machine)) ?? "";
    return isOlderRelease(version, tag) ? `it runs ${version}` : undefined;
  };
  await waitFor(machine.name, `etcd ${tag}`, rules.timeoutSeconds, () => obstacle().catch(messageOf));
}

/** Brings every member, one at a time, to where the etcd of the cluster's next version can follow. */
export async function takeEtcdSteps(cluster: Cluster, roll: Roll): Promise<void> {
  const { spec } = cluster.settings;
  if (!choosesEtcd(spec) || roll.skippedChecks.includes("etcd")) return;
  const goal = factsOf(spec.version).etcd;
  const members = await stepsTo(goal, roll);
  for (const tag of etcdStepsBetween("0.0.0", goal)) {
    const due = members.filter(({ steps }) => steps.includes(tag)).map(({ node }) => node);
    await forAll(due, ({ machine }) => Host.of(machine).run("fetching etcd", pullEtcdScript(tag), { seconds: 1800 }));
    await cluster.disruptor.roll(
      "The upgrade of etcd",
      due.map((node) => ({ node, loss: "services", work: () => moveMember(cluster, node, tag) })),
    );
  }
}
