// A VM comes before its cluster's resources and beside its peers, so it cannot be given their outputs. It asks their backends.
import { messageOf, UserError } from "../../model/errors";
import type { SshAccess } from "../../model/machine";
import type { ProbeResult } from "../cluster/find-cluster";
import type { VmFacts } from "./guest";
import { type DomainReference, factsOfDomain } from "./libvirt/domains";
import { factsOfServer, type ServerReference } from "./openstack/server";

export type VmReference = { domain: DomainReference } | { server: ServerReference };

/** A control plane, as far as it is known before any VM exists. */
export interface Peer {
  name: string;
  address?: string;
  /** Absent if the login depends on a resource. A machine that is no VM of this program needs its `hostKey` here. */
  ssh?: Partial<SshAccess>;
  vm?: VmReference;
  /** In place of `ssh.bastion`, where that is a VM. */
  through?: Peer;
}

const factsOf = (vm: VmReference): Promise<VmFacts> =>
  "domain" in vm ? factsOfDomain(vm.domain) : factsOfServer(vm.server);

/** With the host key that its VM has on record now, which is right even just after a rebuild. */
async function accessTo({ name, address, ssh, vm, through }: Peer): Promise<SshAccess & { hostKey: string }> {
  const facts = vm && (await factsOf(vm));
  if (facts?.notRunning !== undefined) throw new UserError(`${name}: ${facts.notRunning}.`);

  const host = ssh?.host ?? facts?.host ?? address;
  if (ssh === undefined || host === undefined)
    throw new UserError(`${name}: its login comes from a resource, which a VM cannot wait for. Give plain values.`);
  const hostKey = ssh.hostKey ?? facts?.hostKey;
  if (hostKey === undefined) {
    const reason = vm
      ? "its VM has no host key on record"
      : "it has no pinned host key. Give its machine `ssh.hostKey`";
    throw new UserError(`${name}: ${reason}.`);
  }
  return { ...ssh, host, hostKey, bastion: through ? await accessTo(through) : ssh.bastion };
}

export async function probePeer(peer: Peer): Promise<ProbeResult> {
  const { name } = peer;
  try {
    const ssh = await accessTo(peer);
    const trust = { hostKey: ssh.hostKey, bastionKey: ssh.bastion?.hostKey, machineId: "" };
    return { machine: { name, address: peer.address ?? ssh.host, ssh, trust } };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { unreachable: messageOf(error) };
  }
}
