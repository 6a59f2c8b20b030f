// Replaces the CAs of a running cluster. Each step goes by what the hosts have, and the cluster works after each.
import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { report, step } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { UserError } from "../../../model/errors";
import { hasExternalEtcd } from "../../../model/etcd";
import { keyedLines } from "../../../model/host-facts";
import { HOST_PATHS } from "../../../model/host-paths";
import { isReady, type KubernetesObject, type Node } from "../../../model/kubernetes-objects";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { merge } from "../../../model/objects";
import { AUTHORITIES_SETTING } from "../../../model/plan/aspects";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import * as scripts from "../../../model/scripts/authorities";
import { readFilesScript } from "../../../model/scripts/kubeadm";
import type { Script } from "../../../model/scripts/shell";
import { filterAll, forAll } from "../../concurrency";
import { datastoreOf } from "../../datastore";
import type { KnownNode } from "../../disruption/disruption";
import type { ManagedCluster, Roll } from "../distribution";
import { nodeState } from "./node-state";

type Cluster = ManagedCluster<KubeadmSettings>;
/** By their names in `NEXT_FILES`. */
type NextFiles = Record<string, string>;

interface RotationState {
  node: KnownNode;
  current: number;
  next?: number;
  done: string[];
}

const TITLE = "The rotation of the CAs";
const NODES_AT_ONCE = 16;

async function rotationStateOf(node: KnownNode): Promise<RotationState> {
  const output = await Host.of(node.machine).run("reading its CAs", scripts.AUTHORITIES_STATE, { seconds: 1300 });
  const found = keyedLines(output);
  const [current = 0] = found("current").map(Number);
  const [next] = found("next").map(Number);
  return { node, current, next, done: found("done") };
}

/** Gives every control plane the new CAs that one has. */
async function shareNext(source: KnownMachine, states: RotationState[]): Promise<NextFiles> {
  const script = readFilesScript(scripts.NEXT_FILES.map((name) => `${HOST_PATHS.nextAuthorities}/${name}`));
  const lines = (await Host.of(source).run("reading the new CAs", script)).split("\n");
  const files = Object.fromEntries(
    scripts.NEXT_FILES.flatMap((name, index) => (lines[index] ? [[name, atob(lines[index])]] : [])),
  );
  const lacking = states.filter(({ node, next }) => next === undefined && node.machine.name !== source.name);
  await forAll(lacking, ({ node }) =>
    Host.of(node.machine).run("storing the new CAs", scripts.storeAuthoritiesScript(files), {
      secrets: Object.values(files),
    }),
  );
  return files;
}

async function inTurn(
  { disruptor }: Cluster,
  nodes: KnownNode[],
  doing: string,
  work: (node: KnownNode) => Promise<unknown>,
): Promise<void> {
  const disruptions = nodes.map((node) => ({
    node,
    loss: "services" as const,
    work: async () => void (await step(node.name, doing, () => work(node))),
  }));
  await disruptor.roll(TITLE, disruptions);
}

/** Brings each control plane to the milestone, in turn. */
async function bringToMilestone(
  cluster: Cluster,
  controlPlanes: KnownNode[],
  milestone: scripts.Milestone,
  doing: string,
  scriptFor: (machine: KnownMachine) => Promise<Script> | Script,
): Promise<void> {
  const due = (await forAll(controlPlanes, rotationStateOf)).filter(({ done }) => !done.includes(milestone));
  await inTurn(
    cluster,
    due.map(({ node }) => node),
    doing,
    async ({ machine }) => Host.of(machine).run(doing, await scriptFor(machine), { seconds: 1800 }),
  );
  // One that a killed run had restarted may still count as out.
  await cluster.disruptor.recover(controlPlanes.map(({ name }) => name));
}

async function renewalScript(spec: ClusterSpec, machine: KnownMachine): Promise<Script> {
  // The same edit may raise the version, which this host's kubeadm does not have yet.
  const { version = spec.version } = await nodeState(machine);
  const kubeadm = merge(spec.kubeadm, { cluster: { certificatesDir: scripts.RENEWAL_FOLDER } });
  return scripts.renewUnderNextScript(kubeadmFiles({ ...spec, version, kubeadm }, machine).config);
}

const renewControlPlanes = (cluster: Cluster, controlPlanes: KnownNode[]): Promise<void> =>
  bringToMilestone(cluster, controlPlanes, "renewed", "getting certificates from the new CAs", (machine) =>
    renewalScript(cluster.settings.spec, machine),
  );

/** A rotation cannot end without every node. */
async function refuseAbsentNodes({ api }: ClusterLink): Promise<void> {
  const absent = (await api.list<Node>("/api/v1/nodes")).filter((node) => !isReady(node));
  if (absent.length === 0) return;
  const names = absent.map(({ metadata }) => metadata.name).join(", ");
  throw new UserError(
    `The CAs were not replaced, since not every node is Ready: ${names}. Repair or remove them first.`,
  );
}

/**
 * The first half, after which the admin's kubeconfig is one that outlasts the rotation. Without `revision`, it only goes
 * on with one that has begun. Returns whether one is under way.
 */
