import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { AddressRange } from "../../model/addresses";
import { address, addressRun, cidr, domainName, mac, mtu, nodeName } from "../../model/config/fields";
import { bridgeName, DEFAULT_URI, libvirtUri, NETWORK_MODES, objectName } from "../../model/config/libvirt";
import type { NetworkSpec, Reservations } from "../../model/libvirt/network-xml";
import { Managed } from "../managed";
import { validated } from "../user-errors";

export interface NetworkArgs {
  /** Any libvirt URI. `qemu:///system` by default. */
  uri?: string;
  /** Its name in libvirt. The resource's name by default. */
  name?: string;
  /** Makes a network with these addresses. The hypervisor takes the first. */
  cidr?: string;
  /** For a dual stack, its addresses in the other family. */
  secondCidr?: string;
  /** In place of `cidr`: use the libvirt network of that name as it is. It is never deleted. */
  existing?: boolean;
  /** In place of `cidr`: use this bridge on the hypervisor. */
  bridge?: string;
  /** `nat` by default. */
  mode?: NetworkSpec["mode"];
  /** Also given to each NIC on it. 1500 by default for a network that is made. */
  mtu?: number;
  /** Its DNS domain. */
  domain?: string;
  /** Addresses for NICs without a reservation, such as `10.0.0.100-10.0.0.199`. By default they get none. */
  dhcpRange?: string;
  /** DHCP reservations and DNS names, by host name. Changed in place. */
  reservations?: Reservations;
}

const schema = z
  .strictObject({
    uri: libvirtUri.default(DEFAULT_URI),
    name: objectName,
    cidr: cidr.optional(),
    secondCidr: cidr.optional(),
    existing: z.boolean().optional(),
    bridge: bridgeName.optional(),
    mode: z.enum(NETWORK_MODES).default("nat"),
    mtu: mtu.optional(),
    domain: domainName.optional(),
    dhcpRange: addressRun.optional(),
    reservations: z.record(nodeName, z.strictObject({ mac, address, secondAddress: address.optional() })).default({}),
  })
  .superRefine((network, context) => {
    if ([network.cidr, network.existing, network.bridge].filter(Boolean).length !== 1)
      context.addIssue("give one of cidr, existing and bridge");
    const range = AddressRange.tryParse(network.cidr ?? "");
    const second = AddressRange.tryParse(network.secondCidr ?? "");
    if (second !== undefined && (range === undefined || range.family === second.family))
      context.addIssue("secondCidr goes with a cidr of the other family");
    for (const [name, reservation] of Object.entries(network.reservations)) {
      if (!range?.has(reservation.address)) context.addIssue(`the reservation for ${name} is not inside cidr`);
      if (reservation.secondAddress !== undefined && !second?.has(reservation.secondAddress))
        context.addIssue(`the second address for ${name} is not inside secondCidr`);
    }
  });

/** Something for NICs to plug into: a new libvirt network, an existing one, or a bridge on the hypervisor. */
export class Network extends pulumi.ComponentResource {
  /** What a NIC on it has in its definition. */
  readonly attachment: { network?: string; bridge?: string; mtu?: number };
  /** The reserved addresses, by MAC. */
  readonly addresses: Record<string, string>;

  constructor(name: string, args: NetworkArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = validated(name, schema, { ...args, name: args.name ?? name });
    super("kubestead:libvirt:Network", name, {}, options);
    const { uri, name: network, cidr, secondCidr, bridge, mode, mtu, domain, dhcpRange, reservations } = settings;
    this.attachment = bridge === undefined ? { network, mtu } : { bridge, mtu };
    this.addresses = Object.fromEntries(Object.values(reservations).map(({ mac, address }) => [mac, address]));
    if (bridge === undefined) {
      const owner = new Managed("Owner", name, {}, { parent: this, dependsOn: options?.dependsOn }).id;
      const spec = cidr === undefined ? undefined : { mode, cidr, secondCidr, mtu: mtu ?? 1500, domain, dhcpRange };
      new Managed("LibvirtNetwork", name, { uri, owner, name: network, spec, reservations }, { parent: this });
    }
    this.registerOutputs({});
  }
}
