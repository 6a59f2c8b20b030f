import type { BackupFacts } from "../../../clients/archive/backup-file";
import type { Chunks } from "../../../clients/bytes";
import { nodePath } from "../../../clients/kubernetes/api";
import { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { report, step, waitFor, warn } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { parseInheritance } from "../../../model/adoption/inheritance";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { minorOf } from "../../../model/versions";
import type { KubeadmDeployment, KubeadmNode } from "../../../model/deployment";
import { bulleted, messageOf, UserError } from "../../../model/errors";
import { etcdHostsOf, hasExternalEtcd } from "../../../model/etcd";
import { keyedLines } from "../../../model/host-facts";
import { PKI_FOLDER } from "../../../model/host-paths";
import { isReady, type Node } from "../../../model/kubernetes-objects";
import type { ClusterAccess } from "../../../model/machine";
import { valueAt } from "../../../model/objects";
import type { HostSettings } from "../../../model/host-settings";
import { atVersion, type KubeadmSettings } from "../../../model/node-settings";
import { AUTHORITIES_SETTING } from "../../../model/plan/aspects";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import {
  DISCARD_BACKUP,
  KEEP_OLD_DATA,
  PLACE_RESTORED_DATA,
  RECEIVE_BACKUP,
  unpackScript,
} from "../../../model/scripts/backup";
import { kubeadmScript, readFilesScript } from "../../../model/scripts/kubeadm";
import { sh } from "../../../model/scripts/shell";
import { forAll, settleAll } from "../../concurrency";
import { enterNode, managedCluster } from "../../cluster/entry";
import { howToForget, isForgotten } from "../../cluster/forgotten";
import { mark } from "../../cluster/mark";
import type { EtcdSite } from "../../etcd-hosts/site";
import { restoreEtcdHosts } from "../../etcd-hosts/restore";
import { nodeState, resetNode } from "./node-state";
import { endOutage, takeCensus } from "../../disruption/outages";
import { firstEncryptionFile } from "./encryption";
import { copyInheritance, inherit, storedInheritance } from "./inheritance";
import { prepareAs, reserve } from "./prepare";
import { restoreService } from "./restore-service";
import { markInService } from "../../cluster/service";

const READY_SECONDS = 600;

const otherVersion = (spec: ClusterSpec, backup: BackupFacts): UserError =>
  new UserError(
    `The backup is of Kubernetes ${backup.kubernetes}, and the stack has ${spec.version}. Restore it into a stack of its own version.`,
  );

export function refuseUnlessRestorable({ spec, nodes }: KubeadmDeployment, backup: BackupFacts): void {
  const byHand = "Restore the backup's snapshot.db with `etcdutl snapshot restore`, on each member of etcd.";
  const isOnControlPlane = (host: string): boolean =>
    nodes.some(({ machine, controlPlane }) => controlPlane && machine.address === host);
  const etcdHosts = etcdHostsOf(spec);
  if (hasExternalEtcd(spec) && !spec.hasEtcdHosts && (etcdHosts.length === 0 || !etcdHosts.every(isOnControlPlane)))
    throw new UserError(`This cluster's etcd is external, so kubestead cannot restore it. ${byHand}`);
  const dataDir = valueAt(spec.kubeadm.cluster, ["etcd", "local", "dataDir"]);
  if (dataDir !== undefined && dataDir !== "/var/lib/etcd")
    throw new UserError(`kubestead restores only an etcd whose dataDir is /var/lib/etcd. ${byHand}`);

  if (minorOf(spec.version) - minorOf(backup.kubernetes) > 1) throw otherVersion(spec, backup);
  if (backup.encryptsSecrets && !spec.encryptSecrets)
    throw new UserError("The backup's Secrets are encrypted. Restore it into a stack with kubernetes.encryptSecrets.");
}

/** The state has the version from before an upgrade until its last stop. A later backup is of a stop that a control plane has reached. */
export async function deploymentFor(kubeadm: KubeadmDeployment, backup: BackupFacts): Promise<KubeadmDeployment> {
  const version = backup.kubernetes;
  if (minorOf(version) <= minorOf(kubeadm.spec.version)) return kubeadm;
  const controlPlanes = kubeadm.nodes.filter(({ controlPlane, machine }) => controlPlane && !isForgotten(machine.name));
  const states = await forAll(controlPlanes, ({ machine }) => nodeState(machine));
  if (!states.some((state) => minorOf(state.version ?? "") >= minorOf(version)))
    throw otherVersion(kubeadm.spec, backup);
  const atStop = (hostSettings: HostSettings): KubeadmSettings =>
    atVersion({ spec: kubeadm.spec, hostSettings }, version);
  const nodes = kubeadm.nodes.map((node) => ({ ...node, settings: atStop(node.settings).hostSettings }));
  return { ...kubeadm, spec: { ...kubeadm.spec, version }, nodes };
}

/** Prepares wiped hosts. Every control plane must answer: one that came back later would bring the old data with it. */
async function readyControlPlanes(
  id: string,
  spec: ClusterSpec,
  nodes: KubeadmNode[],
  backup: BackupFacts,
): Promise<void> {
  const pattern = backup.inheritance === undefined ? undefined : parseInheritance(backup.inheritance);
  const { errors } = await settleAll(nodes, async ({ machine, settings: hostSettings, marks }) => {
    const settings = { spec, hostSettings };
    const state = await nodeState(machine);
    const isBlank = state.membership === undefined && !state.hasKubelet;
    if (!isBlank && state.membership?.cluster !== id)
      throw new UserError(`${machine.name}: it belongs to another cluster.`);
    const own = state.isAdopted ? await inherit(machine, settings, true) : undefined;
    const isNew = isBlank || (state.membership?.stage === "prepared" && own === undefined);
    const inheritance =
      own ??
      (isNew && pattern
        ? await copyInheritance(pattern, spec, { machine, controlPlane: true, taints: marks.taints }, true)
        : undefined);
    // An upgrade may have got further than the backup.
    if (isBlank || inheritance !== undefined || state.version !== hostSettings.version)
      await prepareAs(machine, id, settings, inheritance);
  });
  if (errors.length > 0)
    throw new UserError(`No data was changed:\n${bulleted(errors.map(messageOf))}\n${howToForget("NAME")}`);
}

/** Says where each control plane keeps its old data. Returns the CAs that the cluster has had before a restore. */
async function keepOldData(controlPlanes: KubeadmNode[]): Promise<string[]> {
  const authorities = await forAll(controlPlanes, async ({ machine }) => {
    const found = keyedLines(await Host.of(machine).run("keeping its old data", KEEP_OLD_DATA, { seconds: 1800 }));
    for (const folder of found("kept")) report(machine.name, `keeps old data in ${folder}, until you delete that`);
    return found("ca").map((base64) => atob(base64).trim());
  });
  return authorities.flat();
}

/** Resets every control plane, and starts `first` on the backup's data. Returns the CAs that the cluster had. */
async function startOnBackup(
  id: string,
  spec: ClusterSpec,
  first: KubeadmNode,
  controlPlanes: KubeadmNode[],
  { encryptsSecrets, read }: BackupFacts & { read: () => Chunks },
  etcdSite: EtcdSite | undefined,
): Promise<string[]> {
  const { machine, marks } = first;
  const host = Host.of(machine);
  const files = kubeadmFiles(spec, machine, marks.taints);
  try {
    await step(machine.name, "unpacking the backup", async () => {
      await host.feed("receiving the backup", RECEIVE_BACKUP, read());
      if (etcdSite === undefined)
        await host.run("restoring the snapshot", unpackScript(files.config, machine), { seconds: 3600 });
    });
    let formerAuthorities: string[] = [];
    const resetControlPlanes = async (): Promise<void> => {
      formerAuthorities = await keepOldData(controlPlanes);
      await forAll(controlPlanes, (each) => resetNode(each.machine, id));
    };
    await (etcdSite === undefined ? resetControlPlanes() : restoreEtcdHosts(etcdSite, read(), resetControlPlanes));
    await host.run("placing the restored data", PLACE_RESTORED_DATA, { seconds: 1800 });
    const init = kubeadmScript({
      ...files,
      action: "init",
      spec,
      member: { node: machine.name, cluster: id },
      hasData: true,
      pki: encryptsSecrets ? undefined : firstEncryptionFile(spec),
      copied: (await storedInheritance(machine))?.files,
    });
    await step(machine.name, "starting the control plane", () => host.run("kubeadm init", init, { seconds: 3600 }));
    return formerAuthorities;
  } catch (error) {
    await host
      .run("removing the unpacked backup", DISCARD_BACKUP, { seconds: 1300 })
      .catch((failure: unknown) => warn(machine.name, `may still have the unpacked backup: ${messageOf(failure)}`));
    throw error;
  }
}

/** Makes the node a member again, in place of the one of its name that the backup has. */
async function rejoin(link: ClusterLink, { spec, rules }: KubeadmDeployment, node: KubeadmNode): Promise<void> {
  const { machine, controlPlane, marks, settings } = node;
  const cluster = managedCluster(link.access, { spec, hostSettings: settings }, rules);
  await enterNode(cluster, { machine, controlPlane, isReplacement: true }, marks);
}

/** The backup's Nodes and outages are of its own time. */
async function removeStaleNodes(link: ClusterLink, nodes: KubeadmNode[]): Promise<void> {
  const { api } = link;
  for (const { metadata } of await api.list<Node>("/api/v1/nodes"))
    if (!nodes.some(({ machine }) => machine.name === metadata.name)) await api.delete(nodePath(metadata.name));
  for (const name of (await takeCensus(api)).outages.keys()) await endOutage(api, name);
}

/** One with the restored CA keeps its pods. One that another cluster has taken since is left alone. */
async function bringBackWorker(
  link: ClusterLink,
  kubeadm: KubeadmDeployment,
  node: KubeadmNode,
  authorities: { restored: string; former: string[] },
): Promise<void> {
  const { machine, marks } = node;
  const { id } = link.access;
  const host = Host.of(machine);
  const { membership, hasKubelet } = await nodeState(machine);
  const trusted = atob((await host.run("reading its CA", readFilesScript([`${PKI_FOLDER}/ca.crt`]))).trim()).trim();
  const trustsRestored = trusted === authorities.restored;
  // `kubeadm reset` and `kubeadm join` by hand leave kubestead's record as it was, so the CA is asked too.
  const trustsStranger = trusted !== "" && !trustsRestored && !authorities.former.includes(trusted);
  const isTaken = membership === undefined ? hasKubelet && !trustsRestored : membership.cluster !== id;
  if (isTaken || (hasKubelet && trustsStranger))
    throw new UserError(
      `${machine.name}: it belongs to another cluster, and was left alone. Take it out of the stack, or reset it.`,
    );

  if (hasKubelet && trustsRestored) {
    await host.run("restarting kubelet", sh`systemctl restart kubelet`);
    return mark(link.api, machine.name, marks);
  }
  await (membership ? resetNode(machine, id) : reserve(machine, id));
  await rejoin(link, kubeadm, node);
}

function waitUntilReady(link: ClusterLink, subject: string, nodes: KubeadmNode[]): Promise<void> {
  return waitFor(subject, "the nodes to be Ready", Math.max(READY_SECONDS, link.retrySeconds), async () => {
    const ready = (await link.api.list<Node>("/api/v1/nodes")).filter(isReady).map(({ metadata }) => metadata.name);
    const late = nodes.map(({ machine }) => machine.name).filter((name) => !ready.includes(name));
    return late.join(", ") || undefined;
  });
}

/** Puts the cluster back to a backup: one control plane is started on its data, and every other node follows. */
export async function restore(
  access: ClusterAccess,
  kubeadm: KubeadmDeployment,
  backup: BackupFacts,
  readArchive: () => Chunks,
): Promise<void> {
  const { spec } = kubeadm;
  refuseUnlessRestorable(kubeadm, backup);
  const nodes = kubeadm.nodes.filter(({ machine }) => !isForgotten(machine.name));
  const controlPlanes = nodes.filter(({ controlPlane }) => controlPlane);
  const [first, ...others] = controlPlanes;
  if (first === undefined) throw new UserError("There is no control plane to restore to.");
  const isService = hasExternalEtcd(spec) && !spec.hasEtcdHosts;
  let former: string[] = [];
  if (isService)
    await restoreService(
      controlPlanes.map(({ machine }) => machine),
      etcdHostsOf(spec),
      readArchive,
    );
  else {
    await readyControlPlanes(access.id, spec, controlPlanes, backup);
    former = await startOnBackup(
      access.id,
      spec,
      first,
      controlPlanes,
      { ...backup, read: readArchive },
      kubeadm.etcd && { ...kubeadm.etcd, cluster: access },
    );
  }

  const cluster = {
    ...access,
    controlPlanes: Object.fromEntries(controlPlanes.map(({ machine }) => [machine.name, machine])),
  };
  const link = ClusterLink.to(cluster);
  await removeStaleNodes(link, nodes);
  for (const each of isService ? [] : others) await rejoin(link, kubeadm, each);
  for (const { machine, marks } of isService ? controlPlanes : [first]) await mark(link.api, machine.name, marks);
  await forAll(controlPlanes, ({ machine }) => markInService(machine));

  const workers = nodes.filter(({ controlPlane }) => !controlPlane);
  const authorities = { restored: backup.caCertificate.trim(), former };
  if (former.length > 0 && former.at(-1) !== authorities.restored)
    warn(spec.name, `has the backup's CAs again. If those had been replaced, raise ${AUTHORITIES_SETTING} once more.`);
  const { results: back, errors } = await settleAll(workers, async (worker) => {
    await bringBackWorker(link, kubeadm, worker, authorities);
    return worker;
  });
  for (const error of errors) warn("a worker is not back", messageOf(error));
  await waitUntilReady(link, spec.name, [...controlPlanes, ...back]);
  report(spec.name, `is back as it was at ${backup.created}`);
}
