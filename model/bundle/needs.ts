import type { K3sConfig } from "../config/distributions";
import type { KubernetesConfig } from "../config/kubernetes";
import { isArchive, type OfflineConfig, type Platform, type Service } from "../config/offline";
import { canonical, mapValues, shortDigest, valueAt } from "../objects";
import { digestOf, hexOf } from "../oci/manifest";
import { formatImageName, parseImageName } from "../oci/reference";
import { RHEL_NODE_PACKAGES, rpmNameOf, VERSION_LOCK } from "../os/rhel";
import { type FamilyName, osFamilyOf } from "../os/systems";
import { redact } from "../redact";
import {
  KUBERNETES_PROGRAMS,
  kubernetesProgram,
  type ReleaseFile,
  releaseFile,
  type ReleaseSource,
} from "../releases/downloads";
import { newReleases, type Releases } from "../releases/record";
import { clusterRequest, upstreamOnly } from "../releases/requests";
import { FLANNEL_IMAGES } from "../render/flannel";
import { NODE_PACKAGES } from "../scripts/install";
import { K3S_POLICY_PACKAGE, k3sPaths } from "./k3s";

/** The folders of the mirror's file server that stand in for these `sources`. */
export const RELEASE_FOLDERS: Record<ReleaseSource, string> = {
  kubernetes: "kubernetes",
  cniPlugins: "cni-plugins",
  containerd: "containerd",
  runc: "runc",
  crictl: "crictl",
};

/** All that a stack needs a bundle to have. */
export interface BundleNeeds {
  version: string;
  /** A digest of the kubeadm settings that decide which images it asks for. */
  imageSettings: string;
  architectures: string[];
  /** Absent when the stack takes no images from the bundle. kubeadm's own are not listed: only it knows them. */
  images?: string[];
  /** By platform. */
  packages: Record<string, string[]>;
  releases: ReleaseFile[];
  /** Paths, in place of `releases`. */
  k3sFiles?: string[];
  /** Manifests, charts and VM images: where each comes from, by its path in the bundle. */
  documents: Record<string, string>;
  /** The local archives of images, and the charts that `up` installs. Each is a path or a name, by its key. */
  archives?: Record<string, string>;
  charts?: Record<string, string>;
  /** The keys of those charts that are paths. */
  localCharts?: string[];
  /** What a new bundle gets for the versions that the stack leaves out. A bundle with other releases of them will do too. */
  byDefault: { images: string[]; releases: ReleaseFile[] };
}

export const platformName = ({ os, arch }: Pick<Platform, "os" | "arch">): string => `${os}/${arch}`;
export const releasePath = ({ source, path }: Pick<ReleaseFile, "source" | "path">): string =>
  `${RELEASE_FOLDERS[source]}/${path}`;
export const vmImagePath = (source: string): string => `vm-images/${hexOf(digestOf(source)).slice(0, 16)}`;

/** With a digest of the source, since two may well be called deploy.yaml. */
export const documentPath = (folder: string, source: string): string =>
  `${folder}/${hexOf(digestOf(source)).slice(0, 8)}-${source
    .replace(/\?.*/, "")
    .replace(/.*\//, "")
    .replace(/[^\w.+-]/g, "_")}`;

/** For the state, and so for `preview --diff`. A URL's query may hold a token. */
export const withoutQueries = (needs: BundleNeeds): BundleNeeds => ({
  ...needs,
  documents: mapValues(needs.documents, (source) => redact(source)),
  charts: needs.charts && mapValues(needs.charts, (label) => redact(label)),
});

export const isServed = (path: string): boolean => !path.startsWith("vm-images/");

/** The site's own registry, if one is named, takes the place of the mirror's. */
export const servedBy = ({ serve, registry }: OfflineConfig): Service[] =>
  serve.filter((service) => service !== "registry" || registry === undefined);

export function mirrorPackages(services: Service[]): string[] {
  const byService = {
    registry: ["nginx", "docker-registry"],
    apt: ["nginx"],
    files: ["nginx"],
    ntp: ["chrony"],
    dns: ["dnsmasq-base"],
  };
  return [...new Set(["ca-certificates", "curl", ...services.flatMap((service) => byService[service])])];
}

export function kubeadmImageSettings({ kubeadm: { cluster } }: Pick<KubernetesConfig, "kubeadm">): object {
  const image = (path: string[]): object => ({
    imageRepository: valueAt(cluster, [...path, "imageRepository"]),
    imageTag: valueAt(cluster, [...path, "imageTag"]),
  });
  return { imageRepository: cluster?.imageRepository, dns: image(["dns"]), etcd: { local: image(["etcd", "local"]) } };
}

export const programsOf = (version: string, architectures: string[]): ReleaseFile[] =>
  architectures.flatMap((arch) => KUBERNETES_PROGRAMS.map((name) => kubernetesProgram(name, version, arch)));

