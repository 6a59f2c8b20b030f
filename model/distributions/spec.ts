import { createHash } from "node:crypto";
import type { K3sConfig } from "../config/distributions";
import type { DisruptionRules } from "../config/kubernetes";
import type { Sources } from "../config/sources";
import { keyedLines } from "../host-facts";
import { HOST_PATHS, STATE_FOLDER } from "../host-paths";
import { formatMembership, type Membership, parseMembership } from "../membership";
import { canonical } from "../objects";
import { MANAGED } from "../render/containerd";
import { type Script, sh } from "../scripts/shell";

export type DistributionName = "k3s" | "microk8s";

/** What a k3s or MicroK8s cluster is built from. */
export interface DistributionSpec {
  name: string;
  distribution: DistributionName;
  /** k3s's release, or MicroK8s's channel. */
  version: string;
  sources: Sources;
  k3s?: K3sSpec;
  /** Behind a proxy: the nodes' addresses, which are reached without it. */
  peers?: { controlPlanes: string[]; workers: string[] };
}

export interface K3sSpec extends Omit<K3sConfig, "version" | "skipUpgradeChecks" | keyof DisruptionRules> {
  /** By node, for those whose pool has settings. */
  poolOf?: Record<string, string>;
  /** Where the API is reached from outside the nodes' network. */
  publicAddress?: string;
  /** All that it needs is on the mirror. */
  isBundled?: true;
}

export const peersOf = ({ peers }: DistributionSpec): string[] => [
  ...(peers?.controlPlanes ?? []),
  ...(peers?.workers ?? []),
];

/** What is on a host. */
export interface Installation {
  /** Absent when nothing is installed. */
  version?: string;
  controlPlane: boolean;
  /** The digest of its cluster's CA. */
  authority?: string;
  /** Of its own cluster, if it can ask. */
  nodeCount: number;
  /** Also true when it could not be asked, unless it is known never to have served. */
  hasWorkloads: boolean;
  /** The digest of the settings that it runs with. */
  settings: string;
  /** Present when kubestead installed it. */
  membership?: Membership;
  /** MicroK8s that has joined nobody and that nobody has joined, or that has left. It may have the cluster's CA even so. */
  isAlone: boolean;
  /** kubestead has begun a join that has not ended. */
  isJoining: boolean;
}

const APPLIED = `${STATE_FOLDER}/applied-settings`;
const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

export const authorityOf = (caCertificate: string): string => sha256(caCertificate.replace(/\s/g, ""));
export const digestOf = (files: Record<string, string>): string => sha256(canonical(files));

/** Prints the part of an `Installation` that every distribution has. The first of the CA's files that is there counts. */
export const printCommonFacts = (caFiles: string[]): Script => sh`
echo "membership $(cat ${HOST_PATHS.membership} 2>/dev/null)"
[ ! -e ${APPLIED} ] || echo "settings $(cat ${APPLIED})"
for file in ${caFiles}; do [ ! -s "$file" ] || echo "authority $(tr -d '[:space:]' <"$file" | sha256sum | cut -c-64)"; done`;

export function parseInstallation(output: string): Installation {
  const found = keyedLines(output);
  return {
    version: found("version")[0],
    authority: found("authority")[0],
    controlPlane: found("role")[0] === "control-plane",
    nodeCount: Number(found("nodes")[0] ?? 0),
    hasWorkloads: found("workloads").some((count) => count !== "0"),
    settings: found("settings")[0] ?? digestOf({}),
    membership: parseMembership(found("membership")[0] ?? ""),
    isAlone: found("alone").length > 0,
    isJoining: found("joining").length > 0,
  };
}

export const SET_ASIDE = ".before-kubestead";

/**
 * Writes the settings' files in place of those that kubestead wrote at `places` before. A file of the host's own is set
 * aside for as long as one of these is in its place, and is printed. Needs `PUT`.
 */
export const writeSettings = (files: Record<string, string>, places: Script, digest = digestOf(files)): Script => sh`
for file in ${places}; do
  grep -qsxF ${MANAGED} "$file" || continue
  if [ -e "$file"${SET_ASIDE} ]; then mv "$file"${SET_ASIDE} "$file"; else rm "$file"; fi
done
${Object.entries(files).map(
  ([path, text]) => sh`[ ! -e ${path} ] || { mv ${path} ${path + SET_ASIDE} && echo set-aside ${path}; }
put ${path} 600 ${text}`,
)}
put ${APPLIED} 644 ${digest}`;

/** Marks what is about to be installed as kubestead's own, and so as fit to be uninstalled. Needs `PUT`. */
export const claim = (node: string, cluster: string): Script =>
  sh`put ${HOST_PATHS.membership} 644 ${formatMembership({ stage: "joined", node, cluster })}`;
