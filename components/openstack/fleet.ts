import * as pulumi from "@pulumi/pulumi";
import type { ClusterPlan } from "../../model/cluster-plan";
import type { ClusterConfig } from "../../model/config/cluster";
import { apiPortOf } from "../../model/endpoint";
import type { NovaVm, OpenStackPlan } from "../../model/layout/openstack";
import { isControlPlane } from "../../model/machine";
import { controlPlaneRules, nodeRules } from "../../model/openstack/firewall";
import { generatedKey, type KeyPair } from "../generated-key";
import type { CloudFacilities } from "../kubernetes/kubeadm-args";
import type { MachineArgs } from "../machine";
import { Managed } from "../managed";
import { openstackSdk } from "../sdks";
import { listPools } from "../vm-inventory";
import { declareBastion } from "./bastion";
import { Cloud } from "./cloud";
import { CloudController } from "./cloud-controller";
import { LoadBalancer } from "./load-balancer";
import { Network } from "./network";
import { SecurityGroup } from "./security-group";
import { Server } from "./server";
import { ServerGroup } from "./server-group";

export interface FleetArgs {
  config: ClusterConfig;
  plan: OpenStackPlan;
  /** When the servers become a kubeadm cluster. */
  cluster?: ClusterPlan;
}

/** The network, servers and API endpoint of a stack file's `openstack` and `pools`. */
export class Fleet extends pulumi.ComponentResource {
  readonly network: Network;
  readonly machines: { vm: NovaVm; machine: MachineArgs }[];
  /** By its name. */
  readonly bastion?: Record<string, MachineArgs>;
  readonly key: KeyPair;
  readonly facilities: CloudFacilities;
  private readonly serverGroups = new Map<string, ServerGroup>();

  constructor(
    private readonly prefix: string,
    private readonly args: FleetArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:openstack:Fleet", prefix, {}, options);
    const { config, plan, cluster } = args;
    const { openstack, nodes } = plan;
    const { bastion, allowFrom, cloudInit, hostKeys, bootTimeoutSeconds, cloudController, loadBalancerProvider } =
      openstack;
    const apiPort = apiPortOf(config);
    const parent = { parent: this };
    const cloud = new Cloud(prefix, { name: openstack.cloud, region: openstack.region }, parent);
    const network = new Network(
      prefix,
      { ...openstack.network, cloud, name: config.name, holdsCluster: apiPort !== undefined },
      parent,
    );
    this.network = network;
    this.key = generatedKey(prefix, this);
    listPools(this, options?.parent, config.name, config.pools);

    const guest = { network, cloudInit, hostKeys, bootTimeoutSeconds };
    const through =
      bastion &&
      declareBastion(
        prefix,
        {
          ...guest,
          ...bastion,
          image: bastion.image ?? openstack.image,
          clusterName: config.name,
          address: plan.bastionAddress,
          allowFrom,
          login: this.key,
        },
        this,
      );
    this.bastion = through?.machine && { [`${config.name}-bastion`]: through.machine };
    const firewall = (name: string, rules: ReturnType<typeof nodeRules>): SecurityGroup =>
      new SecurityGroup(`${prefix}/${name}`, { cloud, name: `${config.name}-${name}`, rules }, parent);
    const everyNode = nodes.length > 0 ? [firewall("nodes", nodeRules(config, plan))] : [];
    const controlPlanes = apiPort === undefined ? [] : [firewall("control-plane", controlPlaneRules(plan, apiPort))];

    const endpoint = this.declareEndpoint();
    const controller =
      cloudController &&
      cluster &&
      new CloudController(
        prefix,
        {
          ...cloudController,
          network,
          loadBalancerProvider,
          volumeZone: openstack.volumeZone,
          clusterName: config.name,
          kubernetesVersion: cluster.spec.version,
        },
        parent,
      );
    this.facilities = {
      mtu: openstack.network.mtu ?? network.mtu,
      publicAddress: endpoint.floatingIp,
      cloudController: controller?.objects,
    };

    this.machines = nodes.map((vm) => {
      const { name, address, secondAddress, flavor, image, zone, role } = vm;
      const { disk, dataDisks, discardDisks, volumeType, rebuild } = vm.settings;
      const holdsVirtualIp = isControlPlane(role) && plan.endpointKind === "virtual-ip";
      const settings = {
        ...guest,
        name,
        address,
        secondAddress,
        flavor,
        image,
        zone,
        disk,
        dataDisks,
        discardDisks,
        volumeType,
        volumeZone: openstack.volumeZone,
        rebuild,
        poolMember: {
          pool: vm.pool,
          isMirror: config.offline?.mirror === name || undefined,
          isEtcd: role === "etcd" || undefined,
        },
        serverGroup: this.serverGroupOf(vm),
        securityGroups: [...everyNode, ...(isControlPlane(role) || role === "etcd" ? controlPlanes : [])],
        allowedAddresses: holdsVirtualIp && plan.endpoint ? [plan.endpoint.host] : [],
        floatingIp: through === undefined && network.hasFloatingIps,
        login: { ...this.key, through },
      };
      // Named without the cluster's name, so that changing it is refused and does not replace them.
      const server = new Server(`${prefix}/${vm.pool}-${vm.number}`, settings, {
        ...parent,
        dependsOn: endpoint.parts,
      });
      return { vm, machine: server.machine as MachineArgs };
    });
    this.registerOutputs({});
  }

