import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { AddressRange, familyOf } from "../../model/addresses";
import { networkSchema } from "../../model/config/openstack";
import { messageOf } from "../../model/errors";
import { dynamicRanges, subnetsOf } from "../../model/layout/openstack";
import { byNameOrId } from "../../model/openstack/references";
import { Managed } from "../managed";
import { openstackSdk } from "../sdks";
import { failureOfOutput, validated } from "../user-errors";
import type { Cloud } from "./cloud";

/** Besides these, a stack file's `openstack.network`: `cidr`, `secondCidr`, `mtu`, `dns`, `existing`, `external` and `allocationPool`. */
export interface NetworkArgs extends z.input<typeof networkSchema> {
  cloud: Cloud;
  /** Its name in Neutron. The resource's name by default. */
  name?: string;
  /** Refuses a change of MTU. Set it when a cluster runs on the network. */
  holdsCluster?: boolean;
}

const START_ANEW = "the network and all on it would be replaced. Put the old value back, or build a second stack";
const MTU_STEPS =
  "running nodes and pods would keep the old one, and large packets be lost. Put the old value back. To use the new " +
  "one, build a second cluster in another stack, move the workloads to it, and destroy this one";

/** A network with its subnet and router, or one that is there already. */
export class Network extends pulumi.ComponentResource {
  readonly cloud: Cloud;
  readonly cidr: string;
  readonly external?: string;
  readonly networkId: pulumi.Output<string>;
  /** Known once the subnet has its router, so that what uses it can get out. */
  readonly subnetId: pulumi.Output<string>;
  /** That of `secondCidr`. */
  readonly secondSubnetId?: pulumi.Output<string>;
  /** Neutron has them only in IPv4. An IPv6 address is reached as it is. */
  readonly hasFloatingIps: boolean;
  /** The one asked for, or else the one that the cloud gave. */
  readonly mtu: pulumi.Output<number>;
  readonly externalNetworkId?: pulumi.Output<string>;
  readonly externalName?: pulumi.Output<string>;

  constructor(resourceName: string, args: NetworkArgs, options?: pulumi.ComponentResourceOptions) {
    const { cloud, name = resourceName, holdsCluster, ...written } = args;
    const settings = validated(resourceName, networkSchema, written);
    const { cidr, secondCidr, mtu, dns, existing, external } = settings;
    super("kubestead:openstack:Network", resourceName, {}, options);
    this.cloud = cloud;
    this.cidr = cidr;
    this.external = external;
    this.hasFloatingIps = external !== undefined && familyOf(cidr) === "IPv4";

    const held = {
      name,
      region: cloud.selector.region,
      "network.cidr": subnetsOf(settings).join(),
      "network.existing": existing,
      "network.external": external,
    };
    const holds = {
      ...Object.fromEntries(Object.entries(held).map(([key, value]) => [key, { value, reason: START_ANEW }])),
      "network.mtu": holdsCluster ? { value: mtu, reason: MTU_STEPS } : undefined,
    };
    const { networking } = openstackSdk();
    const lookup = { parent: this, provider: cloud.provider };
    const outside =
      external === undefined
        ? undefined
        : found(
            `the external network ${external}`,
            networking.getNetwork({ ...byNameOrId(external, "networkId"), external: true }, lookup),
          );
    this.externalNetworkId = outside?.id;
    this.externalName = outside?.name as pulumi.Output<string> | undefined;
    const given = existing === undefined ? undefined : existingNetwork(existing, subnetsOf(settings), lookup);

    // After the lookups, or a mistyped name would be held against its correction.
    const holdsOnceFound = pulumi.all([outside, given?.subnetIds]).apply(() => holds);
    const guard = new Managed("Guard", resourceName, { holds: holdsOnceFound }, { parent: this });
    const child = { ...cloud.optionsUnder(this), dependsOn: guard };

    let subnetIds: pulumi.Output<string>[];
    if (given !== undefined) {
      this.networkId = after(guard, given.network.id);
      this.mtu = given.network.apply(({ mtu }) => Number(mtu));
      subnetIds = given.subnetIds.map((id) => after(guard, id));
    } else {
      const network = new networking.Network(resourceName, { name, mtu, adminStateUp: true }, child);
      const router = outside && new networking.Router(resourceName, { name, externalNetworkId: outside.id }, child);
      const declareSubnet = (suffix: string, range: SubnetRange): pulumi.Output<string> => {
        const id = resourceName + suffix;
        const subnet = new networking.Subnet(
          id,
          { name: name + suffix, networkId: network.id, ...subnetSettings(range, dns) },
          child,
        );
        const link = router && new networking.RouterInterface(id, { routerId: router.id, subnetId: subnet.id }, child);
        return link ? after(link, subnet.id) : subnet.id;
      };
      this.networkId = network.id;
      this.mtu = mtu === undefined ? network.mtu : pulumi.output(mtu);
      subnetIds = [
        declareSubnet("", settings),
        ...(secondCidr ? [declareSubnet("-second", { cidr: secondCidr })] : []),
      ];
    }
    this.subnetId = subnetIds[0] as pulumi.Output<string>;
    this.secondSubnetId = subnetIds[1];
    this.registerOutputs({});
  }

