import { ClusterLink, NoApiServerError } from "../../clients/kubernetes/cluster-link";
import { Virsh } from "../../clients/libvirt/virsh";
import { recordIn } from "../../model/libvirt/domain-xml";
import type { KnownMachine, Machine } from "../../model/machine";
import { forAll } from "../concurrency";
import { nodeStateIfReachable } from "../node-state";

/** A control plane. A VM has its hypervisor's `uri`, and its domain's name; any other machine has a pinned host key. */
export interface Peer extends Machine {
  uri?: string;
}

/** With the host key that its domain has on record now, which is right even just after a rebuild. */
export async function knownPeer({ uri, ...machine }: Peer): Promise<KnownMachine | undefined> {
  const domain = uri === undefined ? undefined : await Virsh.at(uri).find("domain", machine.name);
  const hostKey = machine.ssh.hostKey ?? (domain?.text("$id") && recordIn(domain).hostKey);
  return hostKey ? { ...machine, trust: { hostKey, machineId: "" } } : undefined;
}

/**
 * The cluster on these VMs, if any has joined one. It is found through the hypervisors because a domain comes before
 * the cluster's resources, and so cannot be given their outputs.
 */
export async function findCluster(peers: Peer[]): Promise<{ link: ClusterLink; answers: boolean } | undefined> {
  const machines = (await forAll(peers, knownPeer)).filter((machine) => machine !== undefined);
  const states = await forAll(machines, nodeStateIfReachable);
  const [id] = states.flatMap((state) =>
    state instanceof Error || state.membership?.stage !== "joined" ? [] : state.membership.cluster,
  );
  if (id === undefined) {
    // One that runs but cannot be asked may well hold a cluster.
    const silent = states.find((state) => state instanceof Error);
    if (silent !== undefined) throw silent;
    return undefined;
  }
  const link = ClusterLink.to({
    id,
    controlPlanes: Object.fromEntries(machines.map((machine) => [machine.name, machine])),
  });
  const answers = await link.server().then(
    () => true,
    (error: unknown) => (error instanceof NoApiServerError ? false : Promise.reject(error as Error)),
  );
  return { link, answers };
}
