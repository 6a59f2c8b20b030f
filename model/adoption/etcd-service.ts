// An etcd that runs as a service on the control planes, and its move into static pods.
import { hostAndPort } from "../addresses";
import type { ClusterSpec } from "../cluster-spec";
import { ownEtcdTag } from "../etcd";
import { valueAt } from "../objects";
import { etcdStepsBetween } from "../releases/path";
import { factsOf } from "../releases/support";
import { extraArgsOf } from "../render/kubeadm";
import type { EtcdService, Flags } from "./survey";

export const DEFAULT_DATA_FOLDER = "/var/lib/etcd";

/** kubeadm gives a member these itself, or etcd has dropped them. */
const NOT_CARRIED = /^(name|data-dir|proxy|enable-v2|initial-.*|experimental-.*|.*-urls|.*-file|.*client-cert-auth)$/;

const DEFAULTS: Record<string, string[]> = {
  metrics: ["basic"],
  "log-level": ["info"],
  "max-snapshots": ["5"],
  "max-wals": ["5"],
  "max-request-bytes": ["1572864"],
  "quota-backend-bytes": ["0", "2147483648"],
  "snapshot-count": ["10000", "100000"],
};

/** The flags that a static pod must be given to behave as the service does. */
export const tunablesOf = ({ flags }: EtcdService): Flags =>
  Object.fromEntries(
    Object.entries(flags).filter(([name, value]) => !NOT_CARRIED.test(name) && !DEFAULTS[name]?.includes(value)),
  );

export const dataFolderOf = ({ flags }: EtcdService): string => flags["data-dir"]?.replace(/\/$/, "") ?? "";

const minorOf = (release: string): number => Number(/^v?3\.(\d+)/.exec(release)?.[1]);
const goalOf = (spec: ClusterSpec): string => ownEtcdTag(spec) ?? factsOf(spec.version).etcd;

/** The image that a member moves to. Undefined if kubeadm's own choice can follow the service directly. */
export const firstTagOf = ({ version }: EtcdService, spec: ClusterSpec): string | undefined =>
  etcdStepsBetween(version, goalOf(spec))[0];

/**
 * With the v2 API on, as Kubespray has it, each health check puts an entry in etcd's log at which 3.6 panics. Such a member
 * therefore first runs as a pod of its own minor without that API, until a snapshot has made those entries past.
 */
export const speaksV2 = ({ flags }: EtcdService): boolean => flags["enable-v2"] === "true";

/** The image for that while. Undefined if it is the one that the member keeps. */
export const interimTagOf = (service: EtcdService, spec: ClusterSpec): string | undefined =>
  minorOf(goalOf(spec)) > minorOf(service.version) ? etcdStepsBetween("0.0.0", goalOf(spec))[0] : undefined;

/** `spec` has the version that the cluster runs. */
export function* whyNoMove(service: EtcdService, address: string, spec: ClusterSpec): Generator<string> {
  const { version, flags } = service;
  const section = "kubernetes.kubeadm.cluster.etcd.local";
  const gap = minorOf(goalOf(spec)) - minorOf(version);
  if (gap < 0 || gap > 1)
    yield `its etcd ${version} cannot go to ${goalOf(spec)}. Set ${section}.imageTag to a release of 3.${minorOf(version)}`;
  if (flags["initial-advertise-peer-urls"] !== `https://${hostAndPort(address, 2380)}`)
    yield `the other members know its etcd at another URL than https://${hostAndPort(address, 2380)}, which a static pod would have`;
  if (flags["wal-dir"] !== undefined)
    yield "its etcd keeps its log in a folder of its own, which a static pod would not have";
  if (flags["peer-trusted-ca-file"] !== flags["trusted-ca-file"])
    yield "its etcd has two CAs, and kubeadm uses one for peers and clients";
  if (dataFolderOf(service) !== (valueAt(spec.kubeadm.cluster, ["etcd", "local", "dataDir"]) ?? DEFAULT_DATA_FOLDER))
    yield `its etcd keeps its data in ${dataFolderOf(service)}. Set ${section}.dataDir to that`;
  const given = extraArgsOf(spec.kubeadm.cluster, "etcd", "local");
  const lost = Object.entries(tunablesOf(service)).filter(([name]) => !(name in given));
  if (lost.length > 0)
    yield `its etcd would lose ${lost.map(([name, value]) => `${name}=${value}`).join(", ")}. Add them to ${section}.extraArgs`;
}
