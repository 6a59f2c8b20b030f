import * as pulumi from "@pulumi/pulumi";
import { AddressRange } from "../../model/addresses";
import { hardwareOptions } from "../../model/config/libvirt";
import type { PoolConfig } from "../../model/config/pools";
import type { LibvirtPlan, LibvirtVm } from "../../model/layout/libvirt";
import { nicAddressOf, pciDevicesOf } from "../../model/layout/libvirt-devices";
import { macAddress } from "../../model/libvirt/identifiers";
import { jumpCommandFor } from "../../model/libvirt/uri";
import { mapValues } from "../../model/objects";
import { formatSize } from "../../model/sizes";
import { generatedKey } from "../generated-key";
import type { MachineArgs, SshArgs } from "../machine";
import type { AirGap } from "../offline/air-gap";
import { listPools } from "../vm-inventory";
import { CloudInitDisk } from "./cloud-init-disk";
import { Domain } from "./domain";
import { HypervisorResources } from "./hypervisor";
import { Volume } from "./volume";

export interface FleetArgs {
  clusterName: string;
  plan: LibvirtPlan;
  pools: Record<string, PoolConfig>;
  offline?: { airGap: AirGap; mirror?: string; vmImage: boolean };
}

/** The VMs of a stack file's `libvirt` and `pools`. */
export class Fleet extends pulumi.ComponentResource {
  readonly machines: { vm: LibvirtVm; machine: MachineArgs }[];
  /** The key that kubestead logs in with. It is made once, so that every operator and CI job has the same. */
  readonly privateKey: pulumi.Output<string>;
  private readonly publicKey: pulumi.Output<string>;

  constructor(
    private readonly prefix: string,
    private readonly args: FleetArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:libvirt:Fleet", prefix, {}, options);
    const { clusterName, plan, pools, offline } = args;
    const key = generatedKey(prefix, this);
    this.privateKey = key.privateKey;
    this.publicKey = key.publicKey;
    listPools(this, options?.parent, clusterName, pools);

    const hosts = new Map<string, HypervisorResources>();
    this.machines = plan.nodes.map((vm) => {
      const host =
        hosts.get(vm.hypervisor.name) ??
        new HypervisorResources(prefix, clusterName, vm.hypervisor, plan, {
          parent: this,
          dependsOn: offline?.airGap.checked,
        });
      hosts.set(vm.hypervisor.name, host);
      const hostKey = this.declareVm(vm, host).hostKey as pulumi.Output<string>;
      // A new system disk brings a new host key. The machine id can stay, since systemd derives it from the domain's UUID.
      return {
        vm,
        machine: {
          address: vm.address,
          secondAddress: vm.secondAddress,
          ssh: { ...this.login(vm), hostKey },
          identity: hostKey,
          disposable: true,
        },
      };
    });
    this.registerOutputs({});
  }

  private login({ address, hypervisor }: LibvirtVm): SshArgs {
    const { jumpHost, network, cloudInit } = this.args.plan.libvirt;
    // VMs on a bridge are on the hypervisor's own network, and need no jump.
    const byDefault = network.bridge === undefined ? hypervisor.uri : undefined;
    const through = jumpHost === undefined ? byDefault : `qemu+ssh://${jumpHost}`;
    return {
      host: address,
      user: cloudInit.user,
      privateKey: this.privateKey,
      jumpCommand: through === undefined ? undefined : jumpCommandFor(through),
    };
  }

  /** Resources are named without the cluster's name, so that changing it is refused and does not replace them. */
  private declareVm(vm: LibvirtVm, host: HypervisorResources): Domain {
    const { libvirt, gateway, secondGateway } = this.args.plan;
    const { cidr, secondCidr, mtu, domain, dns = [gateway] } = libvirt.network;
    const { rebuild = 0, dataDisks = {}, discardDisks, nics = [] } = vm.settings;
    const id = `${this.prefix}/${vm.pool}-${vm.number}`;
    const parent = { parent: this };
    const { pool } = host;
    const extraNics = nics.map((nic, index) => ({
      network: host.networkFor(nic),
      mtu: nic.mtu,
      address: nicAddressOf(vm, nic),
      mac: macAddress(vm.name, vm.address, index + 1),
    }));

    // A rebuild makes new volumes beside the old, which Pulumi deletes only after every node is back.
    const generation = rebuild === 0 ? "" : `.${rebuild}`;
    const first = {
      pool,
      name: vm.name + generation,
      renewal: `Raise pools.${vm.pool}.rebuild to rebuild the pool's VMs, one at a time.`,
    };
    const systemDisk = new Volume(
      id + generation,
      {
        ...first,
        size: formatSize(vm.diskBytes),
        backing: host.imageFor(vm, this.args.offline?.vmImage ? this.args.offline.airGap.location : undefined),
      },
      parent,
    );
    const primary = {
      mac: vm.mac,
      address: `${vm.address}/${AddressRange.parse(cidr).prefix}`,
      gateway,
      secondAddress: secondCidr && `${vm.secondAddress}/${AddressRange.parse(secondCidr).prefix}`,
      secondGateway,
      dns,
      mtu,
    };
    const guest = {
      ...first,
      ...libvirt.cloudInit,
      hostname: vm.name,
      domain,
      authorizedKeys: [...libvirt.cloudInit.authorizedKeys, this.publicKey],
      nics: [primary, ...extraNics.map(({ mac, mtu, address }) => ({ mac, mtu, address }))],
    };

    const hardware: object = mapValues(hardwareOptions, (_schema, key) => libvirt[key as keyof typeof hardwareOptions]);
    const args = {
      ...hardware,
      name: vm.name,
      cpus: vm.cpus,
      memory: formatSize(vm.memoryBytes),
      systemDisk,
      dataDisks: mapValues(
        dataDisks,
        (size, disk) => new Volume(`${id}.${disk}`, { pool, name: `${vm.name}.${disk}`, size }, parent),
      ),
      discardDisks,
      cloudInit: new CloudInitDisk(id + generation, guest, parent),
      nics: [{ network: host.network, mac: vm.mac }, ...extraNics],
      pciDevices: pciDevicesOf(vm),
      ssh: this.login(vm),
      autostart: libvirt.autostart,
      bootTimeoutSeconds: libvirt.bootTimeoutSeconds,
      poolMember: {
        pool: vm.pool,
        address: vm.address,
        hypervisor: vm.hypervisor.name,
        user: libvirt.cloudInit.user,
        rebuild,
        isMirror: this.args.offline?.mirror === vm.name || undefined,
        isEtcd: vm.role === "etcd" || undefined,
      },
    };
    return new Domain(id, args, parent);
  }
}
