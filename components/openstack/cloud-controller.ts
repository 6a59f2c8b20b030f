import * as pulumi from "@pulumi/pulumi";
import type { CloudControllerConfig } from "../../model/config/openstack";
import { sharedVolumeZone } from "../../model/openstack/zones";
import { cloudProviderObjects } from "../../model/render/cloud-controller";
import { openstackSdk } from "../sdks";
import type { Network } from "./network";

export interface CloudControllerArgs extends Partial<CloudControllerConfig> {
  network: Network;
  /** The cluster's name, which its load balancers and volumes are marked with. */
  clusterName: string;
  kubernetesVersion: string;
  loadBalancerProvider?: string;
  /** Cinder's zone for all claims. By default each gets its node's, if Cinder has Nova's zones. */
  volumeZone?: string;
}

/** The cloud controller and Cinder CSI, with an application credential of their own. */
export class CloudController extends pulumi.ComponentResource {
  /** For `KubeadmCluster`'s `cloudController`. A secret. */
  readonly objects: pulumi.Output<object[]>;

  constructor(name: string, args: CloudControllerArgs, options?: pulumi.ComponentResourceOptions) {
    const { network, clusterName, kubernetesVersion, loadBalancerProvider, credentialId, credentialSecret } = args;
    super("kubestead:openstack:CloudController", name, {}, options);
    const { cloud, subnetId, externalNetworkId } = network;
    const credential =
      credentialId !== undefined && credentialSecret !== undefined
        ? { id: credentialId, secret: credentialSecret }
        : new (openstackSdk().identity.ApplicationCredential)(
            `${clusterName}-cloud-controller`,
            { description: `For the Kubernetes cluster ${clusterName}` },
            cloud.optionsUnder(this),
          );
    const connection = {
      credentialId: credential.id,
      credentialSecret: credential.secret,
      subnetId,
      externalNetworkId,
      loadBalancerProvider,
      hasLoadBalancers: args.loadBalancers ?? cloud.services().hasOctavia,
      volumeZone: args.volumeZone ?? cloud.services().zones.apply(sharedVolumeZone),
    };
    const cluster = { name: clusterName, version: kubernetesVersion };
    const settings = { ...args, cinder: args.cinder ?? true };
    this.objects = pulumi.secret(
      pulumi
        .all([cloud.facts(), pulumi.output(connection)])
        .apply(([facts, rest]): object[] => cloudProviderObjects(cluster, settings, { ...facts, ...rest })),
    );
    this.registerOutputs({});
  }
}
