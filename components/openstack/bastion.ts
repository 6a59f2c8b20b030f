import type * as pulumi from "@pulumi/pulumi";
import { familyOf } from "../../model/addresses";
import type { BastionConfig, OpenStackConfig } from "../../model/config/openstack";
import { sshFrom } from "../../model/openstack/firewall";
import type { KeyPair } from "../generated-key";
import type { Network } from "./network";
import { SecurityGroup } from "./security-group";
import { Server } from "./server";

export interface BastionArgs
  extends BastionConfig, Pick<OpenStackConfig, "allowFrom" | "cloudInit" | "hostKeys" | "bootTimeoutSeconds"> {
  clusterName: string;
  network: Network;
  address: string;
  image: string;
  login?: KeyPair;
}

/** A server that is reached from outside, and takes SSH and nothing else. */
export function declareBastion(
  prefix: string,
  { clusterName, allowFrom, ...args }: BastionArgs,
  parent: pulumi.Resource,
): Server {
  const id = `${prefix}/bastion`;
  const name = `${clusterName}-bastion`;
  const group = new SecurityGroup(
    id,
    { cloud: args.network.cloud, name, rules: sshFrom(allowFrom) },
    { parent, dependsOn: args.network },
  );
  return new Server(
    id,
    { ...args, name, securityGroups: [group], floatingIp: familyOf(args.address) === "IPv4", allowUndrained: true },
    { parent },
  );
}
