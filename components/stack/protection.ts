// Pulumi's own `protect` stops a destroy at its preview. Without one, as with --skip-preview or the Automation API, Pulumi
// goes on and deletes all else that it can. Only a deletion that fails stops it, so the first resource to go refuses too.
import * as pulumi from "@pulumi/pulumi";

/** Always there, since Pulumi could not take it away along with its protection. */
export class Protection extends pulumi.ComponentResource {
  constructor(name: string, isOn: boolean, parent: pulumi.Resource) {
    super("kubestead:index:Protection", name, {}, { parent, protect: isOn || undefined });
  }
}

/** A component's options, such that it and everything inside it is added to `parts` as it is declared. */
export function listingParts(
  parts: pulumi.Resource[],
  options: pulumi.ComponentResourceOptions = {},
): pulumi.ComponentResourceOptions {
  const list: pulumi.ResourceTransformation = ({ resource }) => void parts.push(resource);
  return { ...options, transformations: [...(options.transformations ?? []), list] };
}
