import type * as pulumi from "@pulumi/pulumi";
import type { FirewallPolicy } from "../../model/firewall";
import type { FirewallInputs } from "../../providers/firewall";
import { type DeepInput, Managed, type Packed } from "../managed";

type Nodes = Packed<{ [Key in "cluster" | "machines"]: DeepInput<FirewallInputs[Key]> }>;

/** Whatever joins a node must depend on it. */
export function declareFirewall(
  name: string,
  policy: FirewallPolicy,
  packed: Nodes,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource {
  // The nodes that are leaving are stored with their logins.
  const secret = { ...options, additionalSecretOutputs: ["leaving"] };
  return new Managed<"Firewall", "cluster" | "machines">("Firewall", name, { policy, packed }, secret);
}