export const HOST_PROGRAMS = ["cniPlugins", "containerd", "runc", "crictl"] as const;

function filesOf(releases: Releases, architectures: string[]): ReleaseFile[] {
  return HOST_PROGRAMS.flatMap((name) => {
    const release = upstreamOnly(releases[name]);
    return release === undefined ? [] : architectures.map((arch) => releaseFile(name, release, arch));
  });
}

/** What the cluster's own distribution asks for. */
interface OwnNeeds extends Pick<BundleNeeds, "version" | "imageSettings" | "releases" | "k3sFiles"> {
  images: string[];
  packages: Record<FamilyName, string[]>;
  defaultReleases: ReleaseFile[];
}

/** `served` are the architectures whose programs the mirror serves. */
function kubeadmNeeds(kubernetes: KubernetesConfig, served: string[], hasVms: boolean): OwnNeeds {
  const request = clusterRequest(kubernetes);
  // A cluster that is older than this bundle may keep the distribution's.
  const runtime = (["containerd", "runc"] as const).filter((name) => upstreamOnly(request.pinned[name]) === undefined);
  const { host, virtualIp, localProxy } = kubernetes.endpoint ?? {};
  const usesLocalProxy = localProxy !== undefined || (!hasVms && (host ?? virtualIp) === undefined);
  const tunings = [kubernetes, ...Object.values(kubernetes.pools ?? {}), ...Object.values(kubernetes.nodes ?? {})];
  const common = [
    ...NODE_PACKAGES,
    ...(usesLocalProxy ? ["haproxy"] : []),
    ...tunings.flatMap(({ packages = [] }) => packages),
  ];
  const pinned = filesOf(request.pinned, served);
  return {
    version: kubernetes.version,
    imageSettings: digestOf(canonical(kubeadmImageSettings(kubernetes))),
    images: kubernetes.cni === "flannel" ? FLANNEL_IMAGES : [],
    packages: {
      debian: [...common, ...runtime],
      rhel: [...common.map(rpmNameOf), ...RHEL_NODE_PACKAGES],
    },
    releases: [...programsOf(kubernetes.version, served), ...pinned],
    defaultReleases: filesOf(newReleases(request), served).filter(
      ({ source }) => !pinned.some((each) => each.source === source),
    ),
  };
}

function k3sNeeds({ version }: K3sConfig, served: string[]): OwnNeeds {
  const common = ["ca-certificates", "curl", "iproute2"];
  return {
    version,
    imageSettings: "",
    images: [],
    packages: { debian: common, rhel: [...common.map(rpmNameOf), K3S_POLICY_PACKAGE] },
    releases: [],
    k3sFiles: served.length > 0 ? k3sPaths(version, served) : undefined,
    defaultReleases: [],
  };
}

/** `defaultImages` are those of the add-ons that have no version. */
export function bundleNeeds(
  offline: OfflineConfig,
  cluster: KubernetesConfig | K3sConfig,
  vmImages: string[],
  defaultImages: string[] = [],
): BundleNeeds {
  const services = servedBy(offline);
  const architectures = [...new Set(offline.platforms.map(({ arch }) => arch))].sort();
  const served = services.includes("files") ? architectures : [];
  const { defaultReleases, ...own } =
    "kubeadm" in cluster ? kubeadmNeeds(cluster, served, vmImages.length > 0) : k3sNeeds(cluster, served);
  const common = ["keepalived", ...offline.packages];
  const byFamily = {
    debian: [...own.packages.debian, ...common, "apparmor", ...mirrorPackages(services)],
    rhel: [...own.packages.rhel, ...common.map(rpmNameOf), VERSION_LOCK],
  };
  const packagesFor = ({ os }: Platform): string[] => [...new Set(byFamily[osFamilyOf(os)])].sort();
  const named = offline.images.filter((text) => !isArchive(text));
  const archives = offline.images.filter(isArchive).map((path) => [shortDigest(path), path] as const);
  const images = [...own.images, ...named].map((name) => formatImageName(parseImageName(name)));
  const documents = [
    ...offline.manifests.map((source) => [documentPath("manifests", source), source] as const),
    ...offline.charts.map((source) => [documentPath("charts", source), source] as const),
    ...(offline.vmImage ? vmImages : []).map((source) => [vmImagePath(source), source] as const),
  ];
  const hasImages = services.includes("registry") || offline.registry !== undefined;
  return {
    ...own,
    architectures,
    images: hasImages ? images : undefined,
    packages: Object.fromEntries(
      services.includes("apt")
        ? offline.platforms.map((platform) => [platformName(platform), packagesFor(platform)])
        : [],
    ),
    documents: Object.fromEntries(documents),
    archives: hasImages && archives.length > 0 ? Object.fromEntries(archives) : undefined,
    byDefault: { images: hasImages ? defaultImages : [], releases: defaultReleases },
  };
}
