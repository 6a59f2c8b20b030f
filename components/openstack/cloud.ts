import * as pulumi from "@pulumi/pulumi";
import type { CloudSelector } from "../../model/openstack/credentials";
import type { Zones } from "../../model/openstack/zones";
import { Managed } from "../managed";
import { openstackSdk } from "../sdks";
import { Adoption } from "./adoption";

export interface CloudArgs {
  /** The entry in clouds.yaml. By default `OS_CLOUD`, or else the `OS_*` variables. */
  name?: string;
  /** By default, that of the credentials. */
  region?: string;
}

/** What programs inside a cluster need to know of the cloud. None of it is secret. */
export interface CloudFacts {
  authUrl: string;
  region?: string;
  caCertificate?: string;
}

/** One project in one region. Every other OpenStack component takes one. Credentials are never stored. */
export class Cloud extends pulumi.ComponentResource {
  readonly selector: CloudSelector;
  /** For your own `@pulumi/openstack` resources. */
  readonly provider: pulumi.ProviderResource;
  /** @internal */
  readonly adoption: Adoption;
  private known?: pulumi.Output<CloudFacts>;
  private offered?: pulumi.Output<{ hasOctavia: boolean; zones: Zones }>;

  constructor(
    private readonly resourceName: string,
    args: CloudArgs = {},
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:openstack:Cloud", resourceName, {}, options);
    const config = new pulumi.Config("openstack");
    const { name = config.get("cloud"), region = config.get("region") } = args;
    this.selector = { name, region };
    // Always a provider of its own: Pulumi replaces every resource that moves from the default one to another.
    this.provider = new (openstackSdk().Provider)(resourceName, { cloud: name, region }, { parent: this });
    this.adoption = new Adoption(resourceName, this.selector, this);
    this.registerOutputs({});
  }

  /** @internal The options of a resource that kubestead makes in this cloud. */
  optionsUnder(parent: pulumi.Resource): pulumi.CustomResourceOptions {
    return { parent, provider: this.provider, transformations: [this.adoption.transformation] };
  }

  /** What the cloud has, as of the first run or the last refresh. */
  services(): pulumi.Output<{ hasOctavia: boolean; zones: Zones }> {
    const inputs = { cloud: this.selector };
    this.offered ??= new Managed("CloudServices", this.resourceName, inputs, { parent: this }, ["services"]).output(
      "services",
    );
    return this.offered;
  }

  facts(): pulumi.Output<CloudFacts> {
    const inputs = { cloud: this.selector };
    return (this.known ??= new Managed("CloudFacts", this.resourceName, inputs, { parent: this }, ["facts"]).output(
      "facts",
    ));
  }
}
