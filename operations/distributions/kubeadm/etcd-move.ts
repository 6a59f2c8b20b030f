// Moves an etcd that runs as a service on the control planes into static pods, one member at a time.
import { report, step, waitFor } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { firstTagOf, whyNoMove } from "../../../model/adoption/etcd-service";
import type { EtcdService } from "../../../model/adoption/survey";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { messageOf, UserError } from "../../../model/errors";
import { findMember, nameOf } from "../../../model/etcd";
import { PKI_FOLDER } from "../../../model/host-paths";
import type { KubeadmSettings } from "../../../model/node-settings";
import { merge } from "../../../model/objects";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import { ETCD_VERSION } from "../../../model/scripts/etcd";
import { BACK_TO_SERVICE, MOVE_TO_POD, prepareMoveScript } from "../../../model/scripts/etcd-service";
import { readFilesScript } from "../../../model/scripts/kubeadm";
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
  const [members, spec] = [await membersOf(roll), await specToMoveWith(cluster)];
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

async function move({ link, rules }: Cluster, { name, machine }: IdentifiedNode): Promise<void> {
  const host = Host.of(machine);
  await step(name, "moving etcd into a static pod", () => host.run("moving etcd", MOVE_TO_POD));
  const obstacle = async (): Promise<string | undefined> => {
    await host.run("asking the new etcd", ETCD_VERSION);
    return findMember(await etcdMembers(link), machine)?.healthy ? undefined : "it is not healthy";
  };
  await waitFor(name, "its etcd", rules.timeoutSeconds, () => obstacle().catch(messageOf)).catch(
    async (error: unknown) => {
      const lastLines = await host.run("starting etcd's service again", BACK_TO_SERVICE);
      throw new UserError(`${messageOf(error)}\n${lastLines}Its etcd runs as a service again.`);
    },
  );
}

export async function moveEtcdToPods(cluster: Cluster, roll: Roll): Promise<void> {
  const { link, disruptor } = cluster;
  const [members, spec] = [await membersOf(roll), await specToMoveWith(cluster)];
  const due = members.filter(({ isPod }) => !isPod);
  if (due.length === members.length)
    report(spec.name, `has a backup in ${await datastoreOf(link).snapshot("before-etcd-move", roll.backupFolder)}`);
  const authority = await authorityOf(members);
  await forAll(due, ({ node, service }) => {
    const imageTag = service && firstTagOf(service, spec);
    const kubeadm = merge(spec.kubeadm, imageTag === undefined ? {} : { cluster: { etcd: { local: { imageTag } } } });
    const script = prepareMoveScript(kubeadmFiles({ ...spec, kubeadm }, node.machine), authority);
    return Host.of(node.machine).run("preparing etcd's static pod", script, {
      seconds: 1800,
      secrets: [authority.key],
    });
  });
  roll.findings.hasMovedEtcd = true;
  await disruptor.roll(
    "The move of etcd",
    due.map(({ node }) => ({ node, loss: "services", work: () => move(cluster, node) })),
  );
  // One that a killed run had moved may still count as out.
  await disruptor.recover(members.map(({ node }) => node.name));
}
