import * as pulumi from "@pulumi/pulumi";
import { kubernetesSdk } from "../sdks";

export type KubernetesProvider = import("@pulumi/kubernetes").Provider;

/** Without an identifier, Pulumi would replace every object in the cluster when its kubeconfig is renewed. */
export const providerFor = (
  name: string,
  kubeconfig: pulumi.Output<string>,
  parent: pulumi.Resource,
): KubernetesProvider => new (kubernetesSdk().Provider)(name, { kubeconfig, clusterIdentifier: name }, { parent });

/** Leaves every object of a manifest or chart in the cluster when it is deleted from the stack. */
export const retaining =
  (adapt: (props: pulumi.Inputs) => pulumi.Inputs = (props) => props): pulumi.ResourceTransform =>
  ({ props, opts, custom }) =>
    custom ? { props: adapt(props), opts: { ...opts, retainOnDelete: true } } : undefined;

/** So that a stack which deploys nothing needs neither the SDK nor its plugin. */
export function lazyProvider(
  name: string,
  kubeconfig: pulumi.Output<string> | undefined,
  parent: pulumi.Resource,
): () => KubernetesProvider {
  let made: KubernetesProvider | undefined;
  return () => {
    if (kubeconfig === undefined) throw new pulumi.RunError(`${name} has no kubeconfig, and so no provider.`);
    return (made ??= providerFor(name, kubeconfig, parent));
  };
}
