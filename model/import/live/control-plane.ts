// A running control plane, as the settings under `kubernetes`.
import { familiesIn, type Family } from "../../addresses";
import {
  localProxyPort,
  RECORD_DEFAULTS,
  recordedEndpoint,
  type SurveyedHost,
  unrecordedNames,
} from "../../adoption/agreement";
import { dataFolderOf, DEFAULT_DATA_FOLDER, tunablesOf } from "../../adoption/etcd-service";
import { flagsOf, podDifferences, SECTIONS } from "../../adoption/static-pods";
import type { ClusterSurvey, Flags } from "../../adoption/survey";
import { differing, filtered, isZero, orNothing, shared } from "../../adoption/trees";
import { LOOPBACK } from "../../endpoint";
import { isTree, merge, type Tree, valueAt } from "../../objects";
import { withoutSecrets } from "../../redact";
import { PKI_FOLDER } from "../../host-paths";
import { ENCRYPTION_FILE, encryptionConfig, encryptionKeysIn } from "../../render/api-security";
import { extraArgsOf } from "../../render/kubeadm";

const MASK_SIZE = "node-cidr-mask-size";
const CALICO_BLOCKS = { IPv4: 26, IPv6: 122 };
/** kubeadm gives kube-proxy these itself. */
const SET_BY_KUBEADM =
  /^(apiVersion|kind|clusterCIDR|hostnameOverride|winkernel|logging\.options|clientConnection\.kubeconfig)\b/;

export const asArguments = (flags: Flags): Tree[] => Object.entries(flags).map(([name, value]) => ({ name, value }));

const nested = (path: string[], value: unknown): Tree =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value) as Tree;

function endpointOf(cluster: ClusterSurvey, hosts: SurveyedHost[]): Tree | undefined {
  const port = localProxyPort(cluster, hosts);
  const recorded = recordedEndpoint(cluster.record);
  const controlPlanes = hosts.filter(({ controlPlane }) => controlPlane).map(({ address }) => address);
  if (port === undefined) return recorded ?? { host: controlPlanes[0], port: apiPortOf(hosts) };
  const isOutside = recorded !== undefined && ![LOOPBACK, "localhost", ...controlPlanes].includes(recorded.host);
  return { localProxy: { port }, ...(isOutside && recorded) };
}

function apiPortOf(hosts: SurveyedHost[]): number {
  const pod = hosts.map(({ survey }) => survey.manifests["kube-apiserver"]).find(isTree);
  return Number(flagsOf(pod ?? {})["secure-port"] ?? 6443);
}

/** What its members are to have once they have moved into static pods. */
function etcdInPods(hosts: SurveyedHost[]): Tree {
  const service = hosts.find(({ controlPlane, survey }) => controlPlane && survey.etcdService)?.survey.etcdService;
  if (service === undefined) return {};
  const dataDir = dataFolderOf(service) === DEFAULT_DATA_FOLDER ? undefined : dataFolderOf(service);
  return { etcd: { local: { dataDir, extraArgs: asArguments(tunablesOf(service)) } } };
}

function clusterSection(cluster: ClusterSurvey, hosts: SurveyedHost[]): Tree {
  const { apiVersion, kind, kubernetesVersion, controlPlaneEndpoint, networking, ...record } = cluster.record;
  const { [MASK_SIZE]: maskSize, ...managerFlags } = extraArgsOf(record, "controllerManager");
  const controlPlanes = hosts.filter(({ controlPlane }) => controlPlane);
  const own = controlPlanes.flatMap(({ name, address }) => [name, address]);
  const names = controlPlanes.flatMap((host) => unrecordedNames(host, cluster.record, own));
  const additions: Tree[] = [
    { controllerManager: { extraArgs: asArguments(managerFlags) } },
    { apiServer: { certSANs: [...new Set([valueAt(record, ["apiServer", "certSANs"]) ?? [], names].flat())] } },
    {
      dns: { disabled: !cluster.hasKubeadmDns || undefined },
      proxy: { disabled: cluster.kubeProxy === undefined || undefined },
    },
    valueAt(record, ["etcd", "external"]) === undefined ? {} : etcdInPods(hosts),
  ];
  const whole = additions.reduce((all, addition) => merge(all, addition), record);
  return filtered(differing(whole, RECORD_DEFAULTS), (value) => value !== undefined && !isZero(value));
}

