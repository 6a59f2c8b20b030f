import { tolerate } from "../clients/kubernetes/api";
import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { Host } from "../clients/ssh/host";
import { pressuresOn, whyNotReady } from "../model/node-health";
import { planCluster } from "../model/cluster-plan";
import { isScheduled } from "../model/config/day-two";
import type { Deployment, KubeadmDeployment, KubeadmNode } from "../model/deployment";
import { messageOf } from "../model/errors";
import { nameOf, needsDefragmenting } from "../model/etcd";
import { keyedLines } from "../model/host-facts";
import { isReady, type Node } from "../model/kubernetes-objects";
import type { Layout } from "../model/layout/layout";
import type { KnownMachine } from "../model/machine";
import { nodeOf } from "../model/node-match";
import type { KubeadmSettings } from "../model/node-settings";
import type { Updates } from "../model/patching/updates";
import { sh } from "../model/scripts/shell";
import { driftOf, type NodeStatus, releaseWarnings, type Status } from "../model/status";
import { CERTIFICATE_REQUESTS } from "./cluster/login";
import { forAll } from "./concurrency";
import { etcdMembers } from "./datastore/etcd-members";
import { etcdSpaceOn } from "./datastore/etcd-space";
import { firstExpiry } from "./distributions/kubeadm/certificates";
import { examineBackups, examineNode, missingSafeguards } from "./distributions/kubeadm/health";
import { ofNode } from "./distributions/kubeadm/inheritance";
import { reach } from "./machines/first-contact";
import { pendingUpdates } from "./patching/packages";

interface CertificateRequest {
  spec: { username: string };
  status?: { conditions?: object[] };
}

/** Short, since the point is to say what does not answer. */
const TIMEOUT_SECONDS = 5;

function stateOf(node: Node | undefined): NodeStatus["state"] {
  if (node === undefined) return "absent";
  return isReady(node) ? "Ready" : "NotReady";
}

const pendingIn = (updates: Updates | undefined): Partial<NodeStatus> => ({
  updates: updates?.packages,
  securityFixes: updates?.fixes,
  coverage: updates?.coverage,
  rebootDue: updates?.reboot,
});

/** Asks the API and every host. It changes nothing, and reports whatever it can get. */
export async function readStatus(
  { cluster, machines, others, patchSource, kubeadm }: Deployment,
  layout?: Layout,
): Promise<Status> {
  // A host that is off fails each question in the same words.
  const problems = new Set<string>();
  const attempt = async <Result>(work: () => Result | Promise<Result>): Promise<Result | undefined> => {
    try {
      return await work();
    } catch (error) {
      problems.add(messageOf(error));
      return undefined;
    }
  };
  const link = ClusterLink.to(cluster, TIMEOUT_SECONDS);
  const nodes = await attempt(() => link.api.list<Node>("/api/v1/nodes"));
  const matched = new Map<string, Node | undefined>();

  const snap = link.access.distribution === "microk8s" ? "refresh" : undefined;
  const statuses = await forAll(machines, async (machine): Promise<NodeStatus> => {
    const match = nodes && (await attempt(() => ({ node: nodeOf(machine, nodes) })));
    const node = match?.node;
    matched.set(machine.name, node);
    const [updates, expiry] = await Promise.all([
      attempt(() => pendingUpdates(machine, { ...patchSource, snap }, true)),
      attempt(() => firstExpiry(machine)),
    ]);
    return {
      name: machine.name,
      address: machine.address,
      version: node?.status?.nodeInfo?.kubeletVersion,
      state: match === undefined ? "unknown" : stateOf(node),
      cordoned: node?.spec.unschedulable ?? false,
      ...pendingIn(updates),
      certificatesExpire: expiry?.toISOString(),
    };
  });
  const ofOthers = await forAll(others, async (other): Promise<NodeStatus> => {
    const source = { ...patchSource, ownsRuntime: false };
    const updates = await attempt(async () => pendingUpdates(await reach(other), source, true));
    return { name: other.name, address: other.address, state: "no node", cordoned: false, ...pendingIn(updates) };
  });
  const members = nodes && (await attempt(() => etcdMembers(link)));
  const requests =
    nodes && (await attempt(() => link.api.list<CertificateRequest>(CERTIFICATE_REQUESTS).catch(tolerate(403))));
  const status: Status = {
    nodes: [...statuses, ...ofOthers],
    etcd: members?.length ? members.map((each) => ({ name: nameOf(each), healthy: each.healthy })) : undefined,
    pendingCertificates: [
      ...new Set(requests?.filter((each) => !each.status?.conditions).map(({ spec }) => spec.username)),
    ],
    faults: (
      await forAll(nodes ? machines : [], (machine) => nodeFaults(machine, matched.get(machine.name), kubeadm))
    ).flat(),
    advice: kubeadm ? [...missingSafeguards(kubeadm)] : [],
    drift: layout && nodes ? driftOf(layout, matched, nodes) : [],
    warnings: releaseWarnings(nodes ?? [], new Date()),
    problems: [],
  };
  for (const { name } of status.etcd?.filter(({ healthy }) => !healthy) ?? [])
    status.faults.push(`${name}: its member of etcd is not healthy.`);
  if (kubeadm !== undefined) {
    const isUp = ({ machine }: KubeadmNode): boolean => isReady(matched.get(machine.name));
    const ofFile = layout && settingsIn(layout);
    await forAll(kubeadm.nodes.filter(isUp), async (node) => {
      const settings = ofFile ? ofNode(ofFile, node) : { spec: kubeadm.spec, hostSettings: node.settings };
      const { faults = [], drift = [] } = (await attempt(() => examineNode(link.api, node, settings))) ?? {};
      status.faults.push(...faults);
      status.drift.push(...drift);
      if (node.controlPlane) await attempt(() => addUpkeep(status, node, kubeadm));
    });
    await forAll(Object.values(kubeadm.etcd?.hosts ?? {}), (machine) => attempt(() => addEtcdSpace(status, machine)));
  }
  return { ...status, faults: status.faults.sort(), problems: [...problems] };
}

