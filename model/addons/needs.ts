// What a stack's add-ons and pod network take from outside.
import { familiesIn, familyOf } from "../addresses";
import type { AddonsConfig } from "../config/addons";
import type { Port } from "../firewall";
import type { ClusterConfig } from "../config/cluster";
import type { Problem } from "../errors";
import { type Tree, valueAt } from "../objects";
import { newReleases } from "../releases/record";
import { addonsRequest } from "../releases/requests";
import { builtInImages, HELPER_IMAGE } from "./built-in";
import { orderProblems } from "./order";
import { calicoManifest, ciliumImages } from "./pod-networks";

export const longhornManifest = ({ manifest, version }: NonNullable<AddonsConfig["longhorn"]>): string =>
  manifest ?? `https://raw.githubusercontent.com/longhorn/longhorn/v${version}/deploy/longhorn.yaml`;

export const hostPackagesOf = (addons: AddonsConfig | undefined): string[] =>
  addons?.longhorn ? ["cryptsetup", "dmsetup", "nfs-common", "open-iscsi"] : [];

/** MetalLB's speakers agree over these on which of them answers for an address. */
export const hostPortsOf = (addons: AddonsConfig | undefined): Port[] =>
  addons?.metalLb ? ["7946/tcp", "7946/udp"] : [];

export const kubeletFor = (addons: AddonsConfig | undefined, kubelet: Tree | undefined): Tree | undefined =>
  addons?.metricsServer?.kubeletInsecureTls === false ? { serverTLSBootstrap: true, ...kubelet } : kubelet;

export const metalLbManifest = ({ manifest, version }: NonNullable<AddonsConfig["metalLb"]>): string =>
  manifest ?? `https://raw.githubusercontent.com/metallb/metallb/v${version}/config/manifests/metallb-native.yaml`;

/** By the setting that names each. */
function manifestsOf({ addons, kubernetes }: Partial<ClusterConfig>): Record<string, string> {
  return {
    ...(kubernetes?.cni === "calico" && { "kubernetes.calico.manifest": calicoManifest(kubernetes.calico) }),
    ...(addons?.metalLb && { "addons.metalLb.manifest": metalLbManifest(addons.metalLb) }),
    ...(addons?.longhorn && { "addons.longhorn.manifest": longhornManifest(addons.longhorn) }),
    ...Object.fromEntries(
      Object.entries(addons?.manifests ?? {}).map(([name, place]) => [`addons.manifests.${name}`, place]),
    ),
  };
}

type Needs = Record<"images" | "defaultImages" | "manifests" | "packages", string[]>;

export function addonNeeds(config: Partial<ClusterConfig>): Needs {
  const { addons, kubernetes } = config;
  const request = addons && addonsRequest(addons, kubernetes?.version);
  const images = [
    ...builtInImages(request?.pinned ?? {}),
    ...(addons?.localPath ? [HELPER_IMAGE] : []),
    ...(kubernetes?.cni === "cilium" ? ciliumImages(kubernetes.cilium) : []),
  ];
  return {
    images,
    defaultImages: builtInImages(request ? newReleases(request) : {}).filter((image) => !images.includes(image)),
    manifests: Object.values(manifestsOf(config)),
    packages: hostPackagesOf(addons),
  };
}

export function* addonProblems(config: Partial<ClusterConfig>): Generator<Problem> {
  const { addons, kubernetes, k3s, offline } = config;
  const at = (key: string, message: string): Problem => ({ path: key.split("."), message });
  if (addons?.metricsServer?.kubeletInsecureTls === false && kubernetes?.kubelet?.serverTLSBootstrap === false)
    yield at(
      "addons.metricsServer",
      "cannot verify kubelets' self-signed certificates. Set kubeletInsecureTls: true, or leave out kubernetes.kubelet.serverTLSBootstrap",
    );
  for (const [key, name] of Object.entries({ metricsServer: "metrics-server", localPath: "local-storage" }))
    if (k3s && addons?.[key as keyof AddonsConfig] && ![k3s.server?.disable].flat().includes(name))
      yield at(`addons.${key}`, `k3s brings its own, unless k3s.server.disable lists ${name}`);
  if (addons !== undefined) yield* orderProblems(addons);
  for (const [name, { chart, repository, version }] of Object.entries(addons?.charts ?? {}))
    if (version === undefined && (repository !== undefined || /^oci:\/\/(?!.*\/[^/]*[:@][^/]*$)/.test(chart)))
      yield at(`addons.charts.${name}.version`, "is required, or any `pulumi up` could upgrade the chart");
  if (addons?.nodeLocalDns !== undefined) {
    const { address } = addons.nodeLocalDns;
    if (kubernetes === undefined || valueAt(kubernetes.kubeadm.cluster, ["dns", "disabled"]))
      yield at("addons.nodeLocalDns", "is for a kubeadm cluster that has kubeadm's own DNS");
    else if (familyOf(address) !== familiesIn(kubernetes.serviceCidr)[0])
      yield at(
        "addons.nodeLocalDns.address",
        `${address} is not of the primary family of kubernetes.serviceCidr. Give one that is`,
      );
    else if (kubernetes.kubeProxy?.mode === "ipvs" && ![kubernetes.kubelet?.clusterDNS].flat().includes(address))
      yield at(
        "addons.nodeLocalDns",
        `cannot take the place of the DNS Service under IPVS. Set kubernetes.kubelet.clusterDNS to [${address}]`,
      );
  }
  if (offline && kubernetes?.cni === "cilium" && kubernetes.cilium.version === undefined)
    yield at(
      "kubernetes.cilium.version",
      "is required in an offline stack. Give that of the chart, so that the bundle gets its images",
    );
  const places = {
    ...manifestsOf(config),
    ...(kubernetes?.cni === "cilium" && { "kubernetes.cilium.chart": kubernetes.cilium.chart ?? "https://" }),
  };
  for (const [key, place] of Object.entries(offline ? places : {}))
    if (place.includes("://"))
      yield at(key, "must be a local file in an offline stack. Download it, and keep it beside the stack file");
}
