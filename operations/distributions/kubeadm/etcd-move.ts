// Moves an etcd that runs as a service on the control planes into static pods, one member at a time.
import { report, step, waitFor } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { firstTagOf, interimTagOf, speaksV2, whyNoMove } from "../../../model/adoption/etcd-service";
import type { EtcdService } from "../../../model/adoption/survey";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { messageOf, UserError } from "../../../model/errors";
import { findMember, nameOf } from "../../../model/etcd";
import { PKI_FOLDER } from "../../../model/host-paths";
import type { KubeadmSettings } from "../../../model/node-settings";
import { merge } from "../../../model/objects";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import { ETCD_VERSION } from "../../../model/scripts/etcd";
import * as scripts from "../../../model/scripts/etcd-service";
import { readFilesScript } from "../../../model/scripts/kubeadm";
import type { Script } from "../../../model/scripts/shell";
import { surveyNode } from "../../adoption/survey";
import type { IdentifiedNode } from "../../cluster/identify";
import { forAll } from "../../concurrency";
import { datastoreOf } from "../../datastore";
import { etcdMembers } from "../../datastore/etcd-members";
import type { ManagedCluster, Roll } from "../distribution";
import { storedInheritance } from "./inheritance";
import { liveVersion } from "./record";

type Cluster = ManagedCluster<KubeadmSettings>;

interface Member {
  node: IdentifiedNode;
  isPod: boolean;
  service?: EtcdService;
}

const membersOf = ({ controlPlanes }: Roll): Promise<Member[]> =>
  forAll(controlPlanes, async (node) => {
    const { manifests, etcdService } = await surveyNode(node.machine);
    // A run may have been killed while the service was stopped.
    return {
      node,
      isPod: "etcd" in manifests,
      service: etcdService ?? (await storedInheritance(node.machine))?.etcdService,
    };
  });

const specToMoveWith = async ({ link, settings }: Cluster): Promise<ClusterSpec> => ({
  ...settings.spec,
  version: await liveVersion(link),
});

/** Whether any member has moved already. */
export const hasMoveBegun = async (roll: Roll): Promise<boolean> => (await membersOf(roll)).some(({ isPod }) => isPod);

export async function whyEtcdCannotMove(cluster: Cluster, roll: Roll): Promise<string[]> {
  const members = await membersOf(roll);
  const spec = await specToMoveWith(cluster);
  const ofNodes = members.flatMap(({ node: { name, machine }, isPod, service }) => {
    if (isPod) return [];
    return [...(service ? whyNoMove(service, machine.address, spec) : ["it runs no etcd.service"])].map(
      (why) => `${name}: ${why}.`,
    );
  });
  const listed = await etcdMembers(cluster.link);
  const ours = members.map(({ node }) => findMember(listed, node.machine));
  const hasKey = members.some(({ isPod, service }) => isPod || service?.caKeyFile !== undefined);
  return [
    ...ofNodes,
    ...listed
      .filter((member) => !ours.includes(member))
      .map((member) => `The member ${nameOf(member)} is on no control plane of the stack file.`),
    ...(hasKey ? [] : ["No control plane has the key of etcd's CA beside its certificate, as ca-key.pem or ca.key."]),
  ];
}

async function authorityOf(members: Member[]): Promise<{ certificate: string; key: string }> {
  const holder = members.find(({ isPod, service }) => isPod || service?.caKeyFile !== undefined) as Member;
  const { flags, caKeyFile = "" } = holder.service ?? {};
  const files = holder.isPod
    ? [`${PKI_FOLDER}/etcd/ca.crt`, `${PKI_FOLDER}/etcd/ca.key`]
    : [flags?.["trusted-ca-file"] ?? "", caKeyFile];
  const [certificate = "", key = ""] = (
    await Host.of(holder.node.machine).run("reading etcd's CA", readFilesScript(files))
  )
    .split("\n")
    .map(atob);
  return { certificate, key };
}

