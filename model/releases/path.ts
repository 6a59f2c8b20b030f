// The way from one version of Kubernetes to a later one.
import type { DistributionKind } from "../node-settings";
import { isNewer, isOlderRelease, minorOf, whyNoUpgrade } from "../versions";
import { factsOf } from "./support";
import { ETCD_BEFORE, MINORS } from "./table";

/** How many minors a kubelet may be behind the API servers. */
export const KUBELET_SKEW = 3;

function stopAt(distribution: DistributionKind, minor: number): string | undefined {
  if (distribution === "microk8s") return `1.${minor}/stable`;
  return distribution === "k3s" ? MINORS[minor]?.k3sStop : MINORS[minor]?.stop;
}

function minorsBetween(from: string, to: string): number[] {
  const count = Math.max(minorOf(to) - minorOf(from) - 1, 0);
  return Array.from({ length: count }, (_, index) => minorOf(from) + index + 1);
}

/** The versions that the control planes go through. The last is `to`. */
export const upgradePath = (distribution: DistributionKind, from: string, to: string): string[] => [
  ...minorsBetween(from, to).flatMap((minor) => stopAt(distribution, minor) ?? []),
  to,
];

export function whyNoPath(distribution: DistributionKind, from: string, to: string): string | undefined {
  if (isNewer(from, to)) return whyNoUpgrade(from, to);
  const unknown = minorsBetween(from, to).find((minor) => stopAt(distribution, minor) === undefined);
  if (unknown === undefined) return undefined;
  return `${from} to ${to} leads through 1.${unknown}, of which this kubestead knows no release. Go to a release of 1.${unknown} first, or upgrade kubestead.`;
}

const etcdMinor = (release: string): string => /\d+\.\d+/.exec(release)?.[0] ?? "";

/** The tags of the images that a member must run, in order, on its way from one release of etcd to the other. */
export function etcdStepsBetween(from: string, to: string): string[] {
  const step = ETCD_BEFORE[etcdMinor(to)];
  return step !== undefined && isOlderRelease(from, step) ? [...etcdStepsBetween(from, step), step] : [];
}

/** The same for two neighbouring versions of Kubernetes, with the etcd that kubeadm chooses. */
export const etcdStepBefore = (from: string, stop: string): string | undefined =>
  etcdStepsBetween(factsOf(from).etcd, factsOf(stop).etcd).at(-1);

export interface Stop {
  version: string;
  /** The control planes always take it. */
  withWorkers: boolean;
  /** The tag that etcd's members get first, if they are older. */
  etcdFirst?: string;
}

/**
 * kubeadm's workers sit out a stop unless the next would leave them too far behind. Those of k3s and MicroK8s take
 * each, since each release migrates only the files of the one before.
 */
export function stopsOf(distribution: DistributionKind, from: string, to: string, choosesEtcd: boolean): Stop[] {
  const path = upgradePath(distribution, from, to);
  let workersHave = from;
  return path.map((version, index) => {
    const next = path[index + 1];
    const withWorkers =
      distribution !== "kubeadm" || next === undefined || minorOf(next) - minorOf(workersHave) > KUBELET_SKEW;
    if (withWorkers) workersHave = version;
    const etcdFirst = choosesEtcd ? etcdStepBefore(path[index - 1] ?? from, version) : undefined;
    return { version, withWorkers, etcdFirst };
  });
}
