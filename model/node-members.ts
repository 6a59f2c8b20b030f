// The members of a datastore that kubestead does not ask itself, as the cluster's Nodes show them.
import { UserError } from "./errors";
import type { EtcdMember } from "./etcd";
import { isControlPlaneNode, isReady, nodeAddresses, type Node } from "./kubernetes-objects";

export const K3S_ETCD = "etcd.k3s.cattle.io";

function memberOf(node: Node): EtcdMember {
  return {
    id: node.metadata.name,
    name: node.metadata.name,
    address: nodeAddresses(node)[0] ?? "",
    isLearner: false,
    healthy: isReady(node),
  };
}

/** k3s annotates each member's Node. Newer releases also report there what etcd says of the member. */
export function k3sMembers(nodes: Node[]): EtcdMember[] {
  const annotated = nodes.filter(({ metadata }) => metadata.annotations?.[`${K3S_ETCD}/node-name`] !== undefined);
  return annotated.map((node) => {
    const vote = node.status?.conditions?.find(({ type }) => type === "EtcdIsVoter");
    return {
      ...memberOf(node),
      isLearner: vote?.reason === "MemberIsLearner" || vote?.reason === "NotAMember",
      healthy: isReady(node) && (vote === undefined || vote.status === "True"),
    };
  });
}

/** The addresses of dqlite's voters in `microk8s status`, as the host at `ownAddress` printed it. */
export function dqliteVoters(status: string, ownAddress: string): string[] {
  if (!/^microk8s is running/m.test(status)) throw new UserError(`MicroK8s says: ${status.trim() || "nothing"}`);
  const listed = /datastore master nodes:(.*)/.exec(status)?.[1];
  // Without the add-on ha-cluster there is no dqlite, and only one control plane.
  if (listed === undefined) return [];
  const voters = [...listed.matchAll(/(\S+):\d+/g)].map(([, address = ""]) => address);
  if (voters.length === 0) throw new UserError("MicroK8s cannot tell which nodes vote in dqlite.");
  return voters.map((address) => (address === "127.0.0.1" ? ownAddress : address));
}

export function dqliteMembers(voters: string[], nodes: Node[]): EtcdMember[] {
  const members = voters.map((address): EtcdMember => {
    const node = nodes.find((each) => nodeAddresses(each).includes(address));
    if (node !== undefined) return { ...memberOf(node), address };
    return {
      id: address,
      name: "",
      address,
      isLearner: false,
      healthy: false,
    };
  });
  if (members.length !== 1) return members;
  // Of two control planes only one votes, and it cannot hand its vote to the other.
  const spares = nodes.filter((node) => isControlPlaneNode(node) && node.metadata.name !== members[0]?.name);
  return [...members, ...spares.map((node) => ({ ...memberOf(node), isSpare: true }))];
}

/** Where etcd cannot be asked, each control plane is taken to hold a member. A managed cluster shows none. */
export const presumedMembers = (nodes: Node[]): EtcdMember[] =>
  nodes.filter(isControlPlaneNode).map((node) => ({ ...memberOf(node), isExternal: true }));
