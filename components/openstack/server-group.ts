import * as pulumi from "@pulumi/pulumi";
import { openstackSdk, openstackSdkMajor } from "../sdks";
import type { Cloud } from "./cloud";

export interface ServerGroupArgs {
  cloud: Cloud;
  /** Its name in Nova. The resource's name by default. */
  name?: string;
  /** `soft` by default: servers share a host only when they must. `hard` fails instead. */
  antiAffinity?: "soft" | "hard";
}

/** Enough for a quorum or a set of replicas, and few enough that a large pool is not slow to make. */
const PLACED_IN_TURN = 5;

/** Keeps servers on different hosts. */
export class ServerGroup extends pulumi.ComponentResource {
  readonly groupId: pulumi.Output<string>;
  readonly antiAffinity: "soft" | "hard";
  private readonly members: pulumi.Resource[] = [];

  constructor(resourceName: string, args: ServerGroupArgs, options?: pulumi.ComponentResourceOptions) {
    const { cloud, name = resourceName, antiAffinity = "soft" } = args;
    super("kubestead:openstack:ServerGroup", resourceName, {}, options);
    const policy = antiAffinity === "soft" ? "soft-anti-affinity" : "anti-affinity";
    // A list until 4.x, and one string from 5.0 on.
    const policies = (openstackSdkMajor() >= 5 ? policy : [policy]) as never;
    const child = cloud.optionsUnder(this);
    this.groupId = new (openstackSdk().compute.ServerGroup)(resourceName, { name, policies }, child).id;
    this.antiAffinity = antiAffinity;
    this.registerOutputs({});
  }

  /** Nova's scheduler sees only the members that are on a host already, so the first few wait for one another. */
  place<T extends pulumi.Resource>(declare: (dependsOn: pulumi.Resource[]) => T): T {
    const member = declare(this.members.length < PLACED_IN_TURN ? this.members.slice(-1) : []);
    this.members.push(member);
    return member;
  }
}
