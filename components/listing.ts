import * as pulumi from "@pulumi/pulumi";
import { type Role, type Trust, trustedAccess } from "../model/machine";
import { ansibleInventory, type InventoryNode } from "../model/render/inventory";
import { sshConfig } from "../model/render/ssh-config";
import { type MachineArgs, sshOf, withoutSecrets } from "./machine";

export interface NodeSummary {
  name: string;
  role: Role;
  address: string;
  /** In a dual stack. */
  secondAddress?: string;
}

/** The outputs that describe a set of machines. None holds a secret. */
export interface Listing {
  nodes: pulumi.Output<NodeSummary[]>;
  /** An INI inventory with Kubespray's groups. */
  ansibleInventory: pulumi.Output<string>;
  /** For `ssh -F`, with every host key pinned. */
  sshConfig: pulumi.Output<string>;
}

/** `trust` has the host keys that were seen, by name. Without it, each machine's own pinned key is listed. */
export function listMachines(
  machines: { name: string; role: Role; machine: MachineArgs }[],
  trust?: pulumi.Output<Record<string, Trust>>,
): Listing {
  const summaries = machines.map(({ name, role, machine: { address, secondAddress } }) => ({
    name,
    role,
    address,
    ...(secondAddress && { secondAddress }),
  }));
  const withLogins = machines.map(({ machine }, index) => ({
    ...summaries[index],
    ssh: withoutSecrets(sshOf(machine)),
  }));
  const reachable = pulumi
    .all([pulumi.output(withLogins) as pulumi.Output<InventoryNode[]>, pulumi.output(trust)])
    .apply(([nodes, keys]) =>
      nodes.map((node) => {
        const known = keys?.[node.name];
        return known === undefined
          ? node
          : { ...node, route: known.route, ssh: trustedAccess({ ...node, trust: known }) };
      }),
    );
  return {
    nodes: pulumi.output(summaries),
    ansibleInventory: reachable.apply(ansibleInventory),
    sshConfig: reachable.apply(sshConfig),
  };
}
