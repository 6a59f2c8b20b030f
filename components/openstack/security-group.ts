import * as pulumi from "@pulumi/pulumi";
import { type Family, familyOf } from "../../model/addresses";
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

const familyOfRule = ({ from, family = "IPv4" }: IngressRule): Family => (from === "group" ? family : familyOf(from));

/** It becomes part of a URN, whose fields two colons divide. */
function describe(rule: IngressRule): string {
  const { protocol = "any", port, lastPort, from } = rule;
  const source = from === "group" && familyOfRule(rule) === "IPv6" ? "group6" : from.replaceAll(":", "_");
  return [protocol, port, lastPort, "from", source].filter((part) => part !== undefined).join("-");
}

/** Not every Neutron driver knows VRRP by name. */
function protocolOf(rule: IngressRule): string | undefined {
  if (rule.protocol === "vrrp") return "112";
  return rule.protocol === "icmp" && familyOfRule(rule) === "IPv6" ? "ipv6-icmp" : rule.protocol;
}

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
    for (const [id, wanted] of new Map(rules.map((rule) => [describe(rule), rule]))) {
      const { port, lastPort = port, from } = wanted;
      const rule = {
        securityGroupId: group.id,
        direction: "ingress",
        ethertype: familyOfRule(wanted),
        portRangeMin: port,
        portRangeMax: lastPort,
        protocol: protocolOf(wanted),
        ...(from === "group" ? { remoteGroupId: group.id } : { remoteIpPrefix: from }),
      };
      new SecGroupRule(`${resourceName}/${id}`, rule, child);
    }
    this.groupId = group.id;
    this.registerOutputs({});
  }
}