  private serverGroupOf({ pool, settings: { antiAffinity = "soft" } }: NovaVm): ServerGroup | undefined {
    if (antiAffinity === "none") return undefined;
    const args = { cloud: this.network.cloud, name: `${this.args.config.name}-${pool}`, antiAffinity };
    const group = this.serverGroups.get(pool) ?? new ServerGroup(`${this.prefix}/${pool}`, args, { parent: this });
    this.serverGroups.set(pool, group);
    return group;
  }

  private declareEndpoint(): { parts: pulumi.Resource[]; floatingIp?: pulumi.Output<string> } {
    const { network } = this;
    const { endpoint, endpointKind, openstack, nodes } = this.args.plan;
    if (endpoint === undefined) return { parts: [] };
    const id = `${this.prefix}/api`;
    const name = `${this.args.config.name}-api`;
    const { allowFrom, loadBalancerProvider: provider } = openstack;
    const reason = "every node and kubeconfig points at the one there is. Put the old value back";
    const holds = {
      "openstack.endpoint": { value: endpointKind, reason },
      "openstack.loadBalancerProvider": { value: provider, reason },
      "kubernetes.endpoint": { value: `${endpoint.host}:${endpoint.port}`, reason },
    };
    const guard = new Managed("Guard", id, { holds }, { parent: this });
    if (endpointKind === undefined) return { parts: [guard] };
    if (endpointKind === "octavia") {
      const members = Object.fromEntries(
        nodes.filter(({ role }) => isControlPlane(role)).map((vm) => [vm.name, vm.address]),
      );
      const args = { network, name, address: endpoint.host, port: endpoint.port, members, allowFrom, provider };
      const balancer = new LoadBalancer(id, { ...args, readinessPath: "/readyz" }, { parent: this, dependsOn: guard });
      return { parts: [balancer], floatingIp: balancer.floatingIp };
    }
    // Never attached. It keeps the address from being given away, and carries the floating IP.
    const port = new (openstackSdk().networking.Port)(
      id,
      {
        name,
        networkId: network.networkId,
        noSecurityGroups: true,
        fixedIps: [{ subnetId: network.subnetId, ipAddress: endpoint.host }],
      },
      { ...network.cloud.optionsUnder(this), dependsOn: guard },
    );
    return {
      parts: [port],
      floatingIp: network.hasFloatingIps
        ? network.floatingIp(id, { description: name, portId: port.id }, this)
        : undefined,
    };
  }
}