interface Transition {
  doing: string;
  script: Script;
  /** Prints the pod's last lines. */
  back: Script;
  whenBack: string;
}

const TO_POD: Transition = {
  doing: "moving etcd into a static pod",
  script: scripts.MOVE_TO_POD,
  back: scripts.BACK_TO_SERVICE,
  whenBack: "Its etcd runs as a service again.",
};

const TO_FINAL_POD: Transition = {
  doing: "restarting etcd without the v2 API's entries",
  script: scripts.TO_FINAL_POD,
  back: scripts.BACK_TO_INTERIM,
  whenBack: "Its etcd has its previous pod again.",
};

async function move(
  { link, rules }: Cluster,
  { name, machine }: IdentifiedNode,
  transition: Transition,
): Promise<void> {
  const { doing, script, back, whenBack } = transition;
  const host = Host.of(machine);
  await step(name, doing, () => host.run(doing, script, { seconds: 300 }));
  const obstacle = async (): Promise<string | undefined> => {
    await host.run("asking the new etcd", ETCD_VERSION);
    return findMember(await etcdMembers(link), machine)?.healthy ? undefined : "it is not healthy";
  };
  await waitFor(name, "its etcd", rules.timeoutSeconds, () => obstacle().catch(messageOf)).catch(
    async (error: unknown) => {
      const lastLines = await host.run("taking etcd back", back);
      throw new UserError(`${messageOf(error)}\n${lastLines}${whenBack}`);
    },
  );
}

/** For when no member speaks v2 any more. A restart after the snapshot also keeps those entries from members that join later. */
async function endInterim(cluster: Cluster, nodes: IdentifiedNode[]): Promise<void> {
  const found = await forAll(nodes, async (node) => {
    const host = Host.of(node.machine);
    if ((await host.run("reading etcd's manifests", scripts.IS_INTERIM)) === "") return [];
    const doing = "waiting for etcd's snapshot";
    await step(node.name, doing, () => host.run(doing, scripts.AWAIT_SNAPSHOT, { seconds: 400 }));
    return [node];
  });
  const finish = async (node: IdentifiedNode): Promise<void> => {
    await move(cluster, node, TO_FINAL_POD);
    await Host.of(node.machine).run("removing etcd's spare manifests", scripts.END_INTERIM);
  };
  await cluster.disruptor.roll(
    "The move of etcd",
    found.flat().map((node) => ({ node, loss: "services", work: () => finish(node) })),
  );
}

export async function moveEtcdToPods(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, disruptor } = cluster;
  const members = await membersOf(roll);
  const spec = await specToMoveWith(cluster);
  const due = members.filter(({ isPod }) => !isPod);
  if (due.length === members.length)
    report(spec.name, `has a backup in ${await datastoreOf(link).snapshot("before-etcd-move", roll.backupFolder)}`);
  const authority = await authorityOf(members);
  const needsInterim = members.some(({ service }) => service !== undefined && speaksV2(service));
  await forAll(due, async ({ node, service }) => {
    const imageTag = service && firstTagOf(service, spec);
    const kubeadm = merge(spec.kubeadm, imageTag === undefined ? {} : { cluster: { etcd: { local: { imageTag } } } });
    const prepare = (script: Script): Promise<string> =>
      Host.of(node.machine).run("preparing etcd's static pod", script, { seconds: 1800, secrets: [authority.key] });
    await prepare(scripts.prepareMoveScript(kubeadmFiles({ ...spec, kubeadm }, node.machine), authority));
    if (needsInterim) await prepare(scripts.prepareInterimScript(service && interimTagOf(service, spec)));
  });
  roll.findings.hasMovedEtcd = true;
  await disruptor.roll(
    "The move of etcd",
    due.map(({ node }) => ({ node, loss: "services", work: () => move(cluster, node, TO_POD) })),
  );
  // One that a killed run had moved may still count as out.
  await disruptor.recover(members.map(({ node }) => node.name));
  await endInterim(cluster, roll.controlPlanes);
}
