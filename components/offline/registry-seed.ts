import * as pulumi from "@pulumi/pulumi";
import type { SeededImage } from "../../model/oci/seeded";
import { type SshArgs, withSecretsHidden } from "../machine";
import { Managed } from "../managed";

export type { SeededImage };

export interface RegistrySeedArgs {
  /** A `docker save` archive, an OCI layout, a registry's storage, a bundle, or a text file that lists images. */
  source: pulumi.Input<string>;
  /** `https://HOST[:PORT][/PREFIX]`, or `http://` for a registry without TLS. */
  to: pulumi.Input<string>;
  /** By default, credentials come from Docker's config file and its helpers. */
  username?: pulumi.Input<string>;
  password?: pulumi.Input<string>;
  /** A private CA, as PEM text. */
  caCertificate?: pulumi.Input<string>;
  /** A host to reach the registry from. */
  ssh?: SshArgs;
  /** The repository for images that have no name in the source. */
  name?: string;
  /** Refuses a source in which an image lacks one of these. */
  architectures?: string[];
  /** For a delta bundle: the bundles that it builds on. */
  bases?: string[];
  /** For a bundle: the PEM key that it must be signed with. */
  publicKey?: string;
  /** Deletes the images along with this resource. By default they stay. */
  deleteImages?: boolean;
  /** Seeds again whenever this changes. */
  trigger?: pulumi.Input<string>;
}

/** Keeps a source's images in a registry, each under `PREFIX/UPSTREAM-HOST/NAME`. A refresh notices one that is missing. */
export class RegistrySeed extends pulumi.ComponentResource {
  readonly images: pulumi.Output<SeededImage[]>;

  constructor(
    name: string,
    { to, password, ssh, deleteImages = false, ...args }: RegistrySeedArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:offline:RegistrySeed", name, {}, options);
    const url = pulumi.output(to).apply((text) => (text.includes("@") ? pulumi.secret(text) : pulumi.output(text)));
    const inputs = {
      ...args,
      to: url,
      password: password && pulumi.secret(password),
      ssh: ssh && withSecretsHidden(ssh),
      deleteImages,
    };
    // A component's own dependencies do not hold back its children.
    this.images = new Managed("RegistrySeed", name, inputs, { parent: this, dependsOn: options?.dependsOn }, [
      "images",
    ]).output("images");
    this.registerOutputs({});
  }
}
