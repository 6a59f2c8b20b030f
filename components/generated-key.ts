import type * as pulumi from "@pulumi/pulumi";
import { Managed } from "./managed";

export interface KeyPair {
  privateKey: pulumi.Output<string>;
  publicKey: pulumi.Output<string>;
}

/** An SSH key that is made once and kept in the state, so that every operator and CI job has the same. */
export function generatedKey(name: string, parent: pulumi.Resource): KeyPair {
  const key = new Managed("SshKey", name, {}, { parent, additionalSecretOutputs: ["privateKey"] }, [
    "privateKey",
    "publicKey",
  ]);
  return { privateKey: key.output("privateKey"), publicKey: key.output("publicKey") };
}
