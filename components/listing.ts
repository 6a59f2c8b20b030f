import * as pulumi from "@pulumi/pulumi";
import type { Role } from "../model/machine";
import { ansibleInventory, type InventoryNode } from "../model/render/inventory";
import { sshConfig } from "../model/render/ssh-config";

export interface NodeSummary {
  name: string;
  role: Role;
  address: string;
}

/** The outputs that describe a set of machines. None holds a secret. */
export interface Listing {
  nodes: pulumi.Output<NodeSummary[]>;
  /** An INI inventory with Kubespray's groups. */
  ansibleInventory: pulumi.Output<string>;
  /** For `ssh -F`, with every host key pinned. */
  sshConfig: pulumi.Output<string>;
}

export function listing(summaries: pulumi.Output<NodeSummary[]>, reachable: pulumi.Output<InventoryNode[]>): Listing {
  return {
    nodes: summaries,
    ansibleInventory: reachable.apply(ansibleInventory),
    sshConfig: reachable.apply(sshConfig),
  };
}
