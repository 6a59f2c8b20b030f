// Keeps kubeadm's records of the cluster in step with the stack file. kubeadm renders each node's files from them.
import { Host } from "../../../clients/ssh/host";
import { hostOfUrl } from "../../../model/addresses";
import { serverIn } from "../../../model/adoption/survey";
import { type ClusterSpec, proxyPatches } from "../../../model/cluster-spec";
import { credentialsIn } from "../../../model/config/sources";
import { apiServerPort, endpointUrl, outsideOf } from "../../../model/endpoint";
import { withServer } from "../../../model/kubeconfig";
import type { KubeadmSettings } from "../../../model/node-settings";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import { toYaml } from "../../../model/render/yaml";
import { phasesScript } from "../../../model/scripts/upgrade";
import type { ManagedCluster, Roll } from "../distribution";
import { isAdoptedCluster, withInheritedRecords } from "./inheritance";
import { liveVersion, recordedText, recordEndpoint, recordText } from "./record";

type Cluster = ManagedCluster<KubeadmSettings>;

export const previousOf = ({ previous }: Roll): KubeadmSettings => previous as KubeadmSettings;

/** Runs phases of `kubeadm init`. Only `kubeadm upgrade apply` may move the version that the cluster has stored. */
export async function storeSettings(
  { link, settings }: Cluster,
  roll: Roll,
  phases: string[][],
  spec = settings.spec,
): Promise<void> {
  const whole = (await isAdoptedCluster(link)) ? await withInheritedRecords(link, spec, previousOf(roll).spec) : spec;
  const { machine } = await link.server();
  const files = kubeadmFiles({ ...whole, version: await liveVersion(link) }, machine);
  const options = { seconds: 3600, secrets: credentialsIn(settings.hostSettings.sources) };
  await Host.of(machine).run("storing the new settings", phasesScript(spec.version, files, phases), options);
}

/** kubeadm writes the DaemonSet anew too, which would undo what others have changed in an adopted cluster's. */
export async function storeKubeProxy(cluster: Cluster, roll: Roll, spec: ClusterSpec): Promise<void> {
  const { link } = cluster;
  const hasPatches = [spec, cluster.settings.spec, previousOf(roll).spec].some(
    (each) => Object.keys(proxyPatches(each)).length > 0,
  );
  if (hasPatches || !(await isAdoptedCluster(link)))
    return storeSettings(cluster, roll, [["addon", "kube-proxy"]], spec);
  const { kubeProxy = {} } = await withInheritedRecords(link, spec, previousOf(roll).spec);
  await recordText(link, "kubeProxy", toYaml(kubeProxy));
  const login = await recordedText(link, "kubeProxyLogin");
  if (login !== undefined && spec.endpoint.localProxy)
    await recordText(link, "kubeProxyLogin", withServer(login, endpointUrl(spec.endpoint)));
}

/** The records of an adopted cluster may name a control plane as the endpoint, and that one may leave. */
export async function storeEndpoint({ link, settings: { spec } }: Cluster): Promise<void> {
  await recordEndpoint(link, spec.endpoint);
  const info = await recordedText(link, "clusterInfo");
  const addresses = Object.values(link.access.controlPlanes).map(({ address }) => address);
  const [first = ""] = addresses;
  if (
    info === undefined ||
    !spec.endpoint.localProxy ||
    [spec.endpoint.host, ...addresses].includes(hostOfUrl(serverIn(info)))
  )
    return;
  await recordText(
    link,
    "clusterInfo",
    withServer(info, endpointUrl(outsideOf(spec.endpoint) ?? { host: first, port: apiServerPort(spec) })),
  );
}
