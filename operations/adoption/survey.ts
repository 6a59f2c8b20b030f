// Reads a running kubeadm cluster and its hosts. It changes nothing.
import { Etcd } from "../../clients/etcd";
import { KubernetesApi } from "../../clients/kubernetes/api";
import { ApiServer } from "../../clients/kubernetes/api-server";
import { Host } from "../../clients/ssh/host";
import {
  clusterDisagreements,
  hostDisagreements,
  type SurveyedHost,
  withRecordedName,
} from "../../model/adoption/agreement";
import { type ClusterSurvey, manifestsIn, type NodeSurvey, parseSurvey, serverIn } from "../../model/adoption/survey";
import type { ClusterSpec } from "../../model/cluster-spec";
import { bulleted, messageOf, UserError } from "../../model/errors";
import { hasExternalEtcd } from "../../model/etcd";
import { keyedLines } from "../../model/host-facts";
import type { KubernetesObject, Node } from "../../model/kubernetes-objects";
import type { KnownMachine } from "../../model/machine";
import type { KubeadmSettings } from "../../model/node-settings";
import { valueAt } from "../../model/objects";
import { kubeadmFiles } from "../../model/render/kubeadm";
import { renderManifestsScript, SURVEY_SCRIPT } from "../../model/scripts/survey";
import { forAll } from "../concurrency";
import { liveConfiguration, recorded, recordedText } from "../distributions/kubeadm/record";

const SYSTEM = "/api/v1/namespaces/kube-system";

export interface Candidate {
  machine: KnownMachine;
  controlPlane: boolean;
}

export async function surveyNode(machine: KnownMachine): Promise<NodeSurvey> {
  const output = await Host.of(machine).run("reading what runs on it", SURVEY_SCRIPT);
  try {
    return parseSurvey(output);
  } catch (error) {
    throw new UserError(`${machine.name}: ${messageOf(error)}`);
  }
}

async function networkOnEtcd(api: KubernetesApi): Promise<string | undefined> {
  const setting = async (map: string, key: string): Promise<unknown> =>
    valueAt(await api.find(`${SYSTEM}/configmaps/${map}`), ["data", key]);
  if (await setting("calico-config", "etcd_endpoints")) return "Calico";
  return (await setting("cilium-config", "kvstore")) === "etcd" ? "Cilium" : undefined;
}

async function surveyThrough(machine: KnownMachine): Promise<ClusterSurvey> {
  const server = await ApiServer.ofAnyCluster(machine);
  const api = new KubernetesApi((request) => server.send(request));
  const daemonSets = (await api.list<KubernetesObject>("/apis/apps/v1/daemonsets")).map(
    ({ metadata }) => metadata.name,
  );
  const config = await recorded({ api }, "kubeProxy");
  const hasKubeProxy =
    config !== undefined &&
    (await api.find("/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy")) !== undefined;
  return {
    record: await liveConfiguration({ api }),
    kubeProxy: hasKubeProxy
      ? { config, server: serverIn((await recordedText({ api }, "kubeProxyLogin")) ?? "") }
      : undefined,
    hasKubeadmDns: (await api.find(`${SYSTEM}/services/kube-dns`)) !== undefined,
    networkOnEtcd: await networkOnEtcd(api),
    daemonSets,
    nodes: await api.list<Node>("/api/v1/nodes"),
    members: await new Etcd(server.host).members(),
  };
}

/** Through the first of the control planes that answers. */
export async function surveyCluster(controlPlanes: KnownMachine[]): Promise<ClusterSurvey> {
  const failures: string[] = [];
  for (const machine of controlPlanes) {
    try {
      return await surveyThrough(machine);
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw new UserError(`No control plane could tell of the cluster:\n${bulleted(failures)}`);
}

/** With the static pods that these settings would give a control plane. */
export async function withRendered(
  host: SurveyedHost,
  machine: KnownMachine,
  spec: ClusterSpec,
): Promise<SurveyedHost> {
  const { manifests, kubeadmVersion } = host.survey;
  if (!host.controlPlane || Object.keys(manifests).length === 0 || kubeadmVersion === undefined) return host;
  const needed = ["caFile", "certFile", "keyFile"].map((key) =>
    valueAt(spec.kubeadm.cluster, ["etcd", "external", key]),
  );
  const script = renderManifestsScript(
    kubeadmFiles(spec, machine),
    !hasExternalEtcd(spec),
    needed.filter((file) => typeof file === "string"),
  );
  const found = keyedLines(await Host.of(machine).run("trying the settings with kubeadm", script));
  return { ...host, rendered: manifestsIn(found("manifest")), lacks: found("lacks") };
}

export const surveyHosts = (candidates: Candidate[]): Promise<SurveyedHost[]> =>
  forAll(candidates, async ({ machine, controlPlane }) => ({
    name: machine.name,
    address: machine.address,
    controlPlane,
    survey: await surveyNode(machine),
  }));

/** Why these hosts cannot be adopted with these settings. `isWhole`: they are the cluster, and not nodes that come later. */
export async function adoptionProblems(
  {
    cluster,
    hosts,
    machines,
  }: { cluster: ClusterSurvey; hosts: SurveyedHost[]; machines: Record<string, KnownMachine> },
  settings: KubeadmSettings,
  isWhole: boolean,
): Promise<string[]> {
  const ofCluster = isWhole ? [...clusterDisagreements(cluster, hosts, settings.spec)] : [];
  const spec = withRecordedName(settings.spec, cluster.record);
  // kubeadm could not even try settings that are those of another cluster.
  const tried =
    ofCluster.length > 0
      ? hosts
      : await forAll(hosts, (host) => withRendered(host, machines[host.name] as KnownMachine, spec));
  return [
    ...ofCluster.map((problem) => `the cluster: ${problem}.`),
    ...tried.flatMap((host) => hostDisagreements(host, cluster, settings)),
  ];
}
