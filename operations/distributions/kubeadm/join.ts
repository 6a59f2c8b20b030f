import { randomBytes } from "node:crypto";
import { nodePath } from "../../../clients/kubernetes/api";
import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { report, step, warn } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import { type Inheritance, withInheritance } from "../../../model/adoption/inheritance";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { apiServerPort, endpointUrl } from "../../../model/endpoint";
import { messageOf, UserError } from "../../../model/errors";
import { findMember } from "../../../model/etcd";
import { keyedLines } from "../../../model/host-facts";
import { PKI_FOLDER } from "../../../model/host-paths";
import { isReady, type KubernetesObject, type Node, type Pod } from "../../../model/kubernetes-objects";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { apiServerFiles } from "../../../model/render/api-security";
import { discoveryConfig, joinConfig, patchFiles } from "../../../model/render/kubeadm";
import {
  adoptScript,
  hurryKubeletScript,
  kubeadmScript,
  readFilesScript,
  SHARED_PKI,
} from "../../../model/scripts/kubeadm";
import { useEndpoint } from "../../../model/scripts/local-proxy";
import { hostPingScript } from "../../../model/scripts/probes";
import { isNewer } from "../../../model/versions";
import { forAll } from "../../concurrency";
import { removeEtcdMember, stackedMembers, waitForHealthyEtcd } from "../../datastore/etcd-members";
import { copyAccessFromPeer } from "../../etcd-hosts/access";
import type { Entrant, ManagedCluster } from "../distribution";
import { UPGRADE_FIRST, whyTooNew } from "../version-skew";
import { pullAhead } from "./images";
import { inherit, inheritanceToJoinWith, ofNode } from "./inheritance";
import { hasLeftovers, nodeState, type NodeState, nodeStateIfReachable, resetNode } from "./node-state";
import { adjust, prepareAs, prepareIfStale, withCopiedReleases } from "./prepare";
import { liveVersion, recordEndpoint } from "./record";

const TOKEN_MINUTES = 20;

