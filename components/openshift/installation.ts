import { createHash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { canonical } from "../../model/objects";
import { assetsScript, DESTROY_SCRIPT, INSTALL_SCRIPT } from "../../model/openshift/installer";
import { Managed } from "../managed";
import { commandSdk } from "../sdks";

export interface InstallationArgs {
  program: string;
  folder: string;
  installConfig: pulumi.Output<string>;
  manifests: pulumi.Output<Record<string, string>>;
}

/** Runs openshift-install. The first step stores what `destroy cluster` needs, so that works after a failure too. */
export function install(
  name: string,
  { program, folder, installConfig, manifests }: InstallationArgs,
  parent: pulumi.Resource,
): { kubeconfig: pulumi.Output<string>; kubeadminPassword: pulumi.Output<string> } {
  const { Command } = commandSdk().local;
  const reason = "the installer reads it once. Put the old values back, and change the running cluster with oc";
  const digest = pulumi
    .all([installConfig, manifests])
    .apply((all) => createHash("sha256").update(canonical(all)).digest("hex"));
  const holds = {
    "What install-config.yaml and the manifests say": { value: { digest: pulumi.unsecret(digest) }, reason },
  };
  const guard = new Managed("Guard", `${name}/installed`, { holds }, { parent });

  const place = { INSTALLER: program, FOLDER: folder };
  const files = manifests.apply((all) => Object.entries(all).sort());
  const texts = files.apply((all) => Object.fromEntries(all.map(([, text], index) => [`MANIFEST_${index}`, text])));
  const environment = pulumi.secret(
    pulumi.all([installConfig, texts]).apply(([INSTALL_CONFIG, each]) => ({ ...place, ...each, INSTALL_CONFIG })),
  );
  // A changed script would be run again.
  const once = { parent, ignoreChanges: ["create", "delete", "environment"] };
  const create = files.apply((all) => assetsScript(all.map(([file]) => file)).text);
  const assets = new Command(
    `${name}/assets`,
    { create, delete: DESTROY_SCRIPT.text, environment, logging: "stderr" },
    { ...once, dependsOn: guard },
  );
  const { stdout } = new Command(
    `${name}/install`,
    { create: INSTALL_SCRIPT.text, environment: place, logging: "stderr", addPreviousOutputInEnv: false },
    { ...once, dependsOn: assets, additionalSecretOutputs: ["stdout"] },
  );
  return {
    kubeadminPassword: stdout.apply((text) => text.slice(0, text.indexOf("\n"))),
    kubeconfig: stdout.apply((text) => `${text.slice(text.indexOf("\n") + 1)}\n`),
  };
}