async function nodeFaults(
  machine: KnownMachine,
  node: Node | undefined,
  kubeadm?: KubeadmDeployment,
): Promise<string[]> {
  if (node && isReady(node))
    return pressuresOn(node).map((pressure) => `${machine.name}: it has ${pressure}, and evicts pods.`);
  const units = kubeadm ? ["kubelet", "containerd"] : [];
  const script = sh`for unit in ${units}; do systemctl is-active --quiet "$unit" || echo "stopped $unit"; done`;
  const stopped = await Host.of(machine)
    .run("asking its services", script)
    .then(
      (output) => keyedLines(output)("stopped"),
      () => undefined,
    );
  return [`${machine.name}: ${whyNotReady(node, stopped)}`];
}

function settingsIn({ config: { name, kubernetes }, nodes, endpoint }: Layout): KubeadmSettings | undefined {
  if (kubernetes === undefined || endpoint === undefined) return undefined;
  // A backend may have chosen the endpoint, which no setting that is compared depends on.
  const settings = { ...kubernetes, endpoint: { host: "any.invalid" } };
  return planCluster({ clusterName: name, kubernetes: settings }, nodes);
}

/** Of one control plane: its backups, and the space of its etcd. */
async function addUpkeep(status: Status, node: KubeadmNode, { backup }: KubeadmDeployment): Promise<void> {
  if (isScheduled(backup)) {
    const { last, fault } = await examineBackups(node);
    status.lastBackup = [status.lastBackup, last?.toISOString()].filter(Boolean).sort().at(-1) ?? null;
    if (fault !== undefined) status.faults.push(fault);
  }
  await addEtcdSpace(status, node.machine);
}

async function addEtcdSpace(status: Status, machine: KnownMachine): Promise<void> {
  const member = status.etcd?.find(({ name }) => name === machine.name);
  if (member === undefined) return;
  const space = await etcdSpaceOn(machine);
  Object.assign(member, { bytes: space.bytes, bytesInUse: space.bytesInUse, alarms: space.alarms });
  for (const alarm of space.alarms)
    status.faults.push(`${member.name}: etcd has the alarm ${alarm}, and takes no writes.`);
  if (needsDefragmenting(space)) status.advice.push(`etcd on ${member.name} needs \`kubestead etcd defrag\`.`);
}