/** Kubespray keeps its patches on the control planes, and gives them to kubeadm at each run. */
const patchesOf = (hosts: SurveyedHost[]): Tree =>
  filtered(
    shared(hosts.filter(({ controlPlane }) => controlPlane).map(({ survey }) => survey.patches)),
    (_text, [name = ""]) => /^(etcd|kube-).*\.(yaml|json)$/.test(name),
  );

function hasKubesteadsKeys({ survey }: SurveyedHost): boolean {
  const text = atob(survey.files[`${PKI_FOLDER}/${ENCRYPTION_FILE}`]?.base64 ?? "");
  return text === encryptionConfig(encryptionKeysIn(text), true);
}

/** From kubeadm's records. */
export function recordedSettings(cluster: ClusterSurvey, hosts: SurveyedHost[]): Tree {
  const { record, kubeProxy } = cluster;
  const { podSubnet, serviceSubnet, dnsDomain } = (record.networking ?? {}) as Record<string, string | undefined>;
  const flags = extraArgsOf(record, "controllerManager");
  const prefixIn = (family: Family): number | undefined => {
    if (!familiesIn(podSubnet ?? "").includes(family)) return undefined;
    if (flags["allocate-node-cidrs"] === "false") return CALICO_BLOCKS[family];
    const size = flags[MASK_SIZE] ?? flags[`${MASK_SIZE}-${family.toLowerCase()}`];
    return size === undefined ? undefined : Number(size);
  };
  const bindPort = apiPortOf(hosts);
  const isChosen = (value: unknown, path: string[]): boolean => !isZero(value) && !SET_BY_KUBEADM.test(path.join("."));
  return {
    version: String(record.kubernetesVersion).replace(/^v/, ""),
    adopt: true,
    cni: "none",
    podCidr: podSubnet,
    serviceCidr: serviceSubnet,
    nodeCidrPrefix: prefixIn("IPv4"),
    nodeCidrPrefixV6: prefixIn("IPv6"),
    dnsDomain,
    endpoint: endpointOf(cluster, hosts),
    encryptSecrets: hosts.some(hasKubesteadsKeys) || undefined,
    kubeadm: {
      cluster: clusterSection(cluster, hosts),
      init: bindPort === 6443 ? undefined : { localAPIEndpoint: { bindPort } },
      patches: orNothing(patchesOf(hosts)),
    },
    kubeProxy: orNothing(filtered(kubeProxy?.config ?? {}, isChosen)),
  };
}

/** Adds what was edited into the static pods by hand, on all control planes alike. `hosts` have been rendered. */
export function withHandEdits(kubernetes: Tree, hosts: SurveyedHost[]): Tree {
  const differences = hosts.flatMap(({ survey, rendered }) =>
    rendered ? podDifferences(survey.manifests, rendered) : [],
  );
  let settings = kubernetes;
  for (const [pod, section] of Object.entries(SECTIONS)) {
    const ofPod = differences.filter((each) => each.pod === pod);
    const cluster = valueAt(settings, ["kubeadm", "cluster"]) as Tree | undefined;
    const flags = shared(ofPod.map((each) => each.flags)) as Flags;
    const mounts = ofPod[0]?.mounts ?? [];
    const container = shared(ofPod.map((each) => each.container));
    const isFit = withoutSecrets(JSON.stringify(container)) === JSON.stringify(container);
    const additions = [
      orNothing(flags) &&
        nested(["cluster", ...section, "extraArgs"], asArguments({ ...extraArgsOf(cluster, ...section), ...flags })),
      mounts.length > 0 &&
        nested(
          ["cluster", ...section, "extraVolumes"],
          [valueAt(cluster, [...section, "extraVolumes"]) ?? [], mounts].flat(),
        ),
      orNothing(container) &&
        isFit && {
          patches: { [`${pod}-imported+strategic.yaml`]: { spec: { containers: [{ name: pod, ...container }] } } },
        },
    ];
    for (const kubeadm of additions.filter(isTree)) settings = merge(settings, { kubeadm });
  }
  return settings;
}