function tokenSecret(id: string, secret: string, node: string): KubernetesObject {
  return {
    apiVersion: "v1",
    kind: "Secret",
    type: "bootstrap.kubernetes.io/token",
    metadata: { name: `bootstrap-token-${id}`, namespace: "kube-system" },
    stringData: {
      description: `For ${node} to join`,
      "token-id": id,
      "token-secret": secret,
      expiration: new Date(Date.now() + TOKEN_MINUTES * 60_000).toISOString(),
      "usage-bootstrap-authentication": "true",
      "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    },
  };
}

/** Straight from another control plane, so the CA's key is never in the API and no certificate key can expire. */
async function sharedPki(source: Host): Promise<Record<string, string>> {
  const script = readFilesScript(SHARED_PKI.map((name) => `${PKI_FOLDER}/${name}`));
  const lines = (await source.run("reading the cluster's certificates", script)).split("\n");
  return Object.fromEntries(SHARED_PKI.flatMap((name, index) => (lines[index] ? [[name, atob(lines[index])]] : [])));
}

/** kubeadm would only time out. A network that answers no ping at all proves nothing, and passes. */
async function refuseBlackHole(from: KnownMachine, to: KnownMachine, mtu: number): Promise<void> {
  const answered = keyedLines(await Host.of(from).run("probing the network", hostPingScript(to.address, mtu)));
  if (answered("small").length === 0 || answered("full").length > 0) return;
  throw new UserError(
    `${from.name}: small packets get to ${to.name}, but ones of ${mtu} bytes are lost. The network between them carries less than the stack's mtu.`,
  );
}

async function runKubeadmJoin(
  link: ClusterLink,
  spec: ClusterSpec,
  { machine, controlPlane, taints }: Entrant,
  inheritance?: Inheritance,
): Promise<void> {
  const { name, address, secondAddress } = machine;
  const server = await link.server();
  // Such a control plane has no proxy but its own API server, and must use a peer's until that runs.
  const borrowsPeer =
    controlPlane && spec.endpoint.localProxy !== undefined && spec.endpoint.port === apiServerPort(spec);
  const endpoint = borrowsPeer ? { host: server.machine.address, port: spec.endpoint.port } : spec.endpoint;
  if (controlPlane) await recordEndpoint(link, endpoint);
  await refuseBlackHole(machine, server.machine, spec.mtu);
  const id = randomBytes(3).toString("hex");
  const secret = randomBytes(8).toString("hex");
  const script = kubeadmScript({
    action: "join",
    spec,
    member: { node: name, cluster: link.access.id },
    config: joinConfig(spec, { name, address, secondAddress, controlPlane, taints }),
    patches: patchFiles(spec),
    others: controlPlane ? apiServerFiles(spec) : undefined,
    discovery: discoveryConfig({ ...spec, endpoint }, server.caCertificate, `${id}.${secret}`),
    pki: controlPlane ? await sharedPki(server.host) : undefined,
    copied: inheritance?.files,
    afterwards: borrowsPeer ? useEndpoint(endpointUrl(spec.endpoint), address) : undefined,
  });
  const token = tokenSecret(id, secret, name);
  await link.api.apply(token);
  try {
    const hurry = controlPlane && hurryKubeletScript(address, apiServerPort(spec));
    if (hurry)
      void Host.of(machine)
        .run("watching its kubelet", hurry, { seconds: 1800 })
        .catch(() => undefined);
    const doing = `joining as a ${controlPlane ? "control plane" : "worker"}`;
    await step(name, doing, () => Host.of(machine).run("kubeadm join", script, { seconds: 3600, secrets: [secret] }));
  } finally {
    await link.api
      .delete(token)
      .catch((error: unknown) =>
        warn(name, `its token is valid for ${TOKEN_MINUTES} minutes more: ${messageOf(error)}`),
      );
  }
  if (borrowsPeer) await recordEndpoint(link, spec.endpoint);
}

/** A control plane is judged by etcd and not by its Node, which can be deleted while it still holds data. */
async function isMember(
  link: ClusterLink,
  { machine, controlPlane }: Entrant,
  state: NodeState,
  node: Node | undefined,
): Promise<boolean> {
  if (!state.hasKubelet || state.membership?.stage === "joining") return false;
  if (state.hasApiServer !== controlPlane) {
    throw new UserError(
      `${machine.name}: it has joined as a ${controlPlane ? "worker" : "control plane"}. Give it that role, or reset it.`,
    );
  }
  if (!controlPlane) return node !== undefined;
  const members = await stackedMembers(link);
  return members.length === 0 || findMember(members, machine)?.isLearner === false;
}

/** kubeadm joins only a healthy etcd, so another control plane's half-made member would block this one for ever. */
async function clearAbandonedJoins(link: ClusterLink, joining: string): Promise<void> {
  const others = Object.values(link.access.controlPlanes).filter(({ name }) => name !== joining);
  for (const other of others) {
    // This also waits for a kubeadm that a killed run left working there.
    const state = await nodeStateIfReachable(other);
    if (!(state instanceof Error) && state.membership?.stage === "joining") await removeEtcdMember(link, other);
  }
}

/** Nodes leave last, so a dead control plane is still in etcd when the one that replaces it comes to join. */
async function clearReplacedMembers(link: ClusterLink): Promise<void> {
  const members = await stackedMembers(link);
  const wanted = Object.values(link.access.controlPlanes).map((machine) => findMember(members, machine));
  for (const member of members.filter((each) => !each.healthy && !wanted.includes(each)))
    await removeEtcdMember(link, member);
}

/** Kubernetes collects them only after a minute. Left for the new kubelet, with their old status, they can fail to start. */
async function deleteFormerPods({ api }: ClusterLink, name: string): Promise<void> {
  const pods = await api.list<Pod>("/api/v1/pods", { fieldSelector: `spec.nodeName=${name}` });
  const remove = ({ metadata }: Pod): Promise<void> =>
    api.delete(`/api/v1/namespaces/${metadata.namespace ?? ""}/pods/${metadata.name}`, { gracePeriodSeconds: 0 });
  await forAll(pods, remove);
}

export async function whyNoJoin({ link, settings }: ManagedCluster<KubeadmSettings>): Promise<string | undefined> {
  const { version } = settings.spec;
  const live = await liveVersion(link);
  return isNewer(version, live) ? UPGRADE_FIRST : whyTooNew(link, version);
}

/** What the stack file asks of the host itself restarts nothing, and so is given to a node as it is adopted. */
async function applyHostSettings(machine: KnownMachine, settings: KubeadmSettings): Promise<void> {
  const { sysctls, kernelModules, packages, files, sources } = settings.hostSettings;
  const asked = [sysctls, kernelModules, packages, files, sources.ntp, sources.dns, sources.registries];
  if (asked.every((each) => Object.keys(each ?? {}).length === 0)) return;
  const inheritance = await inherit(machine, settings, false);
  if (inheritance !== undefined) await adjust(machine, withInheritance(settings.hostSettings, inheritance));
}

async function joinOrAdopt(cluster: ManagedCluster<KubeadmSettings>, entrant: Entrant): Promise<void> {
  const { link, settings } = cluster;
  const { machine, controlPlane } = entrant;
  const { name } = machine;
  const own = ofNode(settings, entrant);
  const state = await nodeState(machine);
  const node = await link.api.find<Node>(nodePath(name));
  if (await isMember(link, entrant, state, node)) {
    await Host.of(machine).run("adopting it", adoptScript({ node: name, cluster: link.access.id }, node === undefined));
    if (state.isAdopted && state.preparedWith === undefined) await applyHostSettings(machine, own);
    return report(name, "is in the cluster");
  }
  if (isReady(node) && node?.status?.nodeInfo?.machineID !== machine.trust.machineId && !entrant.isReplacement) {
    throw new UserError(
      `${name}: another machine is a Ready node of that name. Choose another name, or remove that node first.`,
    );
  }
  const refusal = await whyNoJoin(cluster);
  if (refusal !== undefined) throw new UserError(`${name}: ${refusal}`);

  // etcd first: stopping a member that still votes could cost the quorum.
  if (controlPlane && findMember(await stackedMembers(link), machine)) await removeEtcdMember(link, machine);
  const inheritance = await inheritanceToJoinWith(link, settings, entrant, state.isAdopted === true && !state.isCopy);
  const hostSettings = await withCopiedReleases(link, own.hostSettings);
  if (inheritance === undefined) await prepareIfStale(machine, state, link.access.id, hostSettings);
  else await prepareAs(machine, link.access.id, { ...own, hostSettings }, inheritance);
  if (!hasLeftovers(state)) void pullAhead(machine, settings.spec, controlPlane);
  // A host that was reset by hand keeps its pod network's interfaces, with addresses that it may not get again.
  if (hasLeftovers(state) || node !== undefined) await resetNode(machine, link.access.id);
  await link.api.delete(nodePath(name));
  await deleteFormerPods(link, name);
  if (controlPlane && settings.spec.hasEtcdHosts)
    await copyAccessFromPeer(machine, (await link.server()).machine, hostSettings);
  if (controlPlane) {
    await clearAbandonedJoins(link, name);
    await clearReplacedMembers(link);
    await waitForHealthyEtcd(link, name);
  }
  await runKubeadmJoin(link, settings.spec, entrant, inheritance);
  if (controlPlane) await waitForHealthyEtcd(link, name);
}

/** Makes the machine a node. One that is a node already is adopted; what an earlier try left is cleared first. */
export async function join(cluster: ManagedCluster<KubeadmSettings>, entrant: Entrant): Promise<string> {
  const { disruptor, settings } = cluster;
  const { machine, controlPlane } = entrant;
  const work = (): Promise<void> => joinOrAdopt(cluster, entrant);
  if (controlPlane) {
    const { hasKubelet, membership } = await nodeState(machine);
    // While it waits for its turn.
    if (!hasKubelet && membership !== undefined) void pullAhead(machine, settings.spec, true);
    await disruptor.exclusively(machine.name, work);
  } else await disruptor.holdingLease(machine.name, work);
  return machine.name;
}
