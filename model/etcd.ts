import { hostOfUrl } from "./addresses";
import type { ClusterSpec } from "./cluster-spec";
import { valueAt } from "./objects";

export interface EtcdMember {
  /** A 64-bit number, as text. */
  id: string;
  /** Empty until the member has started once. */
  name: string;
  address: string;
  isLearner: boolean;
  /** It does not vote either, but that is how it is meant to be. */
  isSpare?: boolean;
  healthy: boolean;
  /** Others run it, as a service on a host or on machines of its own. It counts for the quorum, but is not ours to remove. */
  isExternal?: boolean;
}

export const hasExternalEtcd = ({ kubeadm }: Pick<ClusterSpec, "kubeadm">): boolean =>
  valueAt(kubeadm.cluster, ["etcd", "external"]) !== undefined;

/** Where the members of an external etcd are. */
export function etcdHostsOf({ kubeadm }: Pick<ClusterSpec, "kubeadm">): string[] {
  const endpoints = [valueAt(kubeadm.cluster, ["etcd", "external", "endpoints"])].flat().map(String);
  return endpoints.filter((url) => URL.canParse(url)).map((url) => hostOfUrl(url));
}

/** The user's own release of etcd, which kubeadm then deploys at every version. */
export function ownEtcdTag({ kubeadm }: Pick<ClusterSpec, "kubeadm">): string | undefined {
  const tag = valueAt(kubeadm.cluster, ["etcd", "local", "imageTag"]);
  return typeof tag === "string" ? tag : undefined;
}

/** Whether kubeadm picks the release of etcd, and so moves it with Kubernetes. */
export const choosesEtcd = (spec: Pick<ClusterSpec, "kubeadm">): boolean =>
  !hasExternalEtcd(spec) && ownEtcdTag(spec) === undefined;

export const nameOf = ({ name, address }: EtcdMember): string => name || address;

export const findMember = (members: EtcdMember[], node: { name: string; address: string }): EtcdMember | undefined =>
  members.find(({ name, address }) => name === node.name || address === node.address);

const votes = ({ isLearner, isSpare }: EtcdMember): boolean => !isLearner && !isSpare;

function shortfall(voters: EtcdMember[], up: EtcdMember[]): string | undefined {
  const quorum = Math.floor(voters.length / 2) + 1;
  if (up.length >= quorum) return undefined;
  const down = voters.filter((member) => !member.healthy).map(nameOf);
  const advice =
    down.length > 0 ? ` Bring back or remove ${down.join(", ")} first, or use \`kubestead etcd restore\`.` : "";
  return `etcd would have ${up.length} of ${voters.length} members running, and needs ${quorum}.${advice}`;
}

export function whyNotOurs(member: EtcdMember): string | undefined {
  if (!member.isExternal) return undefined;
  return `kubestead does not run the etcd member ${nameOf(member)}. Set kubernetes.moveEtcdToPods first, so that it does.`;
}

/** Why taking this member out of etcd for good would cost its quorum, if it would. */
export function whyNotRemovable(members: EtcdMember[], leaving: EtcdMember): string | undefined {
  if (!votes(leaving)) return undefined;
  const staying = members.filter((member) => votes(member) && member.id !== leaving.id);
  if (staying.length === 0 && members.length > 1)
    return "It is the datastore's only voter, and the others depend on it. Add a third control plane first.";
  if (staying.length === 0) return "It is the last member of etcd, and holds the only copy of the cluster's data.";
  return shortfall(
    staying,
    staying.filter((member) => member.healthy),
  );
}

export interface EtcdSpace {
  id: string;
  bytes: number;
  bytesInUse: number;
  alarms: string[];
}

export function parseEtcdSpace(json: string): EtcdSpace {
  type Status = { header: { member_id: string }; dbSize: string; dbSizeInUse: string; errors?: string[] };
  const { header, dbSize, dbSizeInUse, errors = [] } = JSON.parse(json) as Status;
  const alarms = new Set(errors.flatMap((each) => /alarm:(\w+)/.exec(each)?.[1] ?? []));
  return { id: header.member_id, bytes: Number(dbSize), bytesInUse: Number(dbSizeInUse), alarms: [...alarms] };
}

const WORTH_FREEING_BYTES = 100 * 2 ** 20;

export const needsDefragmenting = ({ bytes, bytesInUse, alarms }: EtcdSpace): boolean =>
  alarms.includes("NOSPACE") || bytes - bytesInUse > Math.max(WORTH_FREEING_BYTES, bytes / 2);
