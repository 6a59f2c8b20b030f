import * as pulumi from "@pulumi/pulumi";
import type { IngressRule } from "../../model/openstack/firewall";
import { openstackSdk } from "../sdks";
import type { Cloud } from "./cloud";

export interface SecurityGroupArgs {
  cloud: Cloud;
  /** Its name in Neutron. The resource's name by default. */
  name?: string;
  /** What may come in. All may go out. */
  rules: IngressRule[];
}

const describe = ({ protocol, port, lastPort, from }: IngressRule): string =>
  `${protocol ?? "any"}${port === undefined ? "" : `-${port}`}${lastPort === undefined ? "" : `-${lastPort}`}-from-${from}`;

export class SecurityGroup extends pulumi.ComponentResource {
  readonly groupId: pulumi.Output<string>;

  constructor(
    resourceName: string,
    { cloud, name = resourceName, rules }: SecurityGroupArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:openstack:SecurityGroup", resourceName, {}, options);
    const { SecGroup, SecGroupRule } = openstackSdk().networking;
    const child = cloud.optionsUnder(this);
    const group = new SecGroup(resourceName, { name, description: "Made by kubestead" }, child);
    // Named by what it allows, so that a changed rule is made before the old one goes.
    for (const [id, { protocol, port, lastPort = port, from }] of new Map(
      rules.map((rule) => [describe(rule), rule]),
    )) {
      const rule = {
        ...{
          securityGroupId: group.id,
          direction: "ingress",
          ethertype: "IPv4",
          portRangeMin: port,
          portRangeMax: lastPort,
        },
        // Not every Neutron driver knows VRRP by name.
        protocol: protocol === "vrrp" ? "112" : protocol,
        ...(from === "group" ? { remoteGroupId: group.id } : { remoteIpPrefix: from }),
      };
      new SecGroupRule(`${resourceName}/${id}`, rule, child);
    }
    this.groupId = group.id;
    this.registerOutputs({});
  }
}
