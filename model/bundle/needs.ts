import type { KubernetesConfig } from "../config/kubernetes";
import type { OfflineConfig, Platform, Service } from "../config/offline";
import { canonical, valueAt } from "../objects";
import { digestOf, hexOf } from "../oci/manifest";
import { formatImageName, parseImageName } from "../oci/reference";
import { FLANNEL_IMAGES } from "../render/flannel";
import { NODE_PACKAGES } from "../scripts/install";
import type { BundleManifest } from "./manifest";

export const CODENAMES: Record<Platform["os"], string> = {
  "debian-12": "bookworm",
  "debian-13": "trixie",
  "ubuntu-22.04": "jammy",
  "ubuntu-24.04": "noble",
};

/** The folders of the mirror's file server that stand in for these `sources`. */
export const RELEASE_FOLDERS = { kubernetes: "kubernetes", cniPlugins: "cni-plugins", containerd: "containerd" };

export interface ReleaseFile {
  source: keyof typeof RELEASE_FOLDERS;
  /** Below that source. */
  path: string;
  checksumSuffix: string;
  /** Its key in `sources.checksums`. */
  pin: string;
}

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
  /** Manifests, charts and VM images: where each comes from, by its path in the bundle. */
  documents: Record<string, string>;
}

export const platformName = ({ os, arch }: Pick<Platform, "os" | "arch">): string => `${os}/${arch}`;
export const releasePath = ({ source, path }: ReleaseFile): string => `${RELEASE_FOLDERS[source]}/${path}`;
export const vmImagePath = (source: string): string => `vm-images/${hexOf(digestOf(source)).slice(0, 16)}`;

/** With a digest of the source, since two may well be called deploy.yaml. */
const documentPath = (folder: string, source: string): string =>
  `${folder}/${hexOf(digestOf(source)).slice(0, 8)}-${source
    .replace(/\?.*/, "")
    .replace(/.*\//, "")
    .replace(/[^\w.+-]/g, "_")}`;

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

export function kubeadmImageSettings({ kubeadm: { cluster } }: KubernetesConfig): object {
  const image = (path: string[]): object => ({
    imageRepository: valueAt(cluster, [...path, "imageRepository"]),
    imageTag: valueAt(cluster, [...path, "imageTag"]),
  });
  return { imageRepository: cluster?.imageRepository, dns: image(["dns"]), etcd: { local: image(["etcd", "local"]) } };
}

export const kubernetesProgram = (name: string, version: string, arch: string): ReleaseFile => ({
  source: "kubernetes",
  path: `v${version}/bin/linux/${arch}/${name}`,
  checksumSuffix: ".sha256",
  pin: `${name}-${arch}`,
});

function releasesFor({ version, cniPluginsVersion: cni, containerd }: KubernetesConfig, arch: string): ReleaseFile[] {
  const files = ["kubeadm", "kubelet", "kubectl"].map((name) => kubernetesProgram(name, version, arch));
  files.push({
    source: "cniPlugins",
    path: `v${cni}/cni-plugins-linux-${arch}-v${cni}.tgz`,
    checksumSuffix: ".sha256",
    pin: `cni-plugins-${arch}`,
  });
  if (containerd.version !== undefined) {
    const path = `v${containerd.version}/containerd-${containerd.version}-linux-${arch}.tar.gz`;
    files.push({ source: "containerd", path, checksumSuffix: ".sha256sum", pin: `containerd-${arch}` });
  }
  return files;
}

export function bundleNeeds(offline: OfflineConfig, kubernetes: KubernetesConfig, vmImages: string[]): BundleNeeds {
  const services = servedBy(offline);
  const architectures = [...new Set(offline.platforms.map(({ arch }) => arch))].sort();
  const runtime = kubernetes.containerd.version === undefined ? ["containerd", "runc"] : ["runc"];
  const packages = [
    ...new Set([
      ...NODE_PACKAGES,
      ...runtime,
      "apparmor",
      "keepalived",
      ...mirrorPackages(services),
      ...offline.packages,
    ]),
  ].sort();
  const images = [...(kubernetes.cni === "flannel" ? FLANNEL_IMAGES : []), ...offline.images].map((name) =>
    formatImageName(parseImageName(name)),
  );
  const documents = [
    ...offline.manifests.map((source) => [documentPath("manifests", source), source] as const),
    ...offline.charts.map((source) => [documentPath("charts", source), source] as const),
    ...(offline.vmImage ? vmImages : []).map((source) => [vmImagePath(source), source] as const),
  ];
  return {
    version: kubernetes.version,
    imageSettings: digestOf(canonical(kubeadmImageSettings(kubernetes))),
    architectures,
    images: services.includes("registry") || offline.registry !== undefined ? images : undefined,
    packages: Object.fromEntries(
      services.includes("apt") ? offline.platforms.map((platform) => [platformName(platform), packages]) : [],
    ),
    releases: services.includes("files") ? architectures.flatMap((arch) => releasesFor(kubernetes, arch)) : [],
    documents: Object.fromEntries(documents),
  };
}

function* missingImages(bundle: BundleManifest, needs: BundleNeeds): Generator<string> {
  if (needs.images === undefined) return;
  if (bundle.kubernetes.imageSettings !== needs.imageSettings)
    yield "the images that kubernetes.kubeadm.cluster now asks for";
  for (const name of new Set([...bundle.kubernetes.images, ...needs.images])) {
    const image = bundle.images.find((each) => each.name === name);
    const lacking = needs.architectures.filter((arch) => !image?.architectures.includes(arch));
    if (lacking.length > 0) yield `the image ${name}${image === undefined ? "" : ` for ${lacking.join(", ")}`}`;
  }
}

/** Everything that the stack needs and the bundle lacks. */
export function missingFrom(bundle: BundleManifest, needs: BundleNeeds): string[] {
  const missing =
    bundle.kubernetes.version === needs.version
      ? []
      : [`Kubernetes ${needs.version} (it has ${bundle.kubernetes.version})`];
  missing.push(...missingImages(bundle, needs));
  for (const [platform, names] of Object.entries(needs.packages)) {
    const present = bundle.packages[platform];
    if (present === undefined) missing.push(`all packages for ${platform}`);
    else
      missing.push(
        ...names.filter((name) => !present.includes(name)).map((name) => `the package ${name} for ${platform}`),
      );
  }
  missing.push(
    ...needs.releases
      .map(releasePath)
      .filter((path) => !(path in bundle.files))
      .map((path) => `the file ${path}`),
  );
  missing.push(
    ...Object.entries(needs.documents)
      .filter(([path]) => !(path in bundle.files))
      .map(([, source]) => `the file ${source}`),
  );
  return missing;
}
