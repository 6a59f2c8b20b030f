import { addonNeeds } from "../addons/needs";
import { chartKey, chartLabel, installedCharts, isRemote } from "../bundle/charts";
import { bundleNeeds, type BundleNeeds, servedBy } from "../bundle/needs";
import type { ClusterConfig } from "../config/cluster";
import type { Problem } from "../errors";
import { osFamilyOf } from "../os/systems";
import { cloudProviderImages } from "../render/cloud-controller";
import type { PlannedNode } from "./planned-node";

/** The settings that decide what a bundle holds. */
export type Bundled = Partial<ClusterConfig>;

export function* offlineProblems(
  { offline, kubernetes, k3s, libvirt }: Bundled,
  nodes: Pick<PlannedNode, "name">[],
): Generator<Problem> {
  if (offline === undefined) return;
  const at = (key: string, message: string): Problem => ({ path: ["offline", key], message });
  const services = servedBy(offline);
  if ((kubernetes ?? k3s) === undefined)
    yield { path: ["kubernetes"], message: "is required with offline, unless you give k3s" };
  if (offline.mirror === undefined && services.length > 0) {
    yield at(
      "mirror",
      `is required: name the host or VM that is to serve ${services.join(", ")}, or set offline.serve to []`,
    );
  }
  if (offline.mirror !== undefined && !nodes.some(({ name }) => name === offline.mirror))
    yield at("mirror", `there is no host or VM named ${offline.mirror}`);
  if (services.includes("apt") && offline.platforms.every(({ os }) => osFamilyOf(os) === "rhel"))
    yield at("platforms", "has none for the mirror's host, which must run Debian or Ubuntu");
  if (offline.vmImage && libvirt === undefined) yield at("vmImage", "applies to libvirt only");
  if (libvirt !== undefined && !offline.platforms.some(({ arch }) => arch === libvirt.arch))
    yield at("platforms", `has none for the VMs' ${libvirt.arch}`);
  if (libvirt !== undefined && libvirt.cloudInit.packages.length > 0 && services.includes("apt")) {
    yield {
      path: ["libvirt", "cloudInit", "packages"],
      message: "cannot be installed offline: VMs boot before the mirror is there",
    };
  }
}

/** Undefined for a stack that is not offline. */
export function needsOf(config: Bundled): BundleNeeds | undefined {
  const { offline, kubernetes, k3s, libvirt, openstack, hosts, pools = {} } = config;
  const vmImages = libvirt === undefined ? [] : Object.values(pools).map(({ image = libvirt.image }) => image);
  const cluster = kubernetes ?? k3s;
  if (offline === undefined || cluster === undefined) return undefined;
  const ofCloud = openstack?.cloudController ? cloudProviderImages(openstack.cloudController, cluster.version) : [];
  const addons = addonNeeds(config);
  const hasEtcdHosts = [...(hosts?.nodes ?? []), ...Object.values(pools)].some(({ role }) => role === "etcd");
  const all = {
    images: [...offline.images, ...ofCloud, ...addons.images],
    manifests: [...offline.manifests, ...addons.manifests],
    packages: [...offline.packages, ...addons.packages, ...(hasEtcdHosts ? ["haproxy"] : [])],
  };
  const needs = bundleNeeds({ ...offline, ...all }, cluster, vmImages, addons.defaultImages);
  const charts = installedCharts(config);
  if (charts.length === 0) return needs;
  return {
    ...needs,
    charts: Object.fromEntries(charts.map((use) => [chartKey(use), chartLabel(use)])),
    localCharts: charts.filter((use) => !isRemote(use)).map(chartKey),
  };
}