export function beginRotation(cluster: Cluster, revision: number | undefined): Promise<boolean> {
  const { link, disruptor, settings } = cluster;
  return disruptor.holdingLease(settings.spec.name, async () => {
    const machines = Object.values(link.access.controlPlanes);
    // Those that are added in the same edit join afterwards.
    const joined = await filterAll(machines, async (machine) => (await nodeState(machine)).hasApiServer);
    const controlPlanes = joined.map((machine) => ({ name: machine.name, controlPlane: true, machine }));
    const states = await forAll(controlPlanes, rotationStateOf);
    const begun = states.find(({ next }) => next !== undefined);
    const source = (begun ?? states[0])?.node.machine;
    if (source === undefined) throw new UserError("No control plane has the cluster's CAs.");
    if (begun === undefined) {
      if (revision === undefined) return false;
      await refuseAbsentNodes(link);
      const script = scripts.makeAuthoritiesScript(revision, !hasExternalEtcd(settings.spec));
      await Host.of(source).run("making new CAs", script, { seconds: 1300 });
    } else if (revision !== undefined && revision !== begun.next)
      throw new UserError(
        `${TITLE} to ${begun.next} is unfinished. Set ${AUTHORITIES_SETTING} to that, and run \`pulumi up\`.`,
      );
    await shareNext(source, states);
    await renewControlPlanes(cluster, controlPlanes);
    return true;
  });
}

async function renewKubelets(cluster: Cluster, nodes: KnownNode[], issuer: Host, caCertificate: string): Promise<void> {
  const isStale = async (node: KnownNode): Promise<boolean> => {
    const script = scripts.kubeletFreshnessScript(caCertificate);
    const output = await Host.of(node.machine).run("reading its kubelet's certificates", script, { seconds: 1300 });
    return output.includes("stale");
  };
  const stale = await filterAll(nodes, isStale, NODES_AT_ONCE);
  await inTurn(cluster, stale, "getting certificates for its kubelet", async ({ name, machine, controlPlane }) => {
    const request = scripts.issueKubeletScript({ ...machine, name });
    const issued = keyedLines(await issuer.run("certifying a kubelet", request));
    const client = atob(issued("client").join());
    const server = atob(issued("server").join());
    const script = scripts.renewKubeletScript({ caCertificate, client, server }, controlPlane);
    await Host.of(machine).run("restarting its kubelet", script, { seconds: 1300, secrets: [client, server] });
  });
  await cluster.disruptor.recover(nodes.map(({ name }) => name));
}

/** Joining nodes read the first. API servers only ever add to the second, from which aggregated ones learn whom to trust. */
async function publish({ api }: ClusterLink, files: NextFiles): Promise<void> {
  const clusterInfo = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
  const authentication = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
  const { "ca.crt": ca = "", "front-proxy-ca.crt": frontProxy } = files;
  const old = (await api.find<KubernetesObject & { data?: { kubeconfig?: string } }>(clusterInfo))?.data?.kubeconfig;
  const kubeconfig = old?.replace(/(?<=certificate-authority-data: ).*/, btoa(ca));
  if (kubeconfig !== undefined) await api.patch(clusterInfo, { data: { kubeconfig } });
  if ((await api.find(authentication)) !== undefined)
    await api.patch(authentication, { data: { "client-ca-file": ca, "requestheader-client-ca-file": frontProxy } });
}

/** The second half. It comes before any other change of a roll, since kubeadm would sign with the old CAs meanwhile. */
export async function finishRotation(cluster: Cluster, roll: Roll, isRaised: boolean): Promise<void> {
  const { link, settings } = cluster;
  const { controlPlanes, nodes } = roll;
  const states = await forAll(controlPlanes, rotationStateOf);
  const source = states.find(({ next }) => next !== undefined)?.node.machine;
  if (source === undefined) {
    if (!isRaised || states.every(({ current }) => current === settings.spec.authorityRevision)) return;
    throw new UserError(
      `No new CAs have been made, as after --target or a restore. Raise ${AUTHORITIES_SETTING} once more.`,
    );
  }
  const isEnding =
    states.some(({ next }) => next === undefined) &&
    states.every(({ next, done }) => next === undefined || done.includes("trusted"));
  if (!isEnding) {
    const files = await shareNext(source, states);
    const kubelets = (): Promise<void> => renewKubelets(cluster, nodes, Host.of(source), files["ca.crt"] ?? "");
    await renewControlPlanes(cluster, controlPlanes);
    await kubelets();
    const script = scripts.trustNextScript("etcd/ca.crt" in files);
    await bringToMilestone(cluster, controlPlanes, "trusted", "ending its trust in the old CAs", () => script);
    // One may have renewed its own certificate from the old CA meanwhile.
    await kubelets();
    await publish(link, files);
    const place = await datastoreOf(link).snapshot("after-rotation", roll.backupFolder);
    report(settings.spec.name, `has new CAs, and a backup with them in ${place}`);
  }
  await forAll(controlPlanes, ({ machine }) => Host.of(machine).run("ending the rotation", scripts.END_ROTATION));
}