  /** A new floating IP, on a port or free. Returns its address. */
  floatingIp(
    name: string,
    args: { description: string; portId?: pulumi.Input<string> },
    parent: pulumi.Resource = this,
  ): pulumi.Output<string> {
    const { externalName: pool, subnetId } = this;
    if (pool === undefined) throw new pulumi.RunError(`${name}: a floating IP needs the network's \`external\`.`);
    // Whoever is given a free one attaches it, and that is no drift.
    const options = { ...this.cloud.optionsUnder(parent), ignoreChanges: args.portId ? [] : ["portId", "fixedIp"] };
    const onceRouted = subnetId.apply(() => pool);
    return new (openstackSdk().networking.FloatingIp)(name, { ...args, pool: onceRouted }, options).address;
  }
}

type SubnetRange = Pick<NetworkArgs, "cidr" | "allocationPool">;

/** Only with stateful DHCPv6 may a port choose its address. */
const IPV6_MODES = { ipv6AddressMode: "dhcpv6-stateful", ipv6RaMode: "dhcpv6-stateful" };

function subnetSettings(range: SubnetRange, dns: string[]): object {
  const network = AddressRange.parse(range.cidr);
  return {
    cidr: range.cidr,
    ...(network.family === "IPv4" ? { ipVersion: 4 } : { ipVersion: 6, ...IPV6_MODES }),
    gatewayIp: network.at(1),
    dnsNameservers: dns.filter((server) => familyOf(server) === network.family),
    allocationPools: dynamicRanges(range).map((pool) => ({ start: pool.at(0), end: pool.at(-1) })),
  };
}

/** A value whose users wait for a resource too. */
const after = <Value>(resource: pulumi.CustomResource, value: pulumi.Output<Value>): pulumi.Output<Value> =>
  resource.id.apply(() => value);

function existingNetwork(
  existing: string,
  cidrs: string[],
  lookup: pulumi.InvokeOptions,
): { network: pulumi.Output<{ id: string; mtu?: number }>; subnetIds: pulumi.Output<string>[] } {
  const { networking } = openstackSdk();
  const network = found(`the network ${existing}`, networking.getNetwork(byNameOrId(existing, "networkId"), lookup));
  const subnetIds = cidrs.map((cidr) =>
    network.id.apply(
      (networkId) => found(`a subnet ${cidr} in ${existing}`, networking.getSubnet({ networkId, cidr }, lookup)).id,
    ),
  );
  return { network, subnetIds };
}

/** A failed lookup would otherwise be shown with a stack trace, and without what was looked for. */
function found<Value>(what: string, lookup: Promise<Value>): pulumi.Output<pulumi.Unwrap<Value>> {
  const refuse = (error: unknown): never => {
    const cause = messageOf(error).replace(/^[^]*\t\* /, "");
    throw failureOfOutput(`Cannot find ${what}: ${cause.trim()}`);
  };
  return pulumi.output<Value>(lookup.catch(refuse));
}
