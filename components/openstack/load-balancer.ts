import * as pulumi from "@pulumi/pulumi";
import { familyOf } from "../../model/addresses";
import { openstackSdk } from "../sdks";
import type { Network } from "./network";

export interface LoadBalancerArgs {
  network: Network;
  /** Its name in Octavia. The resource's name by default. */
  name?: string;
  /** Its own address on the network. */
  address: string;
  /** The TCP port, on it and on its members. */
  port: number;
  /** The members' addresses, by name. */
  members: Record<string, string>;
  /** The networks that may connect, besides its own. The `ovn` provider leaves that to the members' security groups. */
  allowFrom: string[];
  /** Octavia's provider. By default, the cloud's. */
  provider?: string;
  /** A path that the members answer by HTTPS while they are ready. Without it, and with `ovn`, an open port is enough. */
  readinessPath?: string;
}

/** An hour, so that `kubectl exec` and watches are not cut off after Octavia's 50 s. */
const IDLE_MS = 3_600_000;

const BY_PORT = { type: "TCP", delay: 5, timeout: 3 };

/** Two failures take less time than an API server goes on serving. One that takes no anonymous request answers 401. */
const BY_REQUEST = { type: "HTTPS", delay: 2, timeout: 2, httpMethod: "GET", expectedCodes: "200,401" };

/** A TCP load balancer with a health monitor, and with a floating IP if the network has an external one. */
export class LoadBalancer extends pulumi.ComponentResource {
  readonly floatingIp?: pulumi.Output<string>;

  constructor(resourceName: string, args: LoadBalancerArgs, options?: pulumi.ComponentResourceOptions) {
    const { network, name = resourceName, address, port: protocolPort, members, allowFrom, provider } = args;
    super("kubestead:openstack:LoadBalancer", resourceName, {}, options);
    const { LoadBalancer, Listener, Pool, Monitor, Members } = openstackSdk().loadbalancer;
    const child = network.cloud.optionsUnder(this);
    const { subnetId, cidr } = network;
    const isOvn = provider === "ovn";

    const front = { name, vipSubnetId: subnetId, vipAddress: address, loadbalancerProvider: provider };
    const balancer = new LoadBalancer(resourceName, front, {
      ...child,
      ignoreChanges: ["vipAddress", "loadbalancerProvider"],
    });
    const limits = {
      allowedCidrs: [...new Set([cidr, ...allowFrom.filter((from) => familyOf(from) === familyOf(address))])].sort(),
      timeoutClientData: IDLE_MS,
      timeoutMemberData: IDLE_MS,
    };
    const listening = { name, loadbalancerId: balancer.id, protocol: "TCP", protocolPort, ...(!isOvn && limits) };
    const listener = new Listener(resourceName, listening, child);
    const lbMethod = isOvn ? "SOURCE_IP_PORT" : "ROUND_ROBIN";
    const { id: poolId } = new Pool(resourceName, { name, listenerId: listener.id, protocol: "TCP", lbMethod }, child);
    const urlPath = isOvn ? undefined : args.readinessPath;
    const check = urlPath === undefined ? BY_PORT : { ...BY_REQUEST, urlPath };
    const monitor = new Monitor(
      resourceName,
      { name, poolId, ...check, maxRetries: 1, maxRetriesDown: 2 },
      // A running balancer keeps its check, since another type would replace the monitor.
      { ...child, ignoreChanges: [...Object.keys(BY_REQUEST), "urlPath"] },
    );
    // Octavia takes one change at a time.
    const listed = Object.entries(members).map(([name, address]) => ({ name, address, protocolPort, subnetId }));
    new Members(resourceName, { poolId, members: listed }, { ...child, dependsOn: monitor });

    if (network.hasFloatingIps)
      this.floatingIp = network.floatingIp(resourceName, { description: name, portId: balancer.vipPortId }, this);
    this.registerOutputs({});
  }
}
