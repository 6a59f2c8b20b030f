// The programs that a cluster's settings use, and the releases that they name.
import type { AddonsConfig } from "../config/addons";
import type { KubernetesConfig } from "../config/kubernetes";
import type { HostSettings } from "../host-settings";
import type { ReleaseRequest, Releases } from "./record";
import { PACKAGED } from "./table";

const BUILT_IN_ADDONS = ["metricsServer", "dashboard", "localPath", "nodeLocalDns"] as const;

export function clusterRequest(kubernetes: KubernetesConfig): ReleaseRequest {
  const { version, containerd, cniPluginsVersion, cni } = kubernetes;
  const request: ReleaseRequest = {
    kubernetes: version,
    used: ["containerd", "runc", "crictl", "cniPlugins"],
    pinned: { containerd: containerd.version, runc: containerd.runcVersion, cniPlugins: cniPluginsVersion },
  };
  if (cni !== "calico" && cni !== "cilium") return request;
  const ownFile = cni === "calico" ? kubernetes.calico.manifest : kubernetes.cilium.chart;
  const pin = kubernetes[cni].version;
  // Only its owner knows which release that file is of.
  if (ownFile !== undefined && pin === undefined) return request;
  return { ...request, used: [...request.used, cni], pinned: { ...request.pinned, [cni]: pin } };
}

export function addonsRequest(addons: AddonsConfig, kubernetes?: string): ReleaseRequest {
  const used = BUILT_IN_ADDONS.filter((name) => addons[name] !== undefined);
  return { kubernetes, used, pinned: Object.fromEntries(used.map((name) => [name, addons[name]?.version])) };
}

export type HostPrograms = Pick<HostSettings, "containerd" | "cniPluginsVersion" | "crictlVersion">;

export const upstreamOnly = (release: string | undefined): string | undefined =>
  release === PACKAGED ? undefined : release;

export function hostPrograms(releases: Releases, config: HostSettings["containerd"]["config"]): HostPrograms {
  return {
    containerd: { version: upstreamOnly(releases.containerd), runcVersion: upstreamOnly(releases.runc), config },
    cniPluginsVersion: releases.cniPlugins ?? "",
    crictlVersion: upstreamOnly(releases.crictl),
  };
}
