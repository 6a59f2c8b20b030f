import type * as pulumi from "@pulumi/pulumi";
import type { BundleLocation } from "../../model/bundle/manifest";
import type { PoolConfig } from "../../model/config/pools";
import type { Hypervisor, LibvirtPlan, LibvirtVm } from "../../model/layout/libvirt";
import { Network } from "./network";
import { Pool } from "./pool";
import { Volume } from "./volume";

/** What a cluster's VMs share on one hypervisor. Images and further networks are declared when a VM first needs them. */
export class HypervisorResources {
  readonly pool: Pool;
  readonly network: Network;
  private readonly prefix: string;
  private readonly images = new Map<string, Volume>();
  private readonly extraNetworks = new Map<string, Network>();

  constructor(
    name: string,
    private readonly clusterName: string,
    private readonly hypervisor: Hypervisor,
    { libvirt, nodes }: LibvirtPlan,
    private readonly options: pulumi.ComponentResourceOptions,
  ) {
    const { uri } = hypervisor;
    this.prefix = `${name}/${hypervisor.name}`;
    const { existing: existingPool, path } = libvirt.storagePool;
    this.pool = new Pool(
      this.prefix,
      { uri, name: existingPool ?? clusterName, existing: existingPool !== undefined, path },
      options,
    );

    const { cidr, secondCidr, mtu, mode, domain, existing, bridge } = libvirt.network;
    const reservations = Object.fromEntries(
      nodes.map(({ name, mac, address, secondAddress }) => [name, { mac, address, secondAddress }]),
    );
    const kind =
      (existing ?? bridge) === undefined
        ? { cidr, secondCidr, mode, domain, reservations }
        : { bridge, existing: existing !== undefined };
    this.network = new Network(this.prefix, { uri, name: existing ?? clusterName, mtu, ...kind }, options);
  }

  imageFor({ pool, settings, image }: LibvirtVm, bundle?: BundleLocation): Volume {
    const suffix = settings.image === undefined ? "image" : `image.${pool}`;
    const args = { pool: this.pool, name: `${this.clusterName}-${suffix}`, ...image, bundle };
    const volume = this.images.get(suffix) ?? new Volume(`${this.prefix}/${suffix}`, args, this.options);
    this.images.set(suffix, volume);
    return volume;
  }

  networkFor({ network, bridge, mtu }: NonNullable<PoolConfig["nics"]>[number]): Network {
    const key = [bridge === undefined ? `network-${network ?? ""}` : `bridge-${bridge}`, mtu ?? []].flat().join("-");
    const args = { uri: this.hypervisor.uri, name: network ?? bridge, existing: network !== undefined, bridge, mtu };
    const found = this.extraNetworks.get(key) ?? new Network(`${this.prefix}/${key}`, args, this.options);
    this.extraNetworks.set(key, found);
    return found;
  }
}
